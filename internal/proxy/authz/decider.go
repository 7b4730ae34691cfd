// Package authz decides whether a read is forwarded or filtered, and through which view. It joins
// the pure access model to what only the API server knows.
package authz

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/metadata"

	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/served"
	"github.com/tenure-project/tenure/internal/core/temporary"
	"github.com/tenure-project/tenure/internal/kube/cache"
	"github.com/tenure-project/tenure/internal/kube/discovery"
	"github.com/tenure-project/tenure/internal/proxy/authn"
	"github.com/tenure-project/tenure/internal/proxy/reply"
)

// Route says how a read is answered.
type Route int

// The routes. The zero value lends nothing.
const (
	// Forwarded reads are none of the proxy's business.
	Forwarded Route = iota
	// Permitted reads are forwarded too: they would be filtered, but the caller's own rights allow them.
	Permitted
	// Filtered reads are elevated, and answered through a view.
	Filtered
)

// Decision is the answer for one read.
type Decision struct {
	Route Route
	View  access.View
	// Resource is the read's, as discovery has it. It is set unless the read is Forwarded.
	Resource metav1.APIResource
	// Revision is no later than what the decision was made from.
	Revision access.Revision
}

// Decider makes decisions.
type Decider struct {
	Model     *cache.Model
	Timeline  *Timeline
	Reviewer  *Reviewer
	Discovery *discovery.Discovery
	Metadata  metadata.Interface

	Settings access.Settings
}

// ErrStale refuses what cannot be decided while the model is incomplete or stale.
var ErrStale = reply.Unavailable("the proxy's view of the cluster is still loading or has gone stale")

// Ignores reports whether all of a caller's requests are forwarded as they are.
func (d *Decider) Ignores(who *authn.Principal) bool {
	return d.Settings.Ignores(who.Caller())
}

// WorksInTenants reports whether a caller has, or may make, tenant namespaces.
func (d *Decider) WorksInTenants(who *authn.Principal) bool {
	return !d.Ignores(who) && model.Ask(d.Model, func(m *model.Model) bool { return m.WorksInTenants(who.Caller()) })
}

// IsMember reports whether any Tenant gives a caller anything.
func (d *Decider) IsMember(who *authn.Principal) bool {
	return model.Ask(d.Model, func(m *model.Model) bool { return m.IsMember(who.Caller()) })
}

// ShareOf names whose share of the proxy a caller's reads take.
func (d *Decider) ShareOf(who *authn.Principal) string {
	if tenant := model.Ask(d.Model, func(m *model.Model) string { return m.SoleTenantOf(who.Caller()) }); tenant != "" {
		return "the Tenant " + tenant
	}
	return "the caller " + who.Name
}

// RevisionOf returns the revision of the last change that may have altered a caller's view of a resource.
func (d *Decider) RevisionOf(who *authn.Principal, resource metav1.APIResource) access.Revision {
	return model.Ask(d.Model, func(m *model.Model) access.Revision { return m.RevisionOf(who.Caller(), resource.Namespaced) })
}

// Decide returns the route of a read.
func (d *Decider) Decide(ctx context.Context, who *authn.Principal, read Read) (Decision, error) {
	return d.decide(ctx, who, read, func() (bool, error) { return d.Reviewer.Allows(ctx, who, read.Action()) })
}

// DecideAgain is Decide for a watch that is filtered now, which the API server has therefore refused
// the caller. That is reviewed again only if it may have changed, since one grant can concern thousands of watches.
func (d *Decider) DecideAgain(ctx context.Context, who *authn.Principal, read Read) (Decision, error) {
	return d.decide(ctx, who, read, func() (bool, error) {
		if rbacDecides, err := d.Reviewer.RBACDecides(ctx); err != nil || (rbacDecides && d.PermittedSince(who, read) == 0) {
			return false, err
		}
		return d.Reviewer.Allows(ctx, who, read.Action())
	})
}

