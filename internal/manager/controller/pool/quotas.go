package pool

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tenure-project/tenure/internal/kube/reconciler"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/core/quota/pool"
)

// syncQuotas gives each member its ResourceQuota, and takes it from every other namespace.
func (r *Reconciler) syncQuotas(ctx context.Context, plan *pool.Plan, stored map[string]*corev1.ResourceQuota) (failed failures) {
	for _, namespace := range plan.Members {
		if err := (reconciler.Keeper{Writer: r.quotas, Live: r.Live}).KeepQuota(ctx, plan.Quota(namespace), stored[namespace]); err != nil {
			failed = append(failed, failure{namespace, fmt.Errorf("writing the ResourceQuota: %w", err)})
		}
	}
	for _, namespace := range slices.Sorted(maps.Keys(stored)) {
		if _, member := slices.BinarySearch(plan.Members, namespace); member || stored[namespace].DeletionTimestamp != nil {
			continue
		}
		if err := client.IgnoreNotFound(r.quotas.Delete(ctx, stored[namespace].DeepCopy())); err != nil {
			failed = append(failed, failure{namespace, fmt.Errorf("deleting the ResourceQuota: %w", err)})
		}
	}
	return failed
}
