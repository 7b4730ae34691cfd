// Package replication keeps the objects of TenantResources and GlobalTenantResources. A request
// without a namespace names a global one.
//
// A reconcile reads the objects, lists in the status what it is about to write, and only then writes.
// So the inventory knows every object, wherever the manager is stopped.
package replication

import (
	"context"
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/replication"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/cache"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
	"github.com/tenure-project/tenure/internal/manager/controller"
)

const byTenant = "replication.tenant"

// Reconciler reconciles both kinds.
type Reconciler struct {
	controller.Env
	// Config is the manager's own connection, from which the impersonating ones derive.
	Config *rest.Config

	// ClassMembers gets the Tenants whose class has changed.
	ClassMembers *reconciler.Trigger

	ConfigurationName string
	// Account is the manager's own.
	Account v1beta2.AccountReference

	cached   client.Reader
	sources  *sources
	memories memories
	running  reconciler.Running
}

// SetUp adds the controller to the manager.
func (r *Reconciler) SetUp(ctx context.Context, mgr manager.Manager) error {
	r.cached, r.sources = mgr.GetCache(), newSources(r.Metadata, r.Discovery)
	if err := errors.Join(
		mgr.Add(r.sources.watches),
		reconciler.Build(mgr).Named("replication-classes").WatchesRawSource(r.ClassMembers).Complete(reconciler.Func(r.followClass)),
		cache.IndexInventories(ctx, mgr.GetFieldIndexer()),
		mgr.GetFieldIndexer().IndexField(ctx, &corev1.Namespace{}, byTenant, func(namespace client.Object) []string {
			return []string{referenceOf(namespace).Name}
		}),
	); err != nil {
		return err
	}

	each := handler.EnqueueRequestsFromMapFunc
	build := reconciler.BuildFair(mgr, r.turnOf).Named("replication").
		WatchesRawSource(&r.sources.trigger).
		Watches(&corev1.Namespace{}, each(r.forNamespace)).
		Watches(&v1beta2.Tenant{}, each(r.forTenant), reconciler.Updates(tenantChanged)).
		Watches(&v1beta2.CapsuleConfiguration{}, each(r.forAll), reconciler.Updates(func(old, updated *v1beta2.CapsuleConfiguration) bool {
			return !equality.Semantic.DeepEqual(old.Spec.Impersonation, updated.Spec.Impersonation)
		}))
	for _, kind := range []client.Object{&v1beta2.TenantResource{}, &v1beta2.GlobalTenantResource{}} {
		build.Watches(kind, r.running.Interrupter())
		build.Watches(kind, &handler.EnqueueRequestForObject{}, reconciler.Updates(func(old, updated client.Object) bool {
			return old.GetUID() != updated.GetUID() || old.GetGeneration() != updated.GetGeneration() ||
				!maps.Equal(old.GetAnnotations(), updated.GetAnnotations())
		})).Watches(kind, each(r.forDependency), reconciler.Updates(func(old, updated client.Object) bool {
			return old.GetGeneration() != updated.GetGeneration() || replication.Of(old).IsReady() != replication.Of(updated).IsReady()
		}))
	}
	return build.Complete(reconciler.Func(r.reconcile))
}

// turnOf lets a deletion pass its Tenant's other replications, one of which may take long.
func (r *Reconciler) turnOf(request reconcile.Request) string {
	object := emptyObject(request.NamespacedName)
	// An object that is not in the cache is gone.
	err := r.cached.Get(context.Background(), request.NamespacedName, object, client.UnsafeDisableDeepCopy)
	if err != nil || object.GetDeletionTimestamp() != nil {
		return r.TurnOf(request) + " deleting"
	}
	return r.TurnOf(request)
}

