package access

import (
	"maps"
	"reflect"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	rbacvalidation "k8s.io/component-helpers/auth/rbac/validation"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// Request is an action that RBAC may allow. Resource may end in a subresource.
type Request struct {
	Verb     string
	Resource schema.GroupResource
	Name     string
	// Path is set in place of the Resource, for a URL such as /healthz.
	Path string
}

// rbac mirrors the cluster's roles and bindings. Cluster-wide ones have the namespace "".
type rbac struct {
	roles     map[types.NamespacedName]role
	bindings  tenancy.Nested[string, string, *binding] // by namespace, then name
	bySubject tenancy.Relation[v1beta2.Subject, *binding]
	byRole    tenancy.Relation[types.NamespacedName, *binding]
}

type role struct {
	rules []rbacv1.PolicyRule
	// version is the resource version at which the rules last changed.
	version string
}

type binding struct {
	namespace, name string
	role            types.NamespacedName
	// subjects holds the resource version since which each has been bound.
	subjects  map[v1beta2.Subject]string
	reflected bool
}

func newRBAC() rbac {
	return rbac{
		roles:     map[types.NamespacedName]role{},
		bindings:  tenancy.Nested[string, string, *binding]{},
		bySubject: tenancy.Relation[v1beta2.Subject, *binding]{},
		byRole:    tenancy.Relation[types.NamespacedName, *binding]{},
	}
}

// SetRole adds or replaces a Role.
func (m *Model) SetRole(object *rbacv1.Role) { m.replaceRole(&object.ObjectMeta, object.Rules) }

// SetClusterRole adds or replaces a ClusterRole.
func (m *Model) SetClusterRole(object *rbacv1.ClusterRole) {
	m.replaceRole(&object.ObjectMeta, object.Rules)
}

// SetRoleBinding adds or replaces a RoleBinding.
func (m *Model) SetRoleBinding(object *rbacv1.RoleBinding) {
	m.replaceBinding(&object.ObjectMeta, object.RoleRef, object.Subjects)
}

// SetClusterRoleBinding adds or replaces a ClusterRoleBinding.
func (m *Model) SetClusterRoleBinding(object *rbacv1.ClusterRoleBinding) {
	m.SetProvisionerBinding(object)
	m.replaceBinding(&object.ObjectMeta, object.RoleRef, object.Subjects)
}

func (m *Model) replaceRole(object *metav1.ObjectMeta, rules []rbacv1.PolicyRule) {
	name := types.NamespacedName{Namespace: object.Namespace, Name: object.Name}
	if reflect.DeepEqual(m.rbac.roles[name].rules, rules) {
		return
	}
	m.rbac.roles[name] = role{rules, object.ResourceVersion}
	if len(rules) == 0 {
		delete(m.rbac.roles, name)
	}
	for bound := range m.rbac.byRole[name] {
		m.touchBinding(bound)
	}
}

// RoleOf returns the role that a binding in a namespace refers to. A ClusterRole has no namespace.
func RoleOf(reference rbacv1.RoleRef, namespace string) types.NamespacedName {
	if reference.Kind != "Role" {
		namespace = ""
	}
	return types.NamespacedName{Namespace: namespace, Name: reference.Name}
}

func (m *Model) replaceBinding(object *metav1.ObjectMeta, reference rbacv1.RoleRef, subjects []rbacv1.Subject) {
	next := &binding{
		namespace: object.Namespace,
		name:      object.Name,
		role:      RoleOf(reference, object.Namespace),
		subjects:  map[v1beta2.Subject]string{},
		reflected: object.Labels[ReflectionLabel] == "true",
	}
	for _, subject := range subjects {
		next.subjects[tenancy.SubjectOf(subject, object.Namespace)] = object.ResourceVersion
	}

	changed := sets.KeySet(next.subjects)
	m.noteReferences(object, changed.UnsortedList())
	if previous := m.rbac.bindings[object.Namespace][object.Name]; previous != nil {
		m.rbac.bindings.Delete(object.Namespace, object.Name)
		m.rbac.byRole.Remove(previous.role, previous)
		for subject, since := range previous.subjects {
			m.rbac.bySubject.Remove(subject, previous)
			if changed.Has(subject) && previous.role == next.role && previous.reflected == next.reflected {
				next.subjects[subject] = since
				changed.Delete(subject)
			} else {
				changed.Insert(subject)
			}
		}
	}
	if len(next.subjects) > 0 {
		m.rbac.bindings.Put(object.Namespace, object.Name, next)
		m.rbac.byRole.Add(next.role, next)
		for subject := range next.subjects {
			m.rbac.bySubject.Add(subject, next)
		}
	}
	for subject := range changed {
		m.touchBound(subject, next)
	}
}

// noteReferences leaves out the manager's own ClusterRoleBindings, which follow from declarations that count by themselves.
func (m *Model) noteReferences(binding *metav1.ObjectMeta, subjects []v1beta2.Subject) {
	from := tenancy.Referrer{Kind: "RoleBinding", Namespace: binding.Namespace, Name: binding.Name}
	if binding.Namespace == "" {
		from.Kind = "ClusterRoleBinding"
		if binding.Labels[v1beta2.CreatedByLabel] == tenancy.CreatedByRBAC {
			subjects = nil
		}
	}
	m.SetReferences(from, subjects)
}

func (m *Model) touchBinding(bound *binding) {
	for subject := range bound.subjects {
		m.touchBound(subject, bound)
	}
}

func (r *rbac) bindingsOf(caller tenancy.Caller) []*binding {
	var bindings []*binding
	for _, subject := range caller.Subjects() {
		bindings = slices.AppendSeq(bindings, maps.Keys(r.bySubject[subject]))
	}
	return bindings
}

// ShowsNamespace reports whether reflection shows a binding's namespace to its subjects.
// The one by which everyone reads the proxy's address does not.
func ShowsNamespace(binding types.NamespacedName) bool {
	return binding.Namespace != "" && binding != types.NamespacedName{Namespace: metav1.NamespacePublic, Name: "tenure-proxy-address-reader"}
}

func (r *rbac) namespacesOf(caller tenancy.Caller) []string {
	var namespaces []string
	for _, bound := range r.bindingsOf(caller) {
		if ShowsNamespace(types.NamespacedName{Namespace: bound.namespace, Name: bound.name}) {
			namespaces = append(namespaces, bound.namespace)
		}
	}
	return namespaces
}

// RoleAllows reports whether a role covers a request.
func (m *Model) RoleAllows(name types.NamespacedName, request Request) bool {
	wanted := rbacv1.PolicyRule{
		Verbs: []string{request.Verb}, APIGroups: []string{request.Resource.Group}, Resources: []string{request.Resource.Resource},
	}
	if request.Name != "" {
		wanted.ResourceNames = []string{request.Name}
	}
	if request.Path != "" {
		wanted = rbacv1.PolicyRule{Verbs: wanted.Verbs, NonResourceURLs: []string{request.Path}}
	}
	covered, _ := rbacvalidation.Covers(m.RoleRules(name), []rbacv1.PolicyRule{wanted})
	return covered
}
