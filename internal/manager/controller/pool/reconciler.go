// Package pool carries out the allocator's plan for each ResourcePool: first the record in the pool's
// status, then the ResourceQuotas, then the claims.
package pool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/quota/pool"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
	"github.com/tenure-project/tenure/internal/manager/controller"
)

const errCacheBehind = reconciler.PendingError("Waiting for the cache to catch up")

// Reconciler reconciles a ResourcePool together with the claims that name it, whether or not it exists.
type Reconciler struct {
	controller.Env

	quotas *controller.QuotaCopies
}

func (r *Reconciler) reconcile(ctx context.Context, key client.ObjectKey) error {
	state, err := r.read(ctx, key.Name)
	if err != nil {
		return err
	}
	plan, invalid := pool.Allocate(state)
	switch {
	case invalid != nil:
		return reconciler.Conclude(ctx, r.Client, state.Pool, &state.Pool.Status.ObservedStatus, reconciler.Invalid(invalid), nil)
	case state.Pool == nil:
		return r.syncClaims(ctx, plan, nil)
	}
	return r.carryOut(ctx, state, plan)
}

func (r *Reconciler) read(ctx context.Context, name string) (pool.State, error) {
	var (
		object     v1beta2.ResourcePool
		claims     v1beta2.ResourcePoolClaimList
		namespaces corev1.NamespaceList
	)
	if err := r.Client.List(ctx, &claims, client.MatchingFields{poolIndex: name}); err != nil {
		return pool.State{}, fmt.Errorf("listing the claims: %w", err)
	}
	state := pool.State{Claims: claims.Items}
	if err := r.Client.Get(ctx, client.ObjectKey{Name: name}, &object); apierrors.IsNotFound(err) {
		return state, r.confirmAbsence(ctx, name, claims.Items)
	} else if err != nil {
		return state, fmt.Errorf("reading the pool: %w", err)
	}
	if err := r.Client.List(ctx, &namespaces, client.UnsafeDisableDeepCopy, client.DisableReadYourWritesConsistency); err != nil {
		return state, fmt.Errorf("listing namespaces: %w", err)
	}
	quotas, err := r.quotas.Stored(ctx, pool.QuotaPrefix+name)
	return pool.State{Pool: &object, Claims: claims.Items, Namespaces: namespaces.Items, Quotas: quotas}, err
}

func (r *Reconciler) carryOut(ctx context.Context, state pool.State, plan *pool.Plan) error {
	object := state.Pool
	if err := r.confirmRevocations(ctx, object, plan.Revoked()); err != nil {
		return err
	}
	// The plan goes on reading the pool, so the writes change a copy.
	saved := object.DeepCopy()
	if len(plan.Members) > 0 {
		if err := reconciler.Patch(ctx, r.Client, saved, func() { controllerutil.AddFinalizer(saved, v1beta2.Finalizer) }); err != nil {
			return err
		}
	}
	if err := reconciler.PatchStatus(ctx, r.Client, saved, func() { saved.Status = plan.Record() }); err != nil {
		return err
	}

	wanted := map[string]*corev1.ResourceQuota{}
	for _, namespace := range plan.Members {
		wanted[namespace] = plan.Quota(namespace)
	}
	quotaFailures := r.quotas.Sync(ctx, wanted, state.Quotas)
	outcome := errors.Join(quotaFailures.Err(), r.syncClaims(ctx, plan, quotaFailures))
	if err := reconciler.Conclude(ctx, r.Client, saved, &saved.Status.ObservedStatus, outcome, nil); err != nil || len(plan.Members) > 0 {
		return err
	}
	return client.IgnoreNotFound(reconciler.Patch(ctx, r.Client, saved, func() { controllerutil.RemoveFinalizer(saved, v1beta2.Finalizer) }))
}

// confirmAbsence keeps a cache that lags from detaching claims.
func (r *Reconciler) confirmAbsence(ctx context.Context, name string, claims []v1beta2.ResourcePoolClaim) error {
	if name == "" || !slices.ContainsFunc(claims, func(claim v1beta2.ResourcePoolClaim) bool { return claim.Status.Pool.Name == name }) {
		return nil
	}
	return client.IgnoreNotFound(cmp.Or[error](r.Live.Get(ctx, client.ObjectKey{Name: name}, &v1beta2.ResourcePool{}), errCacheBehind))
}

// confirmRevocations asks the API server before a share is taken away. A new leader's cache of claims
// or namespaces may be older than the record.
func (r *Reconciler) confirmRevocations(ctx context.Context, object *v1beta2.ResourcePool, revoked []v1beta2.PoolShare) error {
	for _, share := range revoked {
		claim, namespace := &v1beta2.ResourcePoolClaim{}, &corev1.Namespace{}
		err := r.Live.Get(ctx, client.ObjectKey{Namespace: share.Namespace, Name: share.Name}, claim)
		if err == nil {
			err = r.Live.Get(ctx, client.ObjectKey{Name: share.Namespace}, namespace)
		}
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("reading the claim %s/%s: %w", share.Namespace, share.Name, err)
		}
		if err == nil && pool.ShareIsCurrent(object, share, claim, namespace) {
			return errCacheBehind
		}
	}
	return nil
}
