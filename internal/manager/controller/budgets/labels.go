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

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
)

// Everything is the key that stands for all namespaces. Any other key of the Trigger names one.
const Everything = "*"

func (c *Controllers) setUpLabels(mgr manager.Manager) error {
	return reconciler.Build(mgr).Named("budgets").WatchesRawSource(c.Trigger).
		WatchesRawSource(reconciler.AtStart(Everything)).
		Watches(&corev1.Namespace{}, &handler.EnqueueRequestForObject{}).
		Complete(c.WhenSynced(c.reconcileLabels))
}

// reconcileLabels keeps the routing label on exactly the namespaces that need it, and a watch on each counted resource.
func (c *Controllers) reconcileLabels(ctx context.Context, key client.ObjectKey) error {
	if key.Name != Everything {
		var namespace corev1.Namespace
		if err := c.cache.Get(ctx, key, &namespace, client.UnsafeDisableDeepCopy); err != nil {
			return client.IgnoreNotFound(err)
		}
		return c.ensureLabel(ctx, &namespace.ObjectMeta)
	}

	targets := budget.TargetsOf(c.allBudgets(), c.Discovery.Snapshot().Resources)
	c.watched.Store(&targets)
	c.watches.Need(Everything, budget.ResourcesOf(targets)...)

	namespaces, err := c.namespacesIn(ctx, budget.Scope{Everywhere: true})
	failures := []error{err}
	for _, namespace := range namespaces {
		failures = append(failures, c.ensureLabel(ctx, namespace))
	}
	return errors.Join(failures...)
}

func (c *Controllers) allBudgets() []*budget.Budget {
	return model.Ask(c.Model, func(m *model.Model) []*budget.Budget { return m.Budgets.All() })
}

func (c *Controllers) ensureLabel(ctx context.Context, namespace *metav1.ObjectMeta) error {
	if !c.wronglyLabelled(namespace) {
		return nil
	}
	object := &corev1.Namespace{ObjectMeta: *namespace.DeepCopy()}
	if err := reconciler.Patch(ctx, c.Client, object, func() {
		if labelled(namespace) {
			delete(object.Labels, v1beta2.BudgetedLabel)
		} else {
			metav1.SetMetaDataLabel(&object.ObjectMeta, v1beta2.BudgetedLabel, "true")
		}
	}); err != nil {
		return fmt.Errorf("labelling the namespace %s: %w", namespace.Name, err)
	}
	return nil
}

func labelled(namespace *metav1.ObjectMeta) bool {
	return namespace.Labels[v1beta2.BudgetedLabel] == "true"
}

func (c *Controllers) wronglyLabelled(namespace *metav1.ObjectMeta) bool {
	return namespace.DeletionTimestamp == nil && labelled(namespace) != model.Ask(c.Model, func(m *model.Model) bool {
		// The cache may have a namespace before the model has its Tenant.
		return m.Budgets.NeedsLabel(namespace, c.Discovery.Snapshot().Resources) || labelled(namespace) && len(m.Unknown(namespace)) > 0
	})
}
