package query

import (
	"fmt"
	"slices"

	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/access"
)

// Verbs are those that Kubernetes asks its authorizers about.
var Verbs = slices.Concat(requestVerbs, []string{"impersonate", "bind", "escalate", "use", "approve", "sign", "attest", "*"})

var (
	requestVerbs = slices.Concat([]string{access.Get, access.List, access.Watch}, writeVerbs)
	subresources = []string{
		"approval", "attach", "binding", "ephemeralcontainers", "eviction", "exec", "finalize", "finalizers", "log", "portforward", "proxy",
		"resize", "scale", "status", "token",
	}
)

// Notes names the parts of a question that may not mean what was meant.
func (q Question) Notes(w *snapshot.Snapshot) (notes []string) {
	note := func(format string, args ...any) { notes = append(notes, fmt.Sprintf(format, args...)) }
	switch {
	case !slices.Contains(Verbs, q.Verb):
		note("%q is no verb of Kubernetes, so only a role that names it or has * allows it", q.Verb)
	case q.Subresource == "" && slices.Contains(requestVerbs, q.Verb) && !slices.Contains(q.Resource.Verbs, q.Verb):
		note("the API server serves no %s of %s, whoever is allowed to", q.Verb, q.Resource.Name)
	}
	if q.Subresource != "" && !slices.Contains(subresources, q.Subresource) {
		note("%q is taken for a subresource; the name of an object follows after a space", q.Subresource)
	}
	switch {
	case q.Namespace == "":
	case !q.placed():
		note("this request is in no namespace, so --namespace has no effect")
	case w.Namespace(q.Namespace) == nil && (!w.Live() || len(w.Gaps) == 0):
		note("there is no Namespace %s, so it is taken to be in no Tenant; --tenant asks about a Tenant's", q.Namespace)
	}
	return notes
}

// WithObject returns the question with what can be learned of the cluster-scoped object that it names.
func (q Question) WithObject(w *snapshot.Snapshot) Question {
	if q.aboutNamespaces() && q.aboutOne() && q.Name == "" {
		q.Name, q.Namespace = q.Namespace, ""
	}
	if q.Name != "" && !q.Resource.Namespaced {
		object, certain := w.Find(q.Resource, "", q.Name)
		if object != nil {
			q.Object = snapshot.MetadataOf(object)
		}
		q.Absent = certain && object == nil
	}
	return q
}
