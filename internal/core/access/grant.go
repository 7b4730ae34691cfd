package access

import (
	"reflect"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure-project/tenure/api/capsule/v1beta1"
	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// The verbs that a grant can allow. The proxy uses its own rights for no others.
const (
	Get   = "get"
	List  = "list"
	Watch = "watch"
)

// Resources that the proxy knows by name.
var (
	Namespaces  = schema.GroupResource{Resource: "namespaces"}
	Nodes       = schema.GroupResource{Resource: "nodes"}
	NodeMetrics = schema.GroupResource{Group: "metrics.k8s.io", Resource: "nodes"}
	tenants     = v1beta2.GroupVersion.WithResource("tenants").GroupResource()
	volumes     = schema.GroupResource{Resource: "persistentvolumes"}
)

// grant allows reading the objects that match its rule and its filter.
type grant struct {
	resourceRule
	filter filter
	// origin says where the grant was declared.
	origin string
	// delegated means that a ProxySetting declares it.
	delegated bool
	// inherent marks the grants that every member has for its Tenant and that Tenant's namespaces.
	inherent bool
	// byRole marks the sight of the namespaces in which a Tenant gives the subject a role.
	byRole bool
	// If there are any grants within which it is confined, one of them must allow the object too.
	within []grant
}

// filterFor returns what the grant opens of a resource, or nil.
func (g grant) filterFor(resource schema.GroupVersionResource, verb string) filter {
	if !g.allows(resource, verb) {
		return nil
	}
	if g.within == nil {
		return g.filter
	}
	var allowed anyOf
	for _, outer := range g.within {
		if outer.allows(resource, verb) {
			allowed = append(allowed, outer.filter)
		}
	}
	return both{g.filter, allowed}
}

func (g grant) equal(other grant) bool {
	return reflect.DeepEqual(g.resourceRule, other.resourceRule) && g.filter.String() == other.filter.String() &&
		slices.EqualFunc(g.within, other.within, grant.equal)
}

// kindGrant is what one kind of proxySettings opens for a Tenant.
type kindGrant struct {
	resource schema.GroupResource
	filter   func(*tenancy.Tenant) filter
}

var kindGrants = func() map[v1beta2.ProxyKind]kindGrant {
	kinds := map[v1beta2.ProxyKind]kindGrant{
		v1beta2.NodesProxy:             {Nodes, nodesOf},
		v1beta2.PersistentVolumesProxy: {volumes, labelledFor},
	}
	for _, class := range policy.ClassKinds {
		if class.Proxy != "" {
			kinds[class.Proxy] = kindGrant{class.Resource, func(t *tenancy.Tenant) filter { return byClass{t.Classes[class.Resource]} }}
		}
	}
	return kinds
}()

func nodesOf(t *tenancy.Tenant) filter { return withLabels(t.Spec.NodeSelector) }

func labelledFor(t *tenancy.Tenant) filter {
	return withLabels(map[string]string{v1beta2.TenantLabel: t.Name})
}

// membershipGrants returns what every member of a Tenant sees.
func (m *Model) membershipGrants(t *tenancy.Tenant) []grant {
	origin := "membership of " + Source{Kind: TenantKind, Name: t.Name}.String()
	grants := []grant{
		{resourceRule: ruleFor(Namespaces), filter: byTenant(t.Reference()), origin: origin, inherent: true},
		{resourceRule: ruleFor(tenants), filter: byName{t.Name: {}}, origin: origin, inherent: true},
	}
	// Without a node selector this would show every node, which needs an explicit grant unless ProxyClusterScoped is off.
	if m.settings.Mode == KindsOnly || (m.settings.Mode == Both && len(t.Spec.NodeSelector) > 0) {
		grants = append(grants, grant{resourceRule: ruleFor(Nodes), filter: nodesOf(t), origin: origin})
	}
	return grants
}

// roleGrants shows each subject of a Tenant's bindings the namespaces in which its role holds.
func (m *Model) roleGrants(t *tenancy.Tenant) map[v1beta2.Subject]grant {
	everywhere, somewhere := sets.New[v1beta2.Subject](), tenancy.Relation[v1beta2.Subject, string]{}
	members := sync.OnceValue(func() []string { return m.Members(t) })
	add := func(subjects []rbacv1.Subject, inAll bool, namespaces func() []string) {
		for _, subject := range subjects {
			if inAll && (subject.Kind != rbacv1.ServiceAccountKind || subject.Namespace != "") {
				everywhere.Insert(tenancy.SubjectOf(subject, ""))
				continue
			}
			for _, namespace := range namespaces() {
				somewhere.Add(tenancy.SubjectOf(subject, namespace), namespace)
			}
		}
	}
	for _, binding := range t.Spec.AdditionalRoleBindings {
		if !m.Passed(binding.ExpiresAt) {
			add(binding.Subjects, true, members)
		}
	}
	for _, given := range m.RuleGrants(t) {
		add(given.Subjects, given.Everywhere, func() []string { return given.Namespaces })
	}
	grants := map[v1beta2.Subject]grant{}
	sight := func(opened filter) grant {
		return grant{resourceRule: ruleFor(Namespaces), filter: opened, origin: "a role in Tenant/" + t.Name, inherent: true, byRole: true}
	}
	for subject, namespaces := range somewhere {
		grants[subject] = sight(both{byTenant(t.Reference()), byName(namespaces)})
	}
	for subject := range everywhere {
		grants[subject] = sight(byTenant(t.Reference()))
	}
	return grants
}

// compile returns the grants of a declaration that count in this mode. tenant is nil for a global one.
func (m *Model) compile(d Declaration, tenant *tenancy.Tenant) []grant {
	if m.ended(d) {
		return nil
	}
	var grants []grant
	for i, entry := range d.ClusterResources {
		if !m.Passed(entry.ExpiresAt) {
			grants = append(grants, m.entryGrants(d, i)...)
		}
	}
	for i, entry := range d.ProxySettings {
		if !m.Passed(entry.ExpiresAt) {
			grants = append(grants, m.kindGrants(d, i, tenant)...)
		}
	}
	if m.confines(d) && len(grants) > 0 {
		delegable := m.delegable(tenant)
		for i := range grants {
			grants[i].within = delegable
		}
	}
	return grants
}

func (m *Model) entryGrants(d Declaration, i int) []grant {
	compiled := compileEntry(d.ClusterResources[i])
	if compiled.selector == nil {
		return nil
	}
	whole := d.grant(compiled.resourceRule, byLabels{compiled.selector}, d.entryPath(i))
	switch {
	case m.settings.Mode != KindsOnly || d.Source.Kind == TenantKind:
		return []grant{whole}
	case d.Source.Kind == GlobalSettingsKind:
		return nil
	}

	// With the gate off, a ProxySetting's entries reach only namespaces and Tenants.
	var grants []grant
	for _, resource := range []schema.GroupVersionResource{
		Namespaces.WithVersion("v1"), tenants.WithVersion(v1beta1.GroupVersion.Version), tenants.WithVersion(v1beta2.GroupVersion.Version),
	} {
		if whole.covers(resource) {
			part := whole
			part.groups, part.resources = []string{resource.Group + "/" + resource.Version}, []string{resource.Resource}
			grants = append(grants, part)
		}
	}
	return grants
}

func (m *Model) kindGrants(d Declaration, i int, tenant *tenancy.Tenant) []grant {
	kind, known := kindGrants[d.ProxySettings[i].Kind]
	if !known || !allowsList(d.ProxySettings[i]) || m.settings.Mode == ResourcesOnly {
		return nil
	}
	return []grant{d.grant(ruleFor(kind.resource), kind.filter(tenant), d.kindPath(i))}
}

func (d Declaration) grant(covered resourceRule, opened filter, path string) grant {
	return grant{resourceRule: covered, filter: opened, origin: d.origin(path), delegated: d.Source.Kind == SettingKind}
}

func (m *Model) confines(d Declaration) bool {
	return d.Source.Kind == SettingKind && !m.settings.Unconfined
}

// delegable returns what a ProxySetting may pass on: the Tenant's own objects, and what its listed
// owners were given. GlobalProxySettings are never among it.
func (m *Model) delegable(t *tenancy.Tenant) []grant {
	everything := resourceRule{groups: []string{"*"}, resources: []string{"*"}, list: true}
	grants := append(m.membershipGrants(t), grant{resourceRule: everything, filter: labelledFor(t)})
	for _, declaration := range TenantDeclarations(t) {
		grants = append(grants, m.compile(declaration, t)...)
	}
	return grants
}
