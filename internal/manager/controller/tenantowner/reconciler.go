// Package tenantowner reports which Tenants each TenantOwner's subject owns.
package tenantowner

import (
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/cache"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
	"github.com/tenure-project/tenure/internal/manager/replicas"
)

// Reconciler reconciles TenantOwners.
type Reconciler struct {
	Client   client.Client
	Model    *cache.Model
	Trigger  *reconciler.Trigger
	Replicas *replicas.Set
}

// SetUp adds the controller to the manager.
func (r *Reconciler) SetUp(mgr manager.Manager) error {
	return reconciler.Build(mgr).For(&v1beta2.TenantOwner{}).WatchesRawSource(r.Trigger).Complete(r)
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	if err := r.Model.WaitForSync(ctx); err != nil {
		return reconcile.Result{}, err
	}
	owner := &v1beta2.TenantOwner{}
	if err := r.Client.Get(ctx, req.NamespacedName, owner); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	var tenants []string
	var current, bound bool
	r.Model.Read(func(m *model.Model) {
		known := m.TenantOwner(owner.Name)
		current = known != nil && equality.Semantic.DeepEqual(known.Spec, owner.Spec)
		tenants, bound = m.TenantsOwnedBy(owner.Spec.Subject), m.CanProvisionIfUser(owner.Spec.Subject)
	})
	if !current {
		// The model is a moment behind the cache, and will trigger a pass when it has caught up.
		return reconcile.Result{}, nil
	}

	var outcome error
	switch problems := tenancy.CheckTenantOwner(owner).Problems; {
	case len(problems) > 0:
		outcome = problems.ToAggregate()
	case owner.Status.ObservedGeneration == owner.Generation:
	case !r.Replicas.HaveSeen(ctx, owner):
		outcome = reconciler.ErrReplicasBehind
	case !bound:
		outcome = reconciler.PendingError("Waiting for the right to create namespaces")
	}
	err := reconciler.PatchStatus(ctx, r.Client, owner, func() {
		owner.Status.Tenants = tenants
		reconciler.Report(&owner.Status.ObservedStatus, owner.Generation, outcome)
	})
	if err == nil && reconciler.IsPending(outcome) {
		err = outcome
	}
	return reconciler.Result(err)
}
