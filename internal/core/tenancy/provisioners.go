package tenancy

import (
	"cmp"
	"maps"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// CreatedByRBAC is the value of v1beta2.CreatedByLabel on the roles and the binding that the manager maintains.
const CreatedByRBAC = "rbac-controller"

// Roles returns the provisioner role and, unless the two have one name, the deleter role.
func (c *Configuration) Roles() []*rbacv1.ClusterRole {
	role := func(name string, verbs ...string) *rbacv1.ClusterRole {
		rule := rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"namespaces"}, Verbs: verbs}
		return &rbacv1.ClusterRole{ObjectMeta: createdByRBAC(name), Rules: []rbacv1.PolicyRule{rule}}
	}
	names := c.Spec.RBAC
	// Server-side apply creates a namespace with patch.
	roles := []*rbacv1.ClusterRole{role(names.Provisioner, "create", "patch")}
	if names.Deleter != names.Provisioner {
		roles = append(roles, role(names.Deleter, "delete"))
	}
	return roles
}

func createdByRBAC(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Labels: map[string]string{v1beta2.CreatedByLabel: CreatedByRBAC}}
}

// ProvisionerBinding returns the binding that gives the provisioner role to the Provisioners.
func (m *Model) ProvisionerBinding() *rbacv1.ClusterRoleBinding {
	name := m.config.Spec.RBAC.Provisioner
	binding := &rbacv1.ClusterRoleBinding{
		ObjectMeta: createdByRBAC(name), RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: name},
	}
	for _, subject := range m.Provisioners() {
		binding.Subjects = append(binding.Subjects, RBACSubject(subject))
	}
	return binding
}

// Provisioners returns everyone who should be able to create namespaces, sorted: tenant users,
// administrators and promoted ServiceAccounts.
func (m *Model) Provisioners() []v1beta2.Subject {
	subjects := sets.New(m.Users()...)
	for _, administrator := range m.config.Spec.Administrators {
		subjects.Insert(Canonical(administrator))
	}
	for namespace := range m.accounts {
		subjects.Insert(m.promotedIn(namespace)...)
	}
	maps.DeleteFunc(subjects, func(subject v1beta2.Subject, _ sets.Empty) bool { return !wellFormed(subject) })
	return slices.SortedFunc(maps.Keys(subjects), CompareSubjects)
}

// SetProvisionerBinding notes who holds the provisioner role at present. Other bindings are ignored.
func (m *Model) SetProvisionerBinding(binding *rbacv1.ClusterRoleBinding) {
	for subject := range m.bound {
		m.bound.Remove(subject, binding.Name)
	}
	if binding.Labels[v1beta2.CreatedByLabel] == CreatedByRBAC {
		for _, subject := range binding.Subjects {
			m.bound.Add(SubjectOf(subject, ""), binding.Name)
		}
	}
}

// OwnersCanProvision reports whether the provisioner binding has caught up with a Tenant's owners.
func (m *Model) OwnersCanProvision(tenant *Tenant) bool {
	awaited := m.config.users.UnsortedList()
	for _, owner := range m.owners[tenant.Name] {
		promoted := slices.Contains(owner.Routes, Route{Kind: Promoted})
		if subject := Canonical(owner.Subject); promoted || m.isDeclaredUser(subject) {
			awaited = append(awaited, subject)
		}
	}
	return !slices.ContainsFunc(awaited, func(subject v1beta2.Subject) bool { return wellFormed(subject) && len(m.bound[subject]) == 0 })
}

// CanProvisionIfUser reports whether the provisioner binding has caught up with a subject.
func (m *Model) CanProvisionIfUser(subject v1beta2.Subject) bool {
	subject = Canonical(subject)
	return !m.isDeclaredUser(subject) || len(m.bound[subject]) > 0
}

// mayPatchNamespaces keeps a removed user under the rules until the binding has dropped it too.
// In between it would be an outsider with the right to patch every namespace.
func (m *Model) mayPatchNamespaces(subject v1beta2.Subject) bool {
	return m.isDeclaredUser(subject) || len(m.bound[subject]) > 0
}

// SubjectOf returns whom an RBAC subject names, in a binding in the given namespace.
func SubjectOf(subject rbacv1.Subject, bindingNamespace string) v1beta2.Subject {
	if subject.Kind != rbacv1.ServiceAccountKind {
		return Canonical(v1beta2.Subject{Kind: v1beta2.OwnerKind(subject.Kind), Name: subject.Name})
	}
	namespace := cmp.Or(subject.Namespace, bindingNamespace)
	return v1beta2.Subject{Kind: v1beta2.ServiceAccountOwner, Name: serviceaccount.MakeUsername(namespace, subject.Name)}
}
