package harness

import (
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// RBACSubject returns the subject as a binding names it.
func RBACSubject(subject v1beta2.Subject) rbacv1.Subject {
	if namespace, name, err := serviceaccount.SplitUsername(subject.Name); err == nil {
		return rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: name}
	}
	return rbacv1.Subject{Kind: string(subject.Kind), Name: subject.Name}
}

// Bind gives a subject a ClusterRole in one namespace.
func (c *Cluster) Bind(t *testing.T, namespace string, subject v1beta2.Subject, clusterRole string) *rbacv1.RoleBinding {
	t.Helper()
	binding := &rbacv1.RoleBinding{
		ObjectMeta: NamedIn(namespace, UniqueName(clusterRole)),
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: clusterRole},
		Subjects:   []rbacv1.Subject{RBACSubject(subject)},
	}
	c.Create(t, binding)
	return binding
}

// GrantClusterWide gives a subject a new ClusterRole, which has the name of the binding.
func (c *Cluster) GrantClusterWide(t *testing.T, subject v1beta2.Subject, rules ...rbacv1.PolicyRule) *rbacv1.ClusterRoleBinding {
	t.Helper()
	metadata := Named(UniqueName("rights"))
	binding := &rbacv1.ClusterRoleBinding{
		ObjectMeta: metadata,
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: metadata.Name},
		Subjects:   []rbacv1.Subject{RBACSubject(subject)},
	}
	c.Create(t, &rbacv1.ClusterRole{ObjectMeta: metadata, Rules: rules}, binding)
	return binding
}

// May asks the API server whether the user has the access.
func (u *User) May(t *testing.T, access authorizationv1.ResourceAttributes) bool {
	t.Helper()
	review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &access}}
	Must(t, u.Create(t.Context(), review))
	return review.Status.Allowed
}

// AwaitAccess waits for the API server's authorizer to catch up with a change of RBAC.
func (u *User) AwaitAccess(t *testing.T, access authorizationv1.ResourceAttributes) {
	t.Helper()
	Eventually(t, func() error { return Equal(u.May(t, access), true) })
}
