// Package tenantclass reports whether each TenantClass is valid and in force.
package tenantclass

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	tenure "github.com/tenure-project/tenure/api/tenure/v1alpha1"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
	"github.com/tenure-project/tenure/internal/manager/controller"
)

// Reconciler reconciles TenantClasses.
type Reconciler struct {
	controller.Env

	Trigger *reconciler.Trigger
}

// SetUp adds the controller to the manager.
func (r *Reconciler) SetUp(_ context.Context, mgr manager.Manager) error {
	return reconciler.Build(mgr).For(&tenure.TenantClass{}).WatchesRawSource(r.Trigger).Complete(r.WhenSynced(r.reconcile))
}

func (r *Reconciler) reconcile(ctx context.Context, key client.ObjectKey) error {
	class := &tenure.TenantClass{}
	if err := r.Client.Get(ctx, key, class); err != nil {
		return client.IgnoreNotFound(err)
	}
	served := r.Discovery.Snapshot().All()
	var in model.Environment
	var current bool
	r.Model.Read(func(m *model.Model) {
		known := m.Class(class.Name)
		in, current = m.Environment(served), known != nil && known.UID == class.UID && known.Generation == class.Generation
	})
	if !current {
		// The model is a moment behind the cache, and will trigger a reconcile when it has caught up.
		return nil
	}
	outcome := reconciler.Invalid(model.KindOf(class).Check(class, in).Problems.ToAggregate())
	if outcome == nil && class.Status.ObservedGeneration != class.Generation && !r.Replicas.HaveSeen(ctx, class) {
		outcome = reconciler.ErrReplicasBehind
	}
	return reconciler.Conclude(ctx, r.Client, class, &class.Status, outcome, nil)
}
