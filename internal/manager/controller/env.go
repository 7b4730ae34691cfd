// Package controller holds what the manager's controllers, in its sub-packages, share.
package controller

import (
	"cmp"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/class"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/cache"
	"github.com/tenure-project/tenure/internal/kube/discovery"
	"github.com/tenure-project/tenure/internal/kube/events"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
	"github.com/tenure-project/tenure/internal/manager/ledger"
	"github.com/tenure-project/tenure/internal/manager/replicas"
)

// Env is what the controllers work with.
type Env struct {
	// Client reads from the cache, and sees its own writes there. Live has no cache.
	Client, Live client.Client
	Metadata     metadata.Interface
	Discovery    *discovery.Discovery
	Model        *cache.Model
	Replicas     *replicas.Set
	Reservations *ledger.Store
	Events       *events.Recorder
}

// WhenSynced holds a controller back while the model is incomplete or stale.
func (e Env) WhenSynced(reconcile reconciler.Func) reconciler.Func {
	return func(ctx context.Context, key client.ObjectKey) error {
		if err := e.Model.WaitForSync(ctx); err != nil {
			return err
		}
		return reconcile(ctx, key)
	}
}

// TenantOf returns the Tenant of a namespace, or nil.
func (e Env) TenantOf(namespace string) *tenancy.Tenant {
	return model.Ask(e.Model, func(m *model.Model) *tenancy.Tenant { return m.TenantOf(namespace) })
}

// Effective returns a stored Tenant with what its class adds. known is false while the class is missing or does not fit.
func (e Env) Effective(stored *v1beta2.Tenant) (_ *v1beta2.Tenant, known bool) {
	effective := model.Ask(e.Model, func(m *model.Model) class.Effective {
		if compiled := m.Tenant(stored.Name); compiled != nil && compiled.UID == stored.UID && compiled.Generation == stored.Generation {
			return compiled.Effective
		}
		return class.Of(stored, m.TenantClasses())
	})
	if effective.Class == nil {
		return stored, effective.Err == nil
	}
	whole := *stored
	whole.Spec = effective.Tenant.Spec
	return &whole, effective.Err == nil
}

// WatchContents returns watches of the objects in tenant namespaces, whose changes queue the Tenants that they matter to.
func (e Env) WatchContents(
	trigger *reconciler.Trigger, slim func(*metav1.ObjectMeta),
	matters func(tenant *tenancy.Tenant, resource schema.GroupResource, old, updated *metav1.ObjectMeta) bool,
) *discovery.Watches {
	return discovery.NewWatches(e.Metadata, e.Discovery, discovery.WatchHooks{
		Slim: slim, Loaded: trigger.Add,
		Changed: func(resource schema.GroupResource, old, updated *metav1.ObjectMeta) {
			if tenant := e.TenantOf(cmp.Or(old, updated).Namespace); tenant != nil && matters(tenant, resource, old, updated) {
				trigger.Add(tenant.Name)
			}
		},
	})
}

// ActiveMembers returns a Tenant, or nil, and those of its namespaces that are not terminating.
func (e Env) ActiveMembers(name string) (tenant *tenancy.Tenant, namespaces []string) {
	e.Model.Read(func(m *model.Model) {
		tenant = m.Tenant(name)
		if tenant != nil {
			namespaces = slices.DeleteFunc(m.Members(tenant), func(member string) bool { return m.Namespace(member).DeletionTimestamp != nil })
		}
	})
	return tenant, namespaces
}

// TurnOf returns whose turn an object takes in a fair queue: that of its Tenant, or else of its namespace. A cluster-scoped one,
// which only administrators write, has a turn of its own.
func (e Env) TurnOf(request reconcile.Request) string {
	if request.Namespace == "" {
		return "object " + request.Name
	}
	if tenant := e.TenantOf(request.Namespace); tenant != nil {
		return "Tenant " + tenant.Name
	}
	return "namespace " + request.Namespace
}
