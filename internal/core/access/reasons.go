package access

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// Grant is a compiled grant and the subject that holds it.
type Grant struct {
	Subject v1beta2.Subject
	// Tenant is the one through which it is held, if any.
	Tenant string
	grant  grant
}

// Holders returns the Tenants' members and the subjects of grants, sorted, without those that match no caller.
func (m *Model) Holders() []v1beta2.Subject {
	return slices.DeleteFunc(slices.SortedFunc(maps.Keys(m.bySubject), tenancy.CompareSubjects), MatchesNoCaller)
}

// MatchesNoCaller reports whether a subject is a User with a ServiceAccount's name, or the reverse. RBAC matches such a User to
// the ServiceAccount, but grants do not.
func MatchesNoCaller(subject v1beta2.Subject) bool {
	return subject.Kind != v1beta2.GroupOwner && tenancy.Account(subject.Name) != subject
}

// GrantsOf returns the grants that the subjects hold, by source and then in the order of declaration.
func (m *Model) GrantsOf(subjects ...v1beta2.Subject) []Grant {
	var grants []Grant
	for _, subject := range subjects {
		bySource := func(a, b Source) int { return cmp.Or(cmp.Compare(b.Kind, a.Kind), cmp.Compare(a.Name, b.Name)) }
		for _, source := range slices.SortedFunc(maps.Keys(m.bySubject[subject]), bySource) {
			held := Grant{Subject: subject}
			if source.Kind == TenantKind {
				held.Tenant = source.Name
			}
			for _, held.grant = range m.bySubject[subject][source] {
				grants = append(grants, held)
			}
		}
	}
	return grants
}

// Origin says where the grant was declared.
func (g Grant) Origin() string { return g.grant.origin }

// Delegated reports whether a ProxySetting declares the grant.
func (g Grant) Delegated() bool { return g.grant.delegated }

// Inherent reports whether every member has the grant, for its Tenant or that Tenant's namespaces.
func (g Grant) Inherent() bool { return g.grant.inherent }

// ByRole reports whether the grant only shows the namespaces in which its subject has a role.
func (g Grant) ByRole() bool { return g.grant.byRole }

// Opens reports whether the grant shows an object. With a nil object, it reports whether it can show any.
func (g Grant) Opens(resource schema.GroupVersionResource, verb string, object *metav1.ObjectMeta) bool {
	opened := g.grant.filterFor(resource, verb)
	if opened == nil || object == nil {
		return opened != nil && len(opened.alternatives()) > 0
	}
	return opened.matches(object)
}

// OpensName is Opens for an object of which only the name is known. decided is false if its labels matter.
func (g Grant) OpensName(resource schema.GroupVersionResource, verb, name string) (opens, decided bool) {
	decided = true
	for _, terms := range g.grant.filterFor(resource, verb).alternatives() {
		byName := slices.DeleteFunc(slices.Clone(terms), func(t term) bool { return !t.ofName })
		if len(byName.unmet(&metav1.ObjectMeta{Name: name})) > 0 {
			continue
		}
		if len(byName) == len(terms) {
			return true, true
		}
		decided = false
	}
	return false, decided
}

// Condition describes the objects of a resource that the grant opens.
func (g Grant) Condition(resource schema.GroupVersionResource, verb string) string {
	var parts []Entitlement
	for _, terms := range g.grant.filterFor(resource, verb).alternatives() {
		if len(terms) == 0 {
			return "all of them"
		}
		parts = append(parts, Entitlement{terms: terms})
	}
	var conjunctions []string
	for _, part := range reduce(parts) {
		conjunctions = append(conjunctions, part.terms.String())
	}
	return "those with " + strings.Join(conjunctions, "; or ")
}

// Miss explains why a related grant does not show an object, or any object if that is nil. A lower distance is a nearer miss. The
// text is empty if the grant is for other resources.
func (g Grant) Miss(resource schema.GroupVersionResource, verb string, object *metav1.ObjectMeta) (text string, distance int) {
	const far = 10
	own := g.grant
	if !own.covers(resource) {
		if own.inAnyVersion().covers(resource) {
			return fmt.Sprintf("%s covers this kind, but not at %s", own.origin, resource.Version), far
		}
		return "", 0
	}
	conjunctions := own.filter.alternatives()
	switch {
	case !own.allows(resource, verb):
		return own.origin + " covers this kind, but only for get", far
	case len(conjunctions) == 0:
		return own.origin + " covers this kind, but no object can match it", far
	case object == nil || own.filter.matches(object):
		return own.origin + " would open it, but a ProxySetting passes on only what its Tenant has", 1
	}
	nearest := slices.MinFunc(conjunctions, func(a, b conjunction) int { return len(a.unmet(object)) - len(b.unmet(object)) }).unmet(object)
	if own.inherent {
		distance = far
	}
	return fmt.Sprintf("%s covers this kind, but the object %s", own.origin, nearest.shortfall()), distance + len(nearest)
}

func (e resourceRule) inAnyVersion() resourceRule {
	groups := make([]string, len(e.groups))
	for i, pattern := range e.groups {
		groups[i], _, _ = strings.Cut(pattern, "/")
	}
	e.groups = groups
	return e
}

// Declarations returns every declaration of grants that counts, sorted by source.
func (m *Model) Declarations() []Declaration {
	var declarations []Declaration
	for _, name := range m.TenantNames() {
		inTenant, _ := m.declarationsIn(m.Tenant(name))
		declarations = append(declarations, inTenant...)
	}
	for _, name := range slices.Sorted(maps.Keys(m.globals)) {
		declarations = append(declarations, m.globals[name]...)
	}
	return declarations
}

// InertEntries describes the entries that name a caller and a resource but grant nothing.
func (m *Model) InertEntries(caller tenancy.Caller, resource schema.GroupVersionResource) []string {
	var inert []string
	for _, d := range m.Declarations() {
		named := slices.DeleteFunc(slices.Clone(d.Subjects), func(subject v1beta2.Subject) bool { return !caller.Is(subject) })
		if len(named) == 0 {
			continue
		}
		if !slices.ContainsFunc(named, func(subject v1beta2.Subject) bool { return !MatchesNoCaller(subject) }) {
			inert = append(inert, fmt.Sprintf("%s %s names the caller as a %s, but it is a %s",
				d.Source, d.Path, named[0].Kind, tenancy.Account(caller.Name).Kind))
			continue
		}
		for i, declared := range d.ClusterResources {
			covers := func(g grant) bool { return g.covers(resource) }
			if entry := compileEntry(declared); entry.covers(resource) && !slices.ContainsFunc(m.entryGrants(d, i), covers) {
				inert = append(inert, fmt.Sprintf("%s %s covers this kind, but %s", d.Source, d.entryPath(i), cmp.Or(entry.problem, "it "+switchedOff)))
			}
		}
		for i, declared := range d.ProxySettings {
			switch {
			case kindGrants[declared.Kind].resource != resource.GroupResource():
			case !allowsList(declared):
				inert = append(inert, fmt.Sprintf("%s %s covers this kind, but its operations lack List", d.Source, d.kindPath(i)))
			case m.settings.Mode == ResourcesOnly:
				inert = append(inert, fmt.Sprintf("%s %s covers this kind, but it %s", d.Source, d.kindPath(i), switchedOff))
			}
		}
	}
	return inert
}
