package access

import (
	"maps"
	"slices"

	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// A record forgets its older half beyond this many subjects.
const maxTouchedSubjects, maxTouchedInTenant = 100_000, 10_000

// Revision counts the changes of one Model that may have altered somebody's view or rights.
type Revision uint64

// extent says which of a subject's views a change may have altered.
type extent bool

const (
	everyView       extent = true
	namespacedViews extent = false
)

// record remembers the last change for each subject, whether or not it has made a request.
type record struct {
	// everyone is the last change that concerned everyone, or of which it is forgotten whom it concerned.
	everyone Revision
	subjects map[v1beta2.Subject]Revision
}

func (r *record) touch(subject v1beta2.Subject, revision Revision, limit int) {
	if r.subjects == nil {
		r.subjects = map[v1beta2.Subject]Revision{}
	}
	if _, known := r.subjects[subject]; !known && len(r.subjects) >= limit {
		r.everyone = slices.Sorted(maps.Values(r.subjects))[len(r.subjects)/2]
		maps.DeleteFunc(r.subjects, func(_ v1beta2.Subject, last Revision) bool { return last <= r.everyone })
	}
	r.subjects[subject] = revision
}

func (r *record) lastOf(subjects []v1beta2.Subject) Revision {
	last := r.everyone
	for _, subject := range subjects {
		last = max(last, r.subjects[subject])
	}
	return last
}

// revisions keeps what owners can write apart, so that it moves no view of another Tenant's callers.
type revisions struct {
	latest                Revision
	everyView, namespaced record
	// roleBindings has the changes of all of them, and inTenant those in each Tenant's namespaces.
	roleBindings record
	inTenant     map[string]*record
}

func (r *revisions) touchEveryone() {
	latest := r.latest + 1
	*r = revisions{latest: latest, everyView: record{everyone: latest}, inTenant: map[string]*record{}}
}

func (m *Model) touch(subject v1beta2.Subject, affected extent) {
	changes := &m.revisions.namespaced
	if affected == everyView {
		changes = &m.revisions.everyView
	}
	m.revisions.latest++
	// Those who hold a grant are in memory anyway.
	changes.touch(subject, m.revisions.latest, maxTouchedSubjects+2*len(m.bySubject))
}

// touchBound notes that a binding gives a subject something else than before.
func (m *Model) touchBound(subject v1beta2.Subject, bound *binding) {
	if bound.namespace == "" || m.settings.Reflection {
		m.touch(subject, everyView)
		return
	}
	r := &m.revisions
	r.latest++
	r.roleBindings.touch(subject, r.latest, maxTouchedSubjects)
	if tenant := m.TenantOf(bound.namespace); tenant != nil {
		if r.inTenant[tenant.Name] == nil {
			r.inTenant[tenant.Name] = &record{}
		}
		r.inTenant[tenant.Name].touch(subject, r.latest, maxTouchedInTenant)
	}
}

func accountsIn(namespace string) v1beta2.Subject {
	return v1beta2.Subject{Kind: v1beta2.GroupOwner, Name: serviceaccount.MakeNamespaceGroupName(namespace)}
}

// Latest returns the revision of the last change that concerned anyone.
func (m *Model) Latest() Revision { return m.revisions.latest }

// RevisionOf returns the revision of the last change that may have altered the caller's views of cluster-scoped resources. With
// namespaced, its views across namespaces count too.
func (m *Model) RevisionOf(caller tenancy.Caller, namespaced bool) Revision {
	subjects := caller.Subjects()
	if home := caller.Home(); home != "" {
		// An impersonated ServiceAccount may lack this group, but its namespace still makes it a tenant user.
		subjects = append(subjects, accountsIn(home))
	}
	latest := m.revisions.everyView.lastOf(subjects)
	if !namespaced {
		return latest
	}
	for _, source := range m.sourcesOf(caller) {
		if changes := m.revisions.inTenant[source.Name]; changes != nil && source.Kind == TenantKind {
			latest = max(latest, changes.lastOf(subjects))
		}
	}
	return max(latest, m.revisions.namespaced.lastOf(subjects))
}

// RightsRevisionOf is RevisionOf for all of the caller's views and for its rights in any namespace.
func (m *Model) RightsRevisionOf(caller tenancy.Caller) Revision {
	return max(m.RevisionOf(caller, true), m.revisions.roleBindings.lastOf(caller.Subjects()))
}
