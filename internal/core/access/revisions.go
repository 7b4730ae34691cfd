package access

import (
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// Beyond this many subjects the map is cleared, which counts as a change for everyone.
const maxTouchedSubjects = 100_000

// Revision counts the changes of one Model that may have altered somebody's view or rights.
type Revision uint64

// extent says which of a subject's views a change may have altered.
type extent bool

const (
	everyView       extent = true
	namespacedViews extent = false
)

// revisions remembers the last change for each subject, whether or not it has made a request.
type revisions struct {
	latest, everyone Revision
	subjects         map[v1beta2.Subject]lastChanges
}

type lastChanges struct{ cluster, namespaced Revision }

func (r *revisions) touchEveryone() {
	r.latest++
	r.everyone, r.subjects = r.latest, map[v1beta2.Subject]lastChanges{}
}

func (r *revisions) touch(subject v1beta2.Subject, affected extent) {
	if len(r.subjects) >= maxTouchedSubjects {
		r.touchEveryone()
	}
	r.latest++
	last := r.subjects[subject]
	last.namespaced = r.latest
	if affected == everyView {
		last.cluster = r.latest
	}
	r.subjects[subject] = last
}

func accountsIn(namespace string) v1beta2.Subject {
	return v1beta2.Subject{Kind: v1beta2.GroupOwner, Name: serviceaccount.MakeNamespaceGroupName(namespace)}
}

// Latest returns the revision of the last change that concerned anyone.
func (m *Model) Latest() Revision { return m.revisions.latest }

// RevisionOf returns the revision of the last change that may have altered the caller's views of cluster-scoped resources. With
// namespaced, any of its views and rights count.
func (m *Model) RevisionOf(caller tenancy.Caller, namespaced bool) Revision {
	latest := m.revisions.everyone
	subjects := caller.Subjects()
	if home := caller.Home(); home != "" {
		// An impersonated ServiceAccount may lack this group, but its namespace still makes it a tenant user.
		subjects = append(subjects, accountsIn(home))
	}
	for _, subject := range subjects {
		last := m.revisions.subjects[subject]
		latest = max(latest, last.cluster)
		if namespaced {
			latest = max(latest, last.namespaced)
		}
	}
	return latest
}
