// Package query answers who can do what, why, and what a change would do. Every verdict comes from
// the functions that the proxy and the webhooks use; this package only gathers and words them.
package query

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/access"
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
	// Namespace and Tenant exclude each other. With neither, the question is about the whole cluster.
	Namespace, Tenant string

	// Object is the named cluster-scoped object, if it is known. Absent says that it does not exist.
	Object *metav1.ObjectMeta
	Absent bool
}

func (q Question) resource() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: q.Resource.Group, Version: q.Resource.Version, Resource: q.Resource.Name}
}

func (q Question) aboutNamespaces() bool { return q.resource().GroupResource() == access.Namespaces }

func (q Question) reads() bool {
	return q.Subresource == "" && (q.Verb == access.Get || q.Verb == access.List || q.Verb == access.Watch)
}

// aboutOne reports whether the request's path names an object.
func (q Question) aboutOne() bool {
	return q.Subresource != "" || !slices.Contains([]string{access.List, access.Watch, "create", "deletecollection"}, q.Verb)
}

// placed reports whether RoleBindings can allow the request. One in a namespace covers that namespace itself.
func (q Question) placed() bool {
	return q.Resource.Namespaced || (q.aboutNamespaces() && q.aboutOne())
}

func (q Question) request() access.Request {
	request := access.Request{Verb: q.Verb, Resource: q.resource().GroupResource(), Name: q.Name}
	if q.Subresource != "" {
		request.Resource.Resource += "/" + q.Subresource
	} else if q.Verb == "create" || q.Verb == "deletecollection" {
		// The path has no name, and no authorizer looks into the body.
		request.Name = ""
	}
	return request
}

// scope returns the namespaces that the question is about, or nil for the whole cluster.
func (q Question) scope(w *snapshot.Snapshot) []string {
	switch {
	case !q.placed():
		return nil
	case q.aboutNamespaces() && q.Name != "":
		return []string{q.Name}
	case q.Namespace != "":
		return []string{q.Namespace}
	case q.Tenant != "":
		return append([]string{}, w.Members(w.Tenant(q.Tenant))...)
	}
	return nil
}

// about returns the question for one namespace of its scope. If it is about namespaces, that one is its object.
func (a *asker) about(namespace string) *asker {
	if !a.aboutNamespaces() || a.Name != "" {
		return a
	}
	q := a.Question
	q.Name, q.Object = namespace, a.Model.Namespace(namespace)
	return newAsker(a.Snapshot, q)
}

// String is a phrase such as `get secrets "db" in oil-production`.
func (q Question) String() string {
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

// asker puts one question to a snapshot, for any number of callers.
type asker struct {
	*snapshot.Snapshot
	Question
	// allows holds each role's verdict, since thousands of bindings share a few roles.
	allows map[types.NamespacedName]bool
	// holders has the role holders of each Tenant that came up.
	holders map[string][]RoleHolder
}

func newAsker(w *snapshot.Snapshot, q Question) *asker {
	return &asker{Snapshot: w, Question: q, allows: map[types.NamespacedName]bool{}, holders: map[string][]RoleHolder{}}
}

func (a *asker) roleAllows(role types.NamespacedName) bool {
	allows, judged := a.allows[role]
	if !judged {
		allows = a.RoleAllows(role, a.request())
		a.allows[role] = allows
	}
	return allows
}

// namesAllowed returns the only names for which a role allows a request that names no object, or another one.
func (a *asker) namesAllowed(role types.NamespacedName) []string {
	var names []string
	request := a.request()
	for _, rule := range a.RoleRules(role) {
		for _, request.Name = range rule.ResourceNames {
			if a.RoleAllows(role, request) && (a.Verb != "create" || a.Subresource != "") {
				names = append(names, request.Name)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

func roleName(role types.NamespacedName) string {
	if role.Namespace == "" {
		return "ClusterRole/" + role.Name
	}
	return "Role/" + role.Namespace + "/" + role.Name
}

func bindingName(binding types.NamespacedName) string {
	if binding.Namespace == "" {
		return "ClusterRoleBinding/" + binding.Name
	}
	return "RoleBinding/" + binding.Namespace + "/" + binding.Name
}

// through names a binding with its role and, if the manager made it, the declaration behind it.
func (a *asker) through(binding access.Binding) string {
	text := bindingName(binding.NamespacedName) + " gives " + roleName(binding.Role)
	tenant := a.TenantOf(binding.Namespace)
	if by, replicated := replicationOf(a.Snapshot, a.StoredBinding(binding.NamespacedName)); replicated {
		return text + ", by " + by
	}
	if tenant == nil || !strings.HasPrefix(binding.Name, tenancy.BindingPrefix) {
		return text
	}
	if a.holders[tenant.Name] == nil {
		a.holders[tenant.Name] = holdersOf(a.Snapshot, tenant)
	}
	var sources []string
	for _, held := range a.holders[tenant.Name] {
		if held.Subject.Kind == v1beta2.ServiceAccountOwner {
			held.Subject.Name = strings.Replace(held.Subject.Name, ":"+eachNamespace+":", ":"+binding.Namespace+":", 1)
		}
		if held.Role == binding.Role.Name && held.Subject == binding.Subject {
			for _, source := range held.Sources {
				sources = append(sources, source.String())
			}
		}
	}
	if len(sources) == 0 {
		return text
	}
	return text + ", by " + strings.Join(sources, " and ")
}
