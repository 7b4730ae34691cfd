// Package tenantowner reports which Tenants each TenantOwner's subject owns.
package tenantowner

import (
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
	"github.com/tenure-project/tenure/internal/manager/controller"
)

// Reconciler reconciles TenantOwners.
type Reconciler struct {
	controller.Env
	Trigger *reconciler.Trigger
}

// SetUp adds the controller to the manager.
func (r *Reconciler) SetUp(_ context.Context, mgr manager.Manager) error {
	return reconciler.Build(mgr).For(&v1beta2.TenantOwner{}).WatchesRawSource(r.Trigger).Complete(r.WhenSynced(r.reconcile))
}

func (r *Reconciler) reconcile(ctx context.Context, key client.ObjectKey) error {
	owner := &v1beta2.TenantOwner{}
	if err := r.Client.Get(ctx, key, owner); err != nil {
		return client.IgnoreNotFound(err)
	}
	var tenants []string
	var current, bound bool
	r.Model.Read(func(m *model.Model) {
		known := m.TenantOwner(owner.Name)
		current = known != nil && equality.Semantic.DeepEqual(known.Spec, owner.Spec)
		tenants, bound = m.TenantsOwnedBy(owner.Spec.Subject), m.CanProvisionIfUser(owner.Spec.Subject)
	})
	if !current {
		// The model is a moment behind the cache, and will trigger a reconcile when it has caught up.
		return nil
	}

	var outcome error
	switch problems := tenancy.CheckTenantOwner(owner).Problems; {
	case len(problems) > 0:
		outcome = reconciler.Invalid(problems.ToAggregate())
	case owner.Status.ObservedGeneration == owner.Generation:
	case !r.Replicas.HaveSeen(ctx, owner):
		outcome = reconciler.ErrReplicasBehind
	case !bound:
		outcome = reconciler.PendingError("Waiting for the right to create namespaces")
	}
	return reconciler.Conclude(ctx, r.Client, owner, &owner.Status.ObservedStatus, outcome, func() { owner.Status.Tenants = tenants })
}
