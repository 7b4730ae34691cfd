package access

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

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

// BoundSubjectsOf returns those that are a namespace's ServiceAccounts, or their group.
func (m *Model) BoundSubjectsOf(namespace string) (subjects []v1beta2.Subject) {
	for subject := range m.rbac.bySubject {
		if tenancy.HomeOf(subject) == namespace {
			subjects = append(subjects, subject)
		}
	}
	return subjects
}

// BindingsOf returns the bindings that name the subjects, cluster-wide ones first.
func (m *Model) BindingsOf(subjects ...v1beta2.Subject) []Binding {
	var bindings []Binding
	for _, subject := range subjects {
		for bound := range m.rbac.bySubject[subject] {
			name := types.NamespacedName{Namespace: bound.namespace, Name: bound.name}
			bindings = append(bindings, Binding{name, subject, bound.role, bound.reflected})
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

// BindingsInside returns those of a namespace, for each of their subjects, sorted.
func (m *Model) BindingsInside(namespace string) (bindings []Binding) {
	for _, name := range m.BindingsIn(namespace) {
		bound := m.rbac.bindings[namespace][name]
		for _, subject := range slices.SortedFunc(maps.Keys(bound.subjects), tenancy.CompareSubjects) {
			bindings = append(bindings, Binding{types.NamespacedName{Namespace: namespace, Name: name}, subject, bound.role, bound.reflected})
		}
	}
	return bindings
}

// OwnersCanEdit reports whether every tenant namespace has the binding by which its owners may patch it.
func (m *Model) OwnersCanEdit() bool {
	for _, name := range m.TenantNames() {
		tenant := m.Tenant(name)
		for binding, wanted := range m.RoleBindings(tenant) {
			lacks := func(namespace string) bool {
				return m.rbac.bindings[namespace][binding] == nil && m.Namespace(namespace).DeletionTimestamp == nil
			}
			if wanted.RoleRef.Name == tenancy.EditorRole && !tenant.Terminating && slices.ContainsFunc(m.Members(tenant), lacks) {
				return false
			}
		}
	}
	return true
}

// RoleRules returns the rules of a role.
func (m *Model) RoleRules(role types.NamespacedName) []rbacv1.PolicyRule {
	return m.rbac.roles[role].rules
}

// AllowedIn returns those of the namespaces in which RBAC allows the caller a request.
func (m *Model) AllowedIn(caller tenancy.Caller, request Request, namespaces []string) []string {
	allowed, verdicts := sets.New[string](), map[types.NamespacedName]bool{}
	for _, bound := range m.rbac.bindingsOf(caller) {
		allows, known := verdicts[bound.role]
		if !known {
			allows = m.RoleAllows(bound.role, request)
			verdicts[bound.role] = allows
		}
		if allows {
			allowed.Insert(bound.namespace)
		}
	}
	return slices.DeleteFunc(slices.Clone(namespaces), func(namespace string) bool { return !allowed.HasAny(namespace, "") })
}

// AllowedSince returns the resource version since which RBAC has allowed the caller a request
// cluster-wide, as far as this model knows, or 0 if it does not allow it.
func (m *Model) AllowedSince(caller tenancy.Caller, request Request) uint64 {
	version := func(text string) uint64 {
		number, _ := strconv.ParseUint(text, 10, 64)
		return number
	}
	var earliest uint64
	for _, subject := range caller.Subjects() {
		for bound := range m.rbac.bySubject[subject] {
			if bound.namespace != "" || !m.RoleAllows(bound.role, request) {
				continue
			}
			if since := max(version(bound.subjects[subject]), version(m.rbac.roles[bound.role].version)); earliest == 0 || since < earliest {
				earliest = since
			}
		}
	}
	return earliest
}

// AwaitedRights returns one request for each role that the caller's Tenant gives it in a namespace.
// bound is false until the model has the namespace and all of those bindings.
func (m *Model) AwaitedRights(caller tenancy.Caller, namespace string) (samples []Request, bound bool) {
	tenant := m.TenantOf(namespace)
	if tenant == nil {
		return nil, m.Namespace(namespace) != nil && tenancy.ReferenceOf(m.Namespace(namespace)).Name == ""
	}
	namesCaller := func(subject rbacv1.Subject) bool { return caller.Is(tenancy.SubjectOf(subject, namespace)) }
	bindsCaller := func(grant tenancy.RuleGrant) bool { return slices.ContainsFunc(grant.Subjects, namesCaller) }
	if slices.ContainsFunc(m.RuleGrants(tenant), bindsCaller) {
		// A rule may select by a label that the controller has yet to write.
		final := m.Namespace(namespace).DeepCopy()
		tenant.ApplyMetadata(final, nil)
		if !maps.Equal(final.Labels, m.Namespace(namespace).Labels) {
			return nil, false
		}
	}
	for name, wanted := range m.RoleBindingsIn(tenant, namespace) {
		if !slices.ContainsFunc(wanted.Subjects, namesCaller) {
			continue
		}
		stored := m.rbac.bindings[namespace][name]
		if stored == nil {
			return nil, false
		}
		rules := m.rbac.roles[stored.role].rules
		if i := slices.IndexFunc(rules, func(rule rbacv1.PolicyRule) bool { return len(rule.Resources) > 0 }); i >= 0 {
			samples = append(samples, sampleOf(rules[i]))
		}
	}
	return samples, true
}

// sampleOf takes a resource rule, which the API server has made sure has a verb and a group.
func sampleOf(rule rbacv1.PolicyRule) Request {
	sample := Request{Verb: rule.Verbs[0], Resource: schema.GroupResource{Group: rule.APIGroups[0], Resource: rule.Resources[0]}}
	if len(rule.ResourceNames) > 0 {
		sample.Name = rule.ResourceNames[0]
	}
	return sample
}

// NamesVerb reports whether any role spells out a verb.
func (m *Model) NamesVerb(verb string) bool {
	for _, known := range m.rbac.roles {
		if slices.ContainsFunc(known.rules, func(rule rbacv1.PolicyRule) bool { return slices.Contains(rule.Verbs, verb) }) {
			return true
		}
	}
	return false
}
