package access

import (
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure-project/tenure/internal/core/served"
	"github.com/tenure-project/tenure/internal/core/temporary"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// ReflectionLabel with the value "true" on a RoleBinding in a tenant namespace adds that namespace to its subjects' lists.
const ReflectionLabel = "reflection.proxy.projectcapsule.dev/enabled"

// FilteredReason is the reason of an access review that is allowed only by way of the proxy.
const FilteredReason = "the Tenure proxy answers this with what the caller may see"

// Concerns reports whether any read of the caller's can be filtered, besides those of AccessRequests and AccessPolicies.
func (m *Model) Concerns(caller tenancy.Caller) bool {
	return m.Classify(caller) != tenancy.Outsider || len(m.sourcesOf(caller))+len(m.lentNamespaces(caller)) > 0
}

// WorksInTenants reports whether the caller is a tenant user, an administrator or a member of a Tenant.
func (m *Model) WorksInTenants(caller tenancy.Caller) bool {
	return m.Classify(caller) != tenancy.Outsider || m.IsMember(caller)
}

// IsMember reports whether any Tenant gives the caller anything, or a request does in one.
func (m *Model) IsMember(caller tenancy.Caller) bool {
	return slices.ContainsFunc(m.sourcesOf(caller), func(source Source) bool { return source.Kind == TenantKind }) ||
		len(m.lentNamespaces(caller)) > 0
}

// Filters reports whether the proxy filters a cluster-wide read that RBAC denies. The view is set only for a cluster-scoped
// resource.
func (m *Model) Filters(caller tenancy.Caller, resource metav1.APIResource, verb string) (view View, filtered bool) {
	switch {
	case !slices.Contains(resource.Verbs, verb):
		return View{}, false
	case resource.Namespaced:
		return View{}, (verb == List || verb == Watch) && m.WorksInTenants(caller)
	}
	return m.ClusterView(caller, served.NameOf(resource), verb)
}

// ClusterView returns what grants show a caller of a cluster-scoped resource. If filtered is false, the request is forwarded.
func (m *Model) ClusterView(caller tenancy.Caller, resource schema.GroupVersionResource, verb string) (view View, filtered bool) {
	if !IsReadVerb(verb) {
		return View{}, false
	}
	for _, subject := range caller.Subjects() {
		for _, grants := range m.bySubject[subject] {
			for _, grant := range grants {
				if opened := grant.filterFor(resource, verb); opened != nil {
					view.filters, view.origins = append(view.filters, opened), append(view.origins, grant.origin)
				}
			}
		}
	}
	name := resource.GroupResource()
	if temporary.Declares(name) {
		return view.With(m.concerning(caller, name), "being a requester or an approver"), true
	}
	if !m.WorksInTenants(caller) {
		return view, !view.Empty()
	}
	if name == Namespaces {
		view = view.With(m.lentNamespaces(caller), "an AccessRequest")
	}
	if name == Namespaces && m.settings.Reflection {
		view = view.With(m.rbac.namespacesOf(caller), "RoleBindings that name the caller")
	}
	// Without a grant, a list is empty and a get is forwarded, except for the kinds that are always filtered for tenants.
	return view, !view.Empty() || name == Namespaces || name == tenants || m.servesKind(name) || (verb != Get && m.settings.Mode != KindsOnly)
}

// FollowsNodes reports whether an object of the resource is visible when the node of the same name is.
func (m *Model) FollowsNodes(resource schema.GroupResource) bool {
	return resource == NodeMetrics && m.settings.Mode != ResourcesOnly
}

func (m *Model) servesKind(resource schema.GroupResource) bool {
	for _, kind := range kindGrants {
		if kind.resource == resource {
			return m.settings.Mode != ResourcesOnly
		}
	}
	return m.FollowsNodes(resource)
}

// Candidates returns the namespaces that a read across all namespaces may cover. The caller still needs rights in each.
func (m *Model) Candidates(caller tenancy.Caller, resource schema.GroupResource) []string {
	namespaces := sets.New(m.lentNamespaces(caller)...)
	for _, source := range m.sourcesOf(caller) {
		if source.Kind == TenantKind {
			namespaces.Insert(m.Members(m.Tenant(source.Name))...)
		}
	}
	if m.settings.Reflection {
		for _, binding := range m.rbac.bindingsOf(caller) {
			if binding.reflected && m.TenantOf(binding.namespace) != nil && m.RoleAllows(binding.role, Request{Verb: List, Resource: resource}) {
				namespaces.Insert(binding.namespace)
			}
		}
	}
	return sets.List(namespaces)
}

// Rules returns a caller's grants as RBAC rules for the served resources.
func (m *Model) Rules(caller tenancy.Caller, resources []metav1.APIResource) []authorizationv1.ResourceRule {
	var order []schema.GroupResource
	verbs := tenancy.Relation[schema.GroupResource, string]{}
	for _, resource := range resources {
		name := served.NameOf(resource)
		for _, verb := range []string{Get, List, Watch} {
			if resource.Namespaced || !slices.Contains(resource.Verbs, verb) {
				continue
			}
			view, filtered := m.ClusterView(caller, name, verb)
			if m.FollowsNodes(name.GroupResource()) && view.Empty() {
				view, _ = m.ClusterView(caller, Nodes.WithVersion("v1"), verb)
			}
			if !view.Empty() || (filtered && verb != Get && name.GroupResource() == Namespaces) {
				if verbs[name.GroupResource()] == nil {
					order = append(order, name.GroupResource())
				}
				verbs.Add(name.GroupResource(), verb)
			}
		}
	}
	rules := make([]authorizationv1.ResourceRule, len(order))
	for i, name := range order {
		rules[i] = authorizationv1.ResourceRule{
			Verbs: sets.List(verbs[name]), APIGroups: []string{name.Group}, Resources: []string{name.Resource},
		}
	}
	return rules
}

// IsReadVerb reports whether a verb is get, list or watch.
func IsReadVerb(verb string) bool {
	return verb == Get || verb == List || verb == Watch
}
