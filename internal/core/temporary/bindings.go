package temporary

import (
	"strconv"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	rbacvalidation "k8s.io/component-helpers/auth/rbac/validation"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	tenure "github.com/tenure-project/tenure/api/tenure/v1alpha1"
)

const (
	// Parties is the group that may write AccessRequests. The proxy asserts it, and admission decides on the write.
	Parties = "system:tenure:access-requests"

	groupPrefix = "system:tenure:access:"
	// BindingPrefix starts the name of each RoleBinding of a request.
	BindingPrefix = "tenure:access:"
)

// GroupOf returns the group that holds a request's roles.
func GroupOf(request *tenure.AccessRequest) string { return groupPrefix + string(request.UID) }

// IsGroup reports whether a group is that of some request.
func IsGroup(group string) bool { return strings.HasPrefix(group, groupPrefix) }

// IsReserved reports whether only the proxy may assert a group.
func IsReserved(group string) bool { return group == Parties || IsGroup(group) }

// Bindings returns the RoleBindings of a request that is in force.
func Bindings(request *tenure.AccessRequest) (bindings []*rbacv1.RoleBinding) {
	for i, role := range request.Status.ClusterRoles {
		bindings = append(bindings, &rbacv1.RoleBinding{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: request.Spec.Namespace, Name: BindingPrefix + string(request.UID) + ":" + strconv.Itoa(i),
				Labels: map[string]string{v1beta2.ManagedByLabel: v1beta2.ManagedByController},
				OwnerReferences: []metav1.OwnerReference{{
					APIVersion: tenure.GroupVersion.String(), Kind: RequestKind, Name: request.Name, UID: request.UID,
				}},
			},
			RoleRef:  rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role},
			Subjects: []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.GroupKind, Name: GroupOf(request)}},
		})
	}
	return bindings
}

// Withheld words what Withholds covers.
const Withheld = "write Roles, RoleBindings or Tenure's own objects, mint tokens, or impersonate"

// Withholds reports whether no request covers an action, since the action could make the access last. Resource may end in a subresource.
func Withholds(verb string, resource schema.GroupResource) bool {
	switch {
	case verb == "get" || verb == "list" || verb == "watch":
		return false
	case resource.Group == "":
		return resource.Resource == "serviceaccounts/token" || verb == "impersonate"
	}
	return resource.Group == rbacv1.GroupName || resource.Group == v1beta2.GroupVersion.Group || resource.Group == tenure.GroupVersion.Group
}

// Lent breaks rules down to one verb and one resource each, and leaves out what is withheld. A wildcard stays as it is.
func Lent(rules []rbacv1.PolicyRule) (lent []rbacv1.PolicyRule) {
	for _, whole := range rules {
		for _, rule := range rbacvalidation.BreakdownRule(whole) {
			if len(rule.Resources) > 0 && !Withholds(rule.Verbs[0], schema.GroupResource{Group: rule.APIGroups[0], Resource: rule.Resources[0]}) {
				lent = append(lent, rule)
			}
		}
	}
	return lent
}
