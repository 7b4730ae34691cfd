package budgets

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
)

// SweepKey asks for a pass over everything. Any other item of the sweep's queue names one namespace.
const SweepKey = "*"

func (c *Controllers) setUpSweep(mgr manager.Manager) error {
	return reconciler.Build(mgr).Named("budgets").WatchesRawSource(c.Sweep).
		WatchesRawSource(reconciler.AtStart(SweepKey)).
		Watches(&corev1.Namespace{}, &handler.EnqueueRequestForObject{}).
		Complete(reconcile.Func(c.sweep))
}

// sweep keeps the label on exactly the namespaces that need it, and a watch on each metered resource.
func (c *Controllers) sweep(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	if err := c.Model.WaitForSync(ctx); err != nil {
		return reconcile.Result{}, err
	}
	if req.Name != SweepKey {
		var namespace corev1.Namespace
		if err := c.cache.Get(ctx, req.NamespacedName, &namespace, client.UnsafeDisableDeepCopy); err != nil {
			return reconcile.Result{}, client.IgnoreNotFound(err)
		}
		return reconciler.Result(c.keepMark(ctx, &namespace.ObjectMeta))
	}

	targets := budget.TargetsOf(model.Ask(c.Model, func(m *model.Model) []*budget.Budget { return m.Budgets.All() }), c.Discovery.Snapshot().Resources)
	c.watched.Store(&targets)
	c.watches.Need(SweepKey, budget.ResourcesOf(targets)...)

	namespaces, err := c.namespacesIn(ctx, budget.Scope{Everywhere: true})
	failures := []error{err}
	for _, namespace := range namespaces {
		failures = append(failures, c.keepMark(ctx, namespace))
	}
	return reconciler.Result(errors.Join(failures...))
}

func (c *Controllers) keepMark(ctx context.Context, namespace *metav1.ObjectMeta) error {
	if !c.wronglyMarked(namespace) {
		return nil
	}
	object := &corev1.Namespace{ObjectMeta: *namespace.DeepCopy()}
	if err := reconciler.Patch(ctx, c.Client, object, func() {
		if marked(namespace) {
			delete(object.Labels, v1beta2.BudgetedLabel)
		} else {
			metav1.SetMetaDataLabel(&object.ObjectMeta, v1beta2.BudgetedLabel, "true")
		}
	}); err != nil {
		return fmt.Errorf("labelling the namespace %s: %w", namespace.Name, err)
	}
	return nil
}

func marked(namespace *metav1.ObjectMeta) bool {
	return namespace.Labels[v1beta2.BudgetedLabel] == "true"
}

func (c *Controllers) wronglyMarked(namespace *metav1.ObjectMeta) bool {
	return namespace.DeletionTimestamp == nil && marked(namespace) != model.Ask(c.Model, func(m *model.Model) bool {
		// The cache may have a namespace before the model has its Tenant.
		return m.Budgets.NeedsLabel(namespace, c.Discovery.Snapshot().Resources) || marked(namespace) && len(m.Unknown(namespace)) > 0
	})
}
