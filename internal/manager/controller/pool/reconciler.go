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
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/quota/pool"
	"github.com/tenure-project/tenure/internal/kube/events"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
)

const errCacheBehind = reconciler.PendingError("Waiting for the cache to catch up")

// Reconciler reconciles a ResourcePool together with the claims that name it, whether or not it exists.
type Reconciler struct {
	Client client.Client
	Live   client.Reader
	Events *events.Recorder

	// quotas caches the ResourceQuotas of pools, which the manager's own cache leaves out.
	quotas client.Client
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	state, err := r.read(ctx, req.Name)
	if err != nil {
		return reconciler.Result(err)
	}
	plan, invalid := pool.Allocate(state)
	switch {
	case invalid != nil:
		return reconciler.Result(r.report(ctx, state.Pool, invalid))
	case state.Pool == nil:
		return reconciler.Result(r.syncClaims(ctx, plan, nil).err())
	}
	return reconciler.Result(r.carryOut(ctx, state, plan))
}

func (r *Reconciler) read(ctx context.Context, name string) (pool.State, error) {
	var (
		object     v1beta2.ResourcePool
		claims     v1beta2.ResourcePoolClaimList
		namespaces corev1.NamespaceList
		quotas     corev1.ResourceQuotaList
	)
	ofPool := client.MatchingFields{poolIndex: name}
	if err := r.Client.List(ctx, &claims, ofPool); err != nil {
		return pool.State{}, fmt.Errorf("listing the claims: %w", err)
	}
	state := pool.State{Claims: claims.Items, Quotas: map[string]*corev1.ResourceQuota{}}
	if err := r.Client.Get(ctx, client.ObjectKey{Name: name}, &object); apierrors.IsNotFound(err) {
		return state, r.confirmAbsence(ctx, name, claims.Items)
	} else if err != nil {
		return state, fmt.Errorf("reading the pool: %w", err)
	}
	if err := r.Client.List(ctx, &namespaces, client.UnsafeDisableDeepCopy, client.DisableReadYourWritesConsistency); err != nil {
		return state, fmt.Errorf("listing namespaces: %w", err)
	}
	if err := r.quotas.List(ctx, &quotas, ofPool, client.UnsafeDisableDeepCopy); err != nil {
		return state, fmt.Errorf("listing the ResourceQuotas: %w", err)
	}
	state.Pool, state.Namespaces = &object, namespaces.Items
	for i := range quotas.Items {
		state.Quotas[quotas.Items[i].Namespace] = &quotas.Items[i]
	}
	return state, nil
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

	quotaFailures := r.syncQuotas(ctx, plan, state.Quotas)
	err := slices.Concat(quotaFailures, r.syncClaims(ctx, plan, quotaFailures)).err()
	if reconciler.LostRace(err) {
		return err
	}
	if err := cmp.Or(r.report(ctx, saved, err), err); err != nil || len(plan.Members) > 0 {
		return err
	}
	return client.IgnoreNotFound(reconciler.Patch(ctx, r.Client, saved, func() { controllerutil.RemoveFinalizer(saved, v1beta2.Finalizer) }))
}

func (r *Reconciler) report(ctx context.Context, object *v1beta2.ResourcePool, outcome error) error {
	return reconciler.PatchStatus(ctx, r.Client, object, func() { reconciler.Report(&object.Status.ObservedStatus, object.Generation, outcome) })
}

// confirmAbsence keeps a cache that lags from detaching claims.
func (r *Reconciler) confirmAbsence(ctx context.Context, name string, claims []v1beta2.ResourcePoolClaim) error {
	if !slices.ContainsFunc(claims, func(claim v1beta2.ResourcePoolClaim) bool { return name != "" && claim.Status.Pool.Name == name }) {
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

// failure is a write that failed in one namespace, which holds back no other.
type failure struct {
	namespace string
	cause     error
}

type failures []failure

func (f failures) in(namespace string) error {
	if i := slices.IndexFunc(f, func(one failure) bool { return one.namespace == namespace }); i >= 0 {
		return f[i].cause
	}
	return nil
}

// err names the namespaces that failed. Lost races count only if nothing else went wrong.
func (f failures) err() error {
	var race error
	var faults []error
	for _, one := range f {
		if reconciler.LostRace(one.cause) {
			race = one.cause
		} else {
			faults = append(faults, fmt.Errorf("namespace %s: %w", one.namespace, one.cause))
		}
	}
	return cmp.Or(errors.Join(faults...), race)
}
