// Package query answers who can do what, why, and what a change would do. Every verdict comes from
// the functions that the proxy and the webhooks use; this package only gathers and words them.
package query

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/served"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// Level says how much of a request is answered.
type Level string

// The levels.
const (
	// Full is allowed by the caller's own rights.
	Full Level = "full"
	// Filtered is allowed in part: through the proxy, or for some namespaces or names.
	Filtered Level = "filtered"
	// None is refused, or answered with a list that is bound to be empty.
	None Level = "none"
	// Unknown depends on a role or an object that could not be read.
	Unknown Level = "unknown"
)

// Question is a request, less its caller.
type Question struct {
	Verb              string
	Resource          metav1.APIResource
	Subresource, Name string
	// Path is set in place of the Resource, for a URL such as /healthz.
	Path string
	// Namespace and Tenant exclude each other. With neither, the question is about the whole cluster.
	Namespace, Tenant string

	// Object is the named cluster-scoped object, if it is known. Absent says that it does not exist.
	Object *metav1.ObjectMeta
	Absent bool
}

func (q Question) resource() schema.GroupVersionResource { return served.NameOf(q.Resource) }

func (q Question) aboutNamespaces() bool { return q.resource().GroupResource() == access.Namespaces }

func (q Question) reads() bool { return q.Subresource == "" && access.IsReadVerb(q.Verb) }

// aboutOne reports whether the request's path names an object.
func (q Question) aboutOne() bool {
	return q.Subresource != "" || !slices.Contains([]string{access.List, access.Watch, "create", "deletecollection"}, q.Verb)
}

// placed reports whether RoleBindings can allow the request. One in a namespace covers that namespace itself.
func (q Question) placed() bool {
	return q.Resource.Namespaced || (q.aboutNamespaces() && q.aboutOne())
}

func (q Question) request() access.Request {
	request := access.Request{Verb: q.Verb, Resource: q.resource().GroupResource(), Name: q.Name, Path: q.Path}
	if q.Subresource != "" {
		request.Resource.Resource += "/" + q.Subresource
	} else if q.Verb == "create" || q.Verb == "deletecollection" {
		// The path has no name, and no authorizer looks into the body.
		request.Name = ""
	}
	return request
}

// scope returns the namespaces that the question is about, or nil for the whole cluster.
func (q Question) scope(s *snapshot.Snapshot) []string {
	switch {
	case !q.placed():
		return nil
	case q.aboutNamespaces() && q.Name != "":
		return []string{q.Name}
	case q.Namespace != "":
		return []string{q.Namespace}
	case q.Tenant != "":
		return append([]string{}, s.Members(s.Tenant(q.Tenant))...)
	}
	return nil
}

func inScope(scope []string, namespace string) bool {
	return scope == nil || slices.Contains(scope, namespace)
}

// String is a phrase such as `get secrets "db" in oil-production`.
func (q Question) String() string {
	if q.Path != "" {
		return q.Verb + " " + q.Path
	}
	text := q.Verb + " " + strings.TrimSuffix(q.resource().GroupResource().String()+"/"+q.Subresource, "/")
	if q.Name != "" {
		text += fmt.Sprintf(" %q", q.Name)
	}
	switch {
	case q.Tenant != "":
		return text + " in the Tenant " + q.Tenant
	case q.placed() && q.Namespace != "":
		return text + " in " + q.Namespace
	case q.Resource.Namespaced:
		return text + " across all namespaces"
	}
	return text
}

// Impersonated returns the caller that `kubectl --as` would be.
func Impersonated(name string, groups []string) tenancy.Caller {
	groups = slices.Clone(groups)
	if namespace, _, err := serviceaccount.SplitUsername(name); err == nil && len(groups) == 0 {
		groups = serviceaccount.MakeGroupNames(namespace)
	}
	implied := user.AllAuthenticated
	if name == user.Anonymous {
		implied = user.AllUnauthenticated
	}
	if !slices.Contains(groups, implied) && !slices.Contains(groups, user.AllUnauthenticated) {
		groups = append(groups, implied)
	}
	return tenancy.Caller{Name: name, Groups: groups}
}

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
func (q Question) Notes(s *snapshot.Snapshot) (notes []string) {
	note := func(format string, args ...any) { notes = append(notes, fmt.Sprintf(format, args...)) }
	switch {
	case q.Path != "":
	case !slices.Contains(Verbs, q.Verb):
		note("%q is no verb of Kubernetes, so only a role that names it or has * allows it", q.Verb)
	case q.Subresource == "" && slices.Contains(requestVerbs, q.Verb) && !slices.Contains(q.Resource.Verbs, q.Verb):
		note("the API server serves no %s of %s, whoever is allowed to", q.Verb, q.Resource.Name)
	}
	if q.Subresource != "" && !slices.Contains(subresources, q.Subresource) {
		note("%q is no subresource that Kubernetes itself has", q.Subresource)
	}
	switch {
	case q.Namespace == "":
	case !q.placed():
		note("this request is in no namespace, so --namespace has no effect")
	case s.Namespace(q.Namespace) == nil && (!s.Live || len(s.Gaps) == 0):
		note("there is no Namespace %s, so it is taken to be in no Tenant; --tenant asks about a Tenant's", q.Namespace)
	}
	return notes
}

// WithObject returns the question with what can be learned of the cluster-scoped object that it names.
func (q Question) WithObject(s *snapshot.Snapshot) Question {
	if q.aboutNamespaces() && q.aboutOne() && q.Name == "" {
		q.Name, q.Namespace = q.Namespace, ""
	}
	if q.Name != "" && !q.Resource.Namespaced {
		object, certain := s.Find(q.Resource, "", q.Name)
		if object != nil {
			q.Object = snapshot.MetadataOf(object)
		}
		q.Absent = certain && object == nil
	}
	return q
}
