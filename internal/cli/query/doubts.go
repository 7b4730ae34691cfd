package query

import (
	"context"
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

// Doubts names the parts of a question that may not mean what was meant.
func (q Question) Doubts(w *snapshot.Snapshot) (doubts []string) {
	doubt := func(format string, args ...any) { doubts = append(doubts, fmt.Sprintf(format, args...)) }
	switch {
	case !slices.Contains(Verbs, q.Verb):
		doubt("%q is no verb of Kubernetes, so only a role that names it or has * allows it", q.Verb)
	case q.Subresource == "" && slices.Contains(requestVerbs, q.Verb) && !slices.Contains(q.Resource.Verbs, q.Verb):
		doubt("the API server serves no %s of %s, whoever is allowed to", q.Verb, q.Resource.Name)
	}
	if q.Subresource != "" && !slices.Contains(subresources, q.Subresource) {
		doubt("%q is taken for a subresource; the name of an object follows after a space", q.Subresource)
	}
	switch {
	case q.Namespace == "":
	case !q.placed():
		doubt("this request is in no namespace, so --namespace has no effect")
	case w.Namespace(q.Namespace) == nil && (!w.Live() || len(w.Gaps) == 0):
		doubt("there is no Namespace %s, so it is taken to be in no Tenant; --tenant asks about a Tenant's", q.Namespace)
	}
	return doubts
}

// WithObject returns the question with what can be learned of the cluster-scoped object that it names.
func (q Question) WithObject(ctx context.Context, w *snapshot.Snapshot) (_ Question, err error) {
	if q.aboutNamespaces() && q.aboutOne() && q.Name == "" {
		q.Name, q.Namespace = q.Namespace, ""
	}
	if q.Name != "" && !q.Resource.Namespaced {
		var certain bool
		q.Object, certain, err = w.Find(ctx, q.Resource, q.Name)
		q.Absent = certain && q.Object == nil
	}
	return q, err
}