func (d *Decider) decide(ctx context.Context, who *authn.Principal, read Read, ownRightsSuffice func() (bool, error)) (Decision, error) {
	if read.InNamespace() || d.Ignores(who) {
		return Decision{}, nil
	}
	if !d.Model.Synced() {
		return Decision{}, ErrStale
	}
	concerns := func(m *model.Model) bool { return m.Concerns(who.Caller()) }
	if !temporary.Declares(read.Resource.GroupResource()) && !model.Ask(d.Model, concerns) {
		return Decision{}, nil
	}
	resource, found, err := d.Discovery.Lookup(ctx, served.ByVersionedResource(read.Resource))
	if err != nil {
		return Decision{}, reply.Internal("looking up a resource", err)
	}
	if !found {
		return Decision{}, nil
	}

	decision := Decision{Resource: resource, Revision: d.RevisionOf(who, resource)}
	var filtered bool
	d.Model.Read(func(m *model.Model) { decision.View, filtered = m.Filters(who.Caller(), resource, read.Verb) })
	if !filtered {
		return Decision{}, nil
	}
	switch permitted, err := ownRightsSuffice(); {
	case err != nil:
		return Decision{}, err
	case permitted:
		decision.Route, decision.View = Permitted, access.View{}
		return decision, nil
	}

	decision.Route = Filtered
	switch {
	case resource.Namespaced:
		decision.View, err = d.acrossNamespaces(ctx, who, read)
	case model.Ask(d.Model, func(m *model.Model) bool { return m.FollowsNodes(read.Resource.GroupResource()) }):
		decision.View, err = d.withVisibleNodes(ctx, who, read, decision.View)
	}
	return decision, err
}

func (d *Decider) acrossNamespaces(ctx context.Context, who *authn.Principal, read Read) (access.View, error) {
	rbacDecides, err := d.Reviewer.RBACDecides(ctx)
	if err != nil {
		return access.View{}, err
	}
	var namespaces []string
	d.Model.Read(func(m *model.Model) {
		namespaces = m.Candidates(who.Caller(), read.Resource.GroupResource())
		if rbacDecides {
			namespaces = m.AllowedIn(who.Caller(), read.rbacRequest(), namespaces)
		}
	})
	if !rbacDecides {
		namespaces, err = d.Reviewer.AllowedIn(ctx, who, read.Action(), namespaces)
	}
	d.Model.Read(func(m *model.Model) {
		namespaces = slices.DeleteFunc(namespaces, func(name string) bool { return m.Expired(who.Caller(), name, read.rbacRequest()) })
	})
	return access.NamespaceView(namespaces), err
}

// withVisibleNodes adds the objects that are named like a node that the caller can read in the same way.
func (d *Decider) withVisibleNodes(ctx context.Context, who *authn.Principal, read Read, view access.View) (access.View, error) {
	nodes := Read{Verb: read.Verb, Resource: access.Nodes.WithVersion("v1"), Name: read.Name}
	decision, err := d.Decide(ctx, who, nodes)
	if err != nil || (decision.Route != Permitted && decision.View.Empty()) {
		return view, err
	}
	list, err := d.Metadata.Resource(nodes.Resource).List(ctx, metav1.ListOptions{LabelSelector: decision.View.Selector()})
	if err != nil {
		return view, reply.Internal("listing nodes", err)
	}
	var names []string
	for i := range list.Items {
		if node := &list.Items[i].ObjectMeta; decision.Route == Permitted || decision.View.Shows(node) {
			names = append(names, node.Name)
		}
	}
	return view.With(names, "the nodes that the caller sees"), nil
}

// Shows reports whether the cluster-scoped object that a read names exists and is in a view.
func (d *Decider) Shows(ctx context.Context, view access.View, read Read) (bool, error) {
	if view.Empty() {
		return false, nil
	}
	object, err := d.Metadata.Resource(read.Resource).Get(ctx, read.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return false, nil
	case err != nil:
		return false, reply.Internal("reading an object's metadata", err)
	}
	return view.Shows(&object.ObjectMeta), nil
}

// PermittedSince returns the resource version since which RBAC has allowed a read cluster-wide, or 0.
func (d *Decider) PermittedSince(who *authn.Principal, read Read) uint64 {
	return model.Ask(d.Model, func(m *model.Model) uint64 { return m.AllowedSince(who.Caller(), read.rbacRequest()) })
}
