package pool

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/quota/pool"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
)

// poolIndex finds the claims and the ResourceQuotas of a pool.
const poolIndex = "pool"

// SetUp adds the controller to the manager.
func (r *Reconciler) SetUp(ctx context.Context, mgr manager.Manager) error {
	labelled, err := labels.Parse(v1beta2.PoolLabel)
	if err != nil {
		return err
	}
	quotas, err := cluster.New(mgr.GetConfig(), func(options *cluster.Options) {
		options.Scheme, options.HTTPClient, options.Logger = mgr.GetScheme(), mgr.GetHTTPClient(), mgr.GetLogger()
		options.Cache = cache.Options{Mapper: mgr.GetRESTMapper(), DefaultLabelSelector: labelled, DefaultTransform: cache.TransformStripManagedFields()}
		options.Client.Cache = &client.CacheOptions{EnableReadYourWritesConsistency: new(true)}
	})
	if err != nil {
		return fmt.Errorf("caching the ResourceQuotas of pools: %w", err)
	}
	r.quotas = quotas.GetClient()

	toPool := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) (requests []reconcile.Request) {
		for _, name := range poolOf(object) {
			requests = append(requests, reconciler.Request(name))
		}
		return requests
	})
	return errors.Join(
		mgr.Add(quotas),
		quotas.GetFieldIndexer().IndexField(ctx, &corev1.ResourceQuota{}, poolIndex, poolOf),
		mgr.GetFieldIndexer().IndexField(ctx, &v1beta2.ResourcePoolClaim{}, poolIndex, poolOf),
		reconciler.Build(mgr).Named("pool").
			For(&v1beta2.ResourcePool{}).
			Watches(&v1beta2.ResourcePoolClaim{}, toPool).
			WatchesRawSource(source.Kind[client.Object](quotas.GetCache(), &corev1.ResourceQuota{}, toPool)).
			Watches(&corev1.Namespace{}, handler.EnqueueRequestsFromMapFunc(r.poolsOf), builder.WithPredicates(predicate.Funcs{UpdateFunc: mayMove})).
			Complete(r),
	)
}

// poolOf goes by a quota's name, which unlike its label cannot be edited.
func poolOf(object client.Object) []string {
	if claim, isClaim := object.(*v1beta2.ResourcePoolClaim); isClaim {
		return []string{claim.Spec.Pool}
	}
	if name, generated := strings.CutPrefix(object.GetName(), pool.QuotaPrefix); generated {
		return []string{name}
	}
	return nil
}

// mayMove reports whether an update can change which pools a namespace is a member of.
func mayMove(update event.UpdateEvent) bool {
	old, updated := update.ObjectOld, update.ObjectNew
	return !maps.Equal(old.GetLabels(), updated.GetLabels()) || !old.GetDeletionTimestamp().Equal(updated.GetDeletionTimestamp())
}

// poolsOf returns the pools that select the namespace, or have it on record.
func (r *Reconciler) poolsOf(ctx context.Context, object client.Object) (requests []reconcile.Request) {
	var pools v1beta2.ResourcePoolList
	if err := r.Client.List(ctx, &pools, client.UnsafeDisableDeepCopy, client.DisableReadYourWritesConsistency); err != nil {
		logr.FromContextOrDiscard(ctx).Error(err, "Could not list the ResourcePools", "namespace", object.GetName())
	}
	namespace := object.(*corev1.Namespace)
	for i := range pools.Items {
		if candidate := &pools.Items[i]; len(pool.Members(candidate, *namespace)) > 0 || slices.Contains(candidate.Status.Namespaces, namespace.Name) {
			requests = append(requests, reconciler.Request(candidate.Name))
		}
	}
	return requests
}
