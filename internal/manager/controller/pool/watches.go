package pool

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/quota/pool"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
	"github.com/tenure-project/tenure/internal/manager/controller"
)

// poolIndex finds the claims of a pool.
const poolIndex = "pool"

// SetUp adds the controller to the manager.
func (r *Reconciler) SetUp(ctx context.Context, mgr manager.Manager) (err error) {
	r.quotas, err = controller.NewQuotaCopies(ctx, mgr, r.Env, v1beta2.PoolLabel)
	if err != nil {
		return err
	}
	toPool := reconciler.Enqueue(func(_ context.Context, object client.Object) []string { return poolOf(object) })
	return errors.Join(
		mgr.GetFieldIndexer().IndexField(ctx, &v1beta2.ResourcePoolClaim{}, poolIndex, poolOf),
		reconciler.Build(mgr).Named("pool").
			For(&v1beta2.ResourcePool{}).
			Watches(&v1beta2.ResourcePoolClaim{}, toPool).
			WatchesRawSource(r.quotas.Changes(toPool)).
			Watches(&corev1.Namespace{}, reconciler.Enqueue(r.poolsOf), reconciler.Updates(mayMove)).
			Complete(reconciler.Func(r.reconcile)),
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
func mayMove(old, updated *corev1.Namespace) bool {
	return !maps.Equal(old.Labels, updated.Labels) || !old.DeletionTimestamp.Equal(updated.DeletionTimestamp)
}

// poolsOf returns the pools that select the namespace, or have it on record.
func (r *Reconciler) poolsOf(ctx context.Context, object client.Object) (names []string) {
	var pools v1beta2.ResourcePoolList
	if err := r.Client.List(ctx, &pools, client.UnsafeDisableDeepCopy, client.DisableReadYourWritesConsistency); err != nil {
		logr.FromContextOrDiscard(ctx).Error(err, "Could not list the ResourcePools", "namespace", object.GetName())
	}
	namespace := object.(*corev1.Namespace)
	for i := range pools.Items {
		candidate := &pools.Items[i]
		if len(pool.Members(candidate, *namespace)) > 0 || slices.Contains(candidate.Status.Namespaces, namespace.Name) {
			names = append(names, candidate.Name)
		}
	}
	return names
}
