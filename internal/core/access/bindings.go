package access

import (
	"cmp"
	"maps"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// Binding is a RoleBinding or ClusterRoleBinding, for one of its subjects. A cluster-wide binding
// or role has no namespace.
type Binding struct {
	types.NamespacedName
	Subject v1beta2.Subject
	Role    types.NamespacedName
	// Reflected means that the binding has the ReflectionLabel.
	Reflected bool
}

// BoundSubjects returns the subjects of all bindings, sorted.
func (m *Model) BoundSubjects() []v1beta2.Subject {
	return slices.SortedFunc(maps.Keys(m.rbac.bySubject), tenancy.CompareSubjects)
}

// BindingsOf returns the bindings that name the subjects, cluster-wide ones first.
func (m *Model) BindingsOf(subjects ...v1beta2.Subject) []Binding {
	var bindings []Binding
	for _, subject := range subjects {
		for bound := range m.rbac.bySubject[subject] {
			bindings = append(bindings, Binding{types.NamespacedName{Namespace: bound.namespace, Name: bound.name}, subject, bound.role, bound.reflected})
		}
	}
	slices.SortFunc(bindings, func(a, b Binding) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), tenancy.CompareSubjects(a.Subject, b.Subject))
	})
	return bindings
}

// BindingsIn returns the names of a namespace's RoleBindings that have subjects, sorted.
func (m *Model) BindingsIn(namespace string) []string {
	return slices.Sorted(maps.Keys(m.rbac.bindings[namespace]))
}

// RoleRules returns the rules of a role.
func (m *Model) RoleRules(role types.NamespacedName) []rbacv1.PolicyRule {
	return m.rbac.roles[role].rules
}

// RoleAllows reports whether a role covers a request.
func (m *Model) RoleAllows(role types.NamespacedName, request Request) bool {
	return m.rbac.roleAllows(role, request)
}
