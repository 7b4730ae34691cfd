package pool

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/desired"
	"github.com/tenure-project/tenure/internal/pool"
)

// syncQuotas gives each member its ResourceQuota, and takes it from every other namespace.
func (r *Reconciler) syncQuotas(ctx context.Context, plan *pool.Plan, stored map[string]*corev1.ResourceQuota) (failed failures) {
	for _, namespace := range plan.Members {
		if err := r.keepQuota(ctx, plan.Quota(namespace), stored[namespace]); err != nil {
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

// keepQuota creates, adopts or repairs a quota. It writes only on a difference.
func (r *Reconciler) keepQuota(ctx context.Context, wanted, stored *corev1.ResourceQuota) error {
	if stored == nil {
		if err := r.quotas.Create(ctx, wanted.DeepCopy()); !apierrors.IsAlreadyExists(err) {
			return err
		}
		// One of that name exists without the label.
		stored = &corev1.ResourceQuota{}
		if err := r.Live.Get(ctx, client.ObjectKeyFromObject(wanted), stored); err != nil {
			return err
		}
	}
	repaired, complete := desired.ResourceQuota.Repair(stored, wanted)
	if !equality.Semantic.DeepEqual(repaired, stored) {
		if err := r.quotas.Update(ctx, repaired); err != nil {
			return err
		}
	}
	if complete {
		return nil
	}
	// Scopes cannot be edited. The old quota stays if the API server would not take the new one.
	if err := r.quotas.Create(ctx, wanted.DeepCopy(), client.DryRunAll, client.DisableReadYourWritesConsistency); apierrors.IsInvalid(err) {
		return err
	}
	if err := r.quotas.Delete(ctx, repaired); err != nil {
		return err
	}
	return r.quotas.Create(ctx, wanted)
}
