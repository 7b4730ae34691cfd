package tenancy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

// CreatedByRBAC is the value of v1beta2.CreatedByLabel on the roles and the binding that the manager maintains.
const CreatedByRBAC = "rbac-controller"

const (
	// EditorRole has patch on namespaces. Owners get it in their own, and the appliers in all.
	EditorRole = "tenure-namespace-editor"
	// ProxyAppliers is the group that the proxy adds to a caller, for the server-side apply of a namespace that does not exist.
	ProxyAppliers = "system:tenure:namespace-appliers"
)

// Roles returns the provisioner role, the editor role and, unless it has the provisioner's name, the deleter role.
func (c *Configuration) Roles() []*rbacv1.ClusterRole {
	role := func(name, verb string) *rbacv1.ClusterRole {
		rule := rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"namespaces"}, Verbs: []string{verb}}
		return &rbacv1.ClusterRole{ObjectMeta: createdByRBAC(name), Rules: []rbacv1.PolicyRule{rule}}
	}
	names := c.Spec.RBAC
	roles := []*rbacv1.ClusterRole{role(names.Provisioner, "create")}
	if names.Provisioner != EditorRole {
		roles = append(roles, role(EditorRole, "patch"))
	}
	if names.Deleter != names.Provisioner && names.Deleter != EditorRole {
		roles = append(roles, role(names.Deleter, "delete"))
	}
	return roles
}

func createdByRBAC(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Labels: map[string]string{v1beta2.CreatedByLabel: CreatedByRBAC}}
}

// ClusterBindings returns the binding of the provisioner role to the Provisioners, and that of the editor role to those who
// may patch every namespace. A server-side apply needs that right even to create one.
func (m *Model) ClusterBindings() []*rbacv1.ClusterRoleBinding {
	binding := func(name string, subjects []v1beta2.Subject) *rbacv1.ClusterRoleBinding {
		return &rbacv1.ClusterRoleBinding{
			ObjectMeta: createdByRBAC(name), RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: name},
			Subjects: rbacSubjects(subjects),
		}
	}
	spec := &m.config.Spec
	bindings := []*rbacv1.ClusterRoleBinding{binding(spec.RBAC.Provisioner, m.Provisioners())}
	if spec.RBAC.Provisioner == EditorRole {
		return bindings
	}
	proxy := []v1beta2.Subject{{Kind: v1beta2.GroupOwner, Name: ProxyAppliers}}
	return append(bindings, binding(EditorRole, slices.Concat(proxy, spec.Administrators, spec.NamespaceAppliers)))
}

// rbacSubjects spells the well-formed subjects as RBAC does, sorted and each once.
func rbacSubjects(subjects []v1beta2.Subject) (spelled []rbacv1.Subject) {
	unique := sets.New[v1beta2.Subject]()
	for _, subject := range subjects {
		if wellFormed(subject) {
			unique.Insert(Canonical(subject))
		}
	}
	for _, subject := range slices.SortedFunc(maps.Keys(unique), CompareSubjects) {
		spelled = append(spelled, RBACSubject(subject))
	}
	return spelled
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

// SetProvisionerBinding notes who is in the ClusterBindings at present. Other bindings are ignored.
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
	return !slices.ContainsFunc(awaited, func(subject v1beta2.Subject) bool { return wellFormed(subject) && !m.provisions(subject) })
}

func (m *Model) provisions(subject v1beta2.Subject) bool {
	return m.bound[subject].Has(m.config.Spec.RBAC.Provisioner)
}

// CanProvisionIfUser reports whether the provisioner binding has caught up with a subject.
func (m *Model) CanProvisionIfUser(subject v1beta2.Subject) bool {
	subject = Canonical(subject)
	return !m.isDeclaredUser(subject) || m.provisions(subject)
}

// mayProvision keeps a removed user under the rules until the bindings have dropped it too. In between it would be an
// outsider with cluster-wide rights on namespaces.
func (m *Model) mayProvision(subject v1beta2.Subject) bool {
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

// UserAdvice says how an owner becomes a tenant user.
const UserAdvice = "an owner must also be in spec.users of the CapsuleConfiguration, by name or through a group, " +
	"so ask an administrator to add them there"

// OwnersAreUsersCondition names the owners whom nothing declares a tenant user. It is nil if there are none.
func (m *Model) OwnersAreUsersCondition(tenant *Tenant) *metav1.Condition {
	var entries []string
	status := metav1.ConditionUnknown
	for _, owner := range m.owners[tenant.Name] {
		caller := Caller{Name: owner.Name, Groups: []string{user.AllAuthenticated}}
		if home := HomeOf(owner.Subject); owner.Kind == v1beta2.GroupOwner {
			caller = Caller{Groups: []string{user.AllAuthenticated, owner.Name}}
		} else if home != "" {
			caller.Groups = append(caller.Groups, serviceaccount.MakeGroupNames(home)...)
		}
		if m.Classify(caller) != Outsider || slices.Contains(owner.Routes, Route{Kind: Administering}) {
			continue
		}
		entries = append(entries, fmt.Sprintf("{kind: %s, name: %q}", owner.Kind, owner.Name))
		if owner.Kind == v1beta2.ServiceAccountOwner {
			status = metav1.ConditionFalse
		}
	}
	if len(entries) == 0 {
		return nil
	}
	return &metav1.Condition{
		Type: v1beta2.OwnersAreUsersCondition, Status: status, Reason: v1beta2.NotDeclaredReason, ObservedGeneration: tenant.Generation,
		Message: "An owner can create namespaces only if it is also in spec.users of the CapsuleConfiguration. Unless these are through a " +
			"group, add them there: " + policy.Enumerate(entries),
	}
}