func tenantChanged(old, updated *v1beta2.Tenant) bool {
	return old.Generation != updated.Generation || !maps.Equal(old.Labels, updated.Labels) ||
		!maps.Equal(tenancy.WithoutCounts(old.Annotations), tenancy.WithoutCounts(updated.Annotations)) ||
		!slices.Equal(old.Status.Namespaces, updated.Status.Namespaces) ||
		!equality.Semantic.DeepEqual(old.Status.Owners, updated.Status.Owners)
}

func referenceOf(namespace client.Object) tenancy.Reference {
	return tenancy.ReferenceOf(&metav1.ObjectMeta{
		Name: namespace.GetName(), Labels: namespace.GetLabels(), Annotations: namespace.GetAnnotations(),
		OwnerReferences: namespace.GetOwnerReferences(),
	})
}

func (r *Reconciler) forAll(ctx context.Context, _ client.Object) []reconcile.Request {
	return append(r.requests(ctx, &v1beta2.GlobalTenantResourceList{}, "", always),
		r.requests(ctx, &v1beta2.TenantResourceList{}, "", always)...)
}

func (r *Reconciler) forDependency(ctx context.Context, dependency client.Object) []reconcile.Request {
	var peers client.ObjectList = &v1beta2.TenantResourceList{}
	if dependency.GetNamespace() == "" {
		peers = &v1beta2.GlobalTenantResourceList{}
	}
	return r.requests(ctx, peers, dependency.GetNamespace(), func(peer replication.Replication) bool {
		return slices.Contains(peer.Spec.DependsOn, v1beta2.LocalReference{Name: dependency.GetName()})
	})
}

func (r *Reconciler) forNamespace(ctx context.Context, namespace client.Object) []reconcile.Request {
	tenant, err := r.tenantOf(ctx, namespace)
	waits := tenant == nil && namespace.GetLabels()[v1beta2.TenantLabel] != ""
	// Outside the scope Namespace, an item may be waiting for any namespace. One that waits for its Tenant may be anyone's.
	requests := append(r.requests(ctx, &v1beta2.TenantResourceList{}, namespace.GetName(), always),
		r.requests(ctx, &v1beta2.GlobalTenantResourceList{}, "", func(global replication.Replication) bool {
			return global.Scope != v1beta2.ReplicationScopeNamespace || waits
		})...)
	if err == nil && tenant != nil {
		requests = append(requests, r.forTenant(ctx, tenant)...)
	}
	return requests
}

func (r *Reconciler) forTenant(ctx context.Context, tenant client.Object) []reconcile.Request {
	requests := r.requests(ctx, &v1beta2.GlobalTenantResourceList{}, "", func(global replication.Replication) bool {
		selected, err := global.Selects(tenant)
		return selected && err == nil
	})
	// A cache that has synced does not fail.
	namespaces, _ := r.members(ctx, tenant)
	for _, namespace := range namespaces {
		requests = append(requests, r.requests(ctx, &v1beta2.TenantResourceList{}, namespace.Name, always)...)
	}
	return requests
}

// followClass queues the replications of a Tenant whose own object is as it was.
func (r *Reconciler) followClass(ctx context.Context, key client.ObjectKey) error {
	tenant := &v1beta2.Tenant{}
	if err := r.Client.Get(ctx, key, tenant, client.UnsafeDisableDeepCopy); err != nil {
		return client.IgnoreNotFound(err)
	}
	for _, request := range r.forTenant(ctx, tenant) {
		r.sources.trigger.AddKey(request.NamespacedName)
	}
	return nil
}

func always(replication.Replication) bool { return true }

func (r *Reconciler) requests(
	ctx context.Context, list client.ObjectList, namespace string, concerned func(replication.Replication) bool,
) (requests []reconcile.Request) {
	// A cache that has synced does not fail.
	found, _ := cache.Replications(ctx, r.Client, list, client.InNamespace(namespace))
	for _, candidate := range found {
		if concerned(candidate) {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKey{Namespace: candidate.Namespace, Name: candidate.Name}})
		}
	}
	return requests
}
