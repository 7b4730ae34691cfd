// Package budgets keeps the shared budgets in force and reports on them. It decides nothing about
// a write: admission measures for itself, so a budget holds while there is no leader.
package budgets

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	registration "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
	"github.com/tenure-project/tenure/internal/kube/discovery"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
	"github.com/tenure-project/tenure/internal/manager/controller"
	"github.com/tenure-project/tenure/internal/manager/routing"
)

const (
	errNotRouted = reconciler.PendingError("Waiting for the API server to send the counted writes to the webhook")

	// burstDelay gathers a burst of writes into one reconcile. Each rewrite of a ResourceQuota competes with
	// the API server's own, and each recount lists the objects.
	burstDelay = 250 * time.Millisecond
)

// Controllers are the controllers of shared budgets, with what they have in common.
type Controllers struct {
	controller.Env
	// Trigger is told of every change of the Model. RoutesChanged is called when Routes may have changed.
	Trigger       *reconciler.Trigger
	RoutesChanged func()

	cache            client.Reader
	copies           *controller.QuotaCopies
	globals, customs reconciler.Trigger
	counting         reconciler.Running
	watches          *discovery.Watches
	watched          atomic.Pointer[[]budget.Target]
	departures       workqueue.TypedInterface[departure]
}

// SetUp adds the controllers to the manager.
func (c *Controllers) SetUp(ctx context.Context, mgr manager.Manager) error {
	c.cache, c.globals.Delay, c.customs.Delay = mgr.GetCache(), burstDelay, burstDelay
	return errors.Join(c.setUpWatches(mgr), c.setUpLabels(mgr), c.setUpGlobal(ctx, mgr), c.setUpCustom(mgr))
}

// compiled returns the registry's version of an object, once that has caught up with the cache.
func (c *Controllers) compiled(kind string, object client.Object) (*budget.Declared, error) {
	declared := model.Ask(c.Model, func(m *model.Model) *budget.Declared { return m.Budgets.Get(budget.RefOf(kind, object)) })
	if !declared.Declares(object) {
		return nil, reconciler.ErrReplicasBehind
	}
	return declared, nil
}

// Routes returns the resources whose writes must reach the webhook.
func (c *Controllers) Routes() []budget.Target {
	return model.Ask(c.Model, func(m *model.Model) []budget.Target {
		return m.Budgets.Routes(m.Budgets.All(), c.Discovery.Snapshot().Resources)
	})
}

// Routed returns a PendingError until every write that the budgets count reaches the webhook.
func (c *Controllers) Routed(ctx context.Context, budgets []*budget.Budget) error {
	targets := model.Ask(c.Model, func(m *model.Model) []budget.Target {
		return m.Budgets.Routes(budgets, c.Discovery.Snapshot().Resources)
	})
	if len(targets) == 0 {
		return nil
	}
	var published registration.ValidatingWebhookConfigurationList
	if err := c.cache.List(ctx, &published, client.HasLabels{v1beta2.CreatedByLabel}, client.UnsafeDisableDeepCopy); err != nil {
		return fmt.Errorf("listing the webhook configurations: %w", err)
	}
	// The budgets of one object have one scope.
	namespaces, err := c.namespacesIn(ctx, budgets[0].Scope)
	if err != nil {
		return err
	}
	routes := func(hooks registration.ValidatingWebhookConfiguration) bool {
		return routing.Routes(hooks.Webhooks, targets)
	}
	if slices.ContainsFunc(namespaces, c.wronglyLabelled) || !slices.ContainsFunc(published.Items, routes) {
		return errNotRouted
	}
	return nil
}

// inForce returns a PendingError until a new generation is enforced on every write.
func (c *Controllers) inForce(ctx context.Context, object client.Object, status *v1beta2.ObservedStatus, declared *budget.Declared) error {
	if reconciler.CheckReady(object.GetGeneration(), status.Conditions) == nil {
		return nil
	}
	if !c.Replicas.HaveSeen(ctx, object) {
		return reconciler.ErrReplicasBehind
	}
	return c.Routed(ctx, declared.Budgets)
}

// namespacesIn returns the cache's own metadata, sorted by name.
func (c *Controllers) namespacesIn(ctx context.Context, scope budget.Scope) (covered []*metav1.ObjectMeta, _ error) {
	var all corev1.NamespaceList
	if err := c.cache.List(ctx, &all, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing namespaces: %w", err)
	}
	for i := range all.Items {
		if namespace := &all.Items[i].ObjectMeta; scope.Covers(namespace) {
			covered = append(covered, namespace)
		}
	}
	slices.SortFunc(covered, func(a, b *metav1.ObjectMeta) int { return strings.Compare(a.Name, b.Name) })
	return covered, nil
}

// coveringOfKind queues the budgets of a kind that cover a namespace, before or after its change.
func (c *Controllers) coveringOfKind(kind string) handler.EventHandler {
	return reconciler.Enqueue(func(_ context.Context, object client.Object) (names []string) {
		c.Model.Read(func(m *model.Model) {
			for _, b := range m.Budgets.Covering(&object.(*corev1.Namespace).ObjectMeta) {
				if b.Ref.Kind == kind {
					names = append(names, b.Ref.Name)
				}
			}
		})
		return names
	})
}
