// Package access decides what a caller may read through the proxy beyond its own rights. It is
// pure: no client and no I/O.
//
// Every spelling of a grant compiles to one type. An object is visible when it satisfies all terms
// of at least one grant, so adding a grant never hides anything and order does not matter.
package access

import (
	"maps"
	"slices"

	"github.com/tenure-project/tenure/api/capsule/v1beta1"
	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// The modes, which the gate ProxyClusterScoped chooses between. An owner's clusterResources count in each.
const (
	// Both is the default, with the gate not given.
	Both v1beta2.GrantMode = ""
	// KindsOnly honours proxySettings, with the gate off.
	KindsOnly v1beta2.GrantMode = "ProxySettings"
	// ResourcesOnly honours clusterResources, with the gate on.
	ResourcesOnly v1beta2.GrantMode = "ClusterResources"
)

// Settings are the proxy's switches that affect what is visible.
type Settings v1beta2.ProxyFlags

// Ignores reports whether the proxy forwards all of a caller's requests.
func (s Settings) Ignores(caller tenancy.Caller) bool {
	ignored := func(group string) bool { return slices.Contains(s.IgnoredGroups, group) }
	return slices.Contains(s.IgnoredUsers, caller.Name) || slices.ContainsFunc(caller.Groups, ignored)
}

// Source is an object that declares grants.
type Source struct{ Kind, Namespace, Name string }

func (s Source) String() string {
	if s.Namespace == "" {
		return s.Kind + "/" + s.Name
	}
	return s.Kind + "/" + s.Namespace + "/" + s.Name
}

// Model adds grants and RBAC to the tenancy model, and is used under the same terms.
type Model struct {
	*tenancy.Model
	settings Settings
	observer func(Source)

	// lastSeen holds each Tenant as of its last change, to tell when one comes, goes or is replaced.
	lastSeen map[string]*tenancy.Tenant

	globals       map[string][]Declaration
	proxySettings tenancy.Nested[string, string, []Declaration] // by namespace, then name
	// Each grant is in both maps. Its source is a Tenant or a GlobalProxySettings.
	bySource  map[Source]holdings
	bySubject tenancy.Nested[v1beta2.Subject, Source, []grant]

	rbac      rbac
	revisions revisions
	temporary temporaryAccess
}

// holdings is all that one source gives, by subject.
type holdings map[v1beta2.Subject][]grant

// NewModel returns an empty model over an empty tenancy model.
func NewModel(tenants *tenancy.Model, settings Settings) *Model {
	m := &Model{
		Model:         tenants,
		settings:      settings,
		observer:      func(Source) {},
		lastSeen:      map[string]*tenancy.Tenant{},
		globals:       map[string][]Declaration{},
		proxySettings: tenancy.Nested[string, string, []Declaration]{},
		bySource:      map[Source]holdings{},
		bySubject:     tenancy.Nested[v1beta2.Subject, Source, []grant]{},
		rbac:          newRBAC(),
		temporary:     newTemporaryAccess(),
	}
	m.Observe(m.followRequests)
	m.revisions.touchEveryone()
	return m
}

// DeriveGrants derives the Tenants' grants, and makes them follow every later change of tenancy.
func (m *Model) DeriveGrants() {
	m.tenancyChanged(tenancy.Change{Tenants: m.TenantNames()})
	m.Observe(m.tenancyChanged)
}

// ObserveGrants names a function that is told of each source whose Findings may have changed.
func (m *Model) ObserveGrants(observer func(Source)) { m.observer = observer }

// SetGlobalSettings adds or replaces a GlobalProxySettings.
func (m *Model) SetGlobalSettings(settings *v1beta1.GlobalProxySettings) {
	declarations := GlobalDeclarations(settings)
	m.globals[settings.Name] = declarations

	given := holdings{}
	for _, declaration := range declarations {
		for _, subject := range declaration.Subjects {
			if grants := m.compile(declaration, nil); len(grants) > 0 {
				given[subject] = append(given[subject], grants...)
			}
		}
	}
	source := Source{Kind: GlobalSettingsKind, Name: settings.Name}
	m.noteSubjects(source, declarations)
	m.expireBy(source, declarations, func() { m.SetGlobalSettings(settings) })
	m.replaceHoldings(source, given)
	m.observer(source)
}

// RemoveGlobalSettings forgets a GlobalProxySettings.
func (m *Model) RemoveGlobalSettings(settings *v1beta1.GlobalProxySettings) {
	delete(m.globals, settings.Name)
	source := Source{Kind: GlobalSettingsKind, Name: settings.Name}
	m.noteSubjects(source, nil)
	m.expireBy(source, nil, nil)
	m.replaceHoldings(source, nil)
}

func (m *Model) noteSubjects(source Source, declarations []Declaration) {
	var subjects []v1beta2.Subject
	for _, declaration := range declarations {
		subjects = append(subjects, declaration.Subjects...)
	}
	m.SetReferences(tenancy.Referrer(source), subjects)
}

// SetProxySetting adds or replaces a ProxySetting.
func (m *Model) SetProxySetting(setting *v1beta1.ProxySetting) {
	declarations := SettingDeclarations(setting)
	m.proxySettings.Put(setting.Namespace, setting.Name, declarations)
	source := Source{Kind: SettingKind, Namespace: setting.Namespace, Name: setting.Name}
	m.noteSubjects(source, declarations)
	m.expireBy(source, declarations, func() { m.settingsChanged(source.Namespace) })
	m.settingsChanged(setting.Namespace)
}

// RemoveProxySetting forgets a ProxySetting.
func (m *Model) RemoveProxySetting(setting *v1beta1.ProxySetting) {
	m.proxySettings.Delete(setting.Namespace, setting.Name)
	source := Source{Kind: SettingKind, Namespace: setting.Namespace, Name: setting.Name}
	m.noteSubjects(source, nil)
	m.expireBy(source, nil, nil)
	m.settingsChanged(setting.Namespace)
}

// Sources returns every object that declares grants, in no order.
func (m *Model) Sources() []Source {
	var sources []Source
	for _, name := range m.TenantNames() {
		sources = append(sources, Source{Kind: TenantKind, Name: name})
	}
	for name := range m.globals {
		sources = append(sources, Source{Kind: GlobalSettingsKind, Name: name})
	}
	for namespace := range m.proxySettings {
		sources = append(sources, m.settingsIn(namespace)...)
	}
	return sources
}

func (m *Model) settingsIn(namespace string) []Source {
	var sources []Source
	for _, name := range slices.Sorted(maps.Keys(m.proxySettings[namespace])) {
		sources = append(sources, Source{Kind: SettingKind, Namespace: namespace, Name: name})
	}
	return sources
}

func (m *Model) settingsChanged(namespace string) {
	if tenant := m.TenantOf(namespace); tenant != nil {
		m.refreshTenant(tenant.Name)
		return
	}
	for _, source := range m.settingsIn(namespace) {
		m.observer(source)
	}
}

func (m *Model) tenancyChanged(change tenancy.Change) {
	if change.Configuration {
		m.revisions.touchEveryone()
	}
	for _, subject := range change.Subjects {
		m.touch(subject, everyView)
	}
	for _, name := range change.Tenants {
		m.refreshTenant(name)
		m.followIncarnation(name)
	}
	if change.Moved == "" {
		return
	}
	m.membershipChanged(change.Moved)
	for _, name := range change.Tenants {
		for member := range m.bySource[Source{Kind: TenantKind, Name: name}] {
			m.touch(member, namespacedViews)
		}
	}
}

// followIncarnation notices the namespaces that join or leave because their Tenant came or went.
func (m *Model) followIncarnation(name string) {
	before, after := m.lastSeen[name], m.Tenant(name)
	m.lastSeen[name] = after
	if after == nil {
		delete(m.lastSeen, name)
		delete(m.revisions.inTenant, name)
	}
	if before != nil && after != nil && before.UID == after.UID {
		return
	}
	for _, tenant := range []*tenancy.Tenant{before, after} {
		if tenant != nil {
			for _, namespace := range m.Members(tenant) {
				m.membershipChanged(namespace)
			}
		}
	}
}

// membershipChanged covers all that counts only inside a Tenant: the namespace's ProxySettings, its
// ServiceAccounts as tenant users, and its reflected bindings.
func (m *Model) membershipChanged(namespace string) {
	for _, source := range m.settingsIn(namespace) {
		m.observer(source)
	}
	m.touch(accountsIn(namespace), everyView)
	for _, binding := range m.rbac.bindings[namespace] {
		m.touchBinding(binding)
	}
}

func (m *Model) refreshTenant(name string) {
	source, given := Source{Kind: TenantKind, Name: name}, holdings{}
	if tenant := m.Tenant(name); tenant != nil {
		membership := slices.Clip(m.membershipGrants(tenant))
		for _, owner := range m.Owners(name) {
			given[owner.Subject] = membership
		}
		declarations, settings := m.declarationsIn(tenant)
		for _, declaration := range declarations {
			subject := declaration.Subjects[0]
			if given[subject] == nil {
				given[subject] = membership
			}
			given[subject] = append(given[subject], m.compile(declaration, tenant)...)
		}
		for subject, sight := range m.roleGrants(tenant) {
			if given[subject] == nil {
				given[subject] = []grant{sight}
			}
		}
		for _, changed := range append(settings, source) {
			m.observer(changed)
		}
	}
	m.replaceHoldings(source, given)
}

// declarationsIn returns what a Tenant and the ProxySettings in its namespaces declare, and those ProxySettings.
func (m *Model) declarationsIn(tenant *tenancy.Tenant) (declarations []Declaration, settings []Source) {
	declarations = TenantDeclarations(tenant)
	if len(m.proxySettings) > 0 {
		for _, namespace := range m.Members(tenant) {
			settings = append(settings, m.settingsIn(namespace)...)
		}
	}
	for _, setting := range settings {
		declarations = append(declarations, m.proxySettings[setting.Namespace][setting.Name]...)
	}
	return slices.DeleteFunc(declarations, m.ended), settings
}

func (m *Model) replaceHoldings(source Source, given holdings) {
	previous := m.bySource[source]
	for subject := range previous {
		if given[subject] == nil {
			m.bySubject.Delete(subject, source)
			m.touch(subject, everyView)
		}
	}
	for subject, grants := range given {
		m.bySubject.Put(subject, source, grants)
		if !slices.EqualFunc(previous[subject], grants, grant.equal) {
			m.touch(subject, everyView)
		}
	}
	m.bySource[source] = given
	if len(given) == 0 {
		delete(m.bySource, source)
	}
}

// sourcesOf returns the sources that give a caller anything. It is a member of the Tenants among them.
func (m *Model) sourcesOf(caller tenancy.Caller) []Source {
	var sources []Source
	for _, subject := range caller.Subjects() {
		sources = slices.AppendSeq(sources, maps.Keys(m.bySubject[subject]))
	}
	return sources
}
