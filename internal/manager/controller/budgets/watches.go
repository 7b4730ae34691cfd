package budgets

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
	"github.com/tenure-project/tenure/internal/kube/discovery"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
)

const releaseWorkers = 4

// departure is a deleted object that may still have a reservation.
type departure struct {
	budget    *budget.Budget
	namespace *metav1.ObjectMeta
	uid       types.UID
}

// setUpWatches follows the counted objects. A webhook could see their deletions too, but would then stand in their way.
func (c *Controllers) setUpWatches(mgr manager.Manager) error {
	c.departures = reconciler.NewFairQueue("", func(gone departure) string {
		return c.TurnOf(reconcile.Request{NamespacedName: gone.budget.Ref.NamespacedName})
	})
	c.watches = discovery.NewWatches(c.Metadata, c.Discovery, discovery.WatchHooks{
		Slim:          func(object *metav1.ObjectMeta) { object.Labels, object.Annotations = nil, nil },
		Changed:       c.notice,
		Loaded:        func(...string) { go c.recountAll() },
		ClusterScoped: true,
	})
	return errors.Join(mgr.Add(c.watches), mgr.Add(manager.RunnableFunc(c.run)))
}

func (c *Controllers) notice(resource schema.GroupResource, old, updated *metav1.ObjectMeta) {
	// reconcileLabels stores the targets before it asks for a watch. For each resource, a custom quota's comes first.
	targets := *c.watched.Load()
	i := slices.IndexFunc(targets, func(target budget.Target) bool { return target.Resource() == resource })
	// A relist shows a deletion and a creation under one name as an update.
	gone := old != nil && (updated == nil || updated.UID != old.UID)
	if i < 0 || !gone && targets[i].Form != budget.Unstructured {
		return
	}
	c.Model.Read(func(m *model.Model) {
		namespace := m.Namespace(cmp.Or(old, updated).Namespace)
		for _, b := range m.Budgets.Covering(namespace) {
			form, reads := b.Evaluator.Reads(resource, schema.GroupKind{Group: resource.Group, Kind: targets[i].Kind})
			if reads && form == budget.Unstructured {
				c.customs.AddKey(b.Ref.NamespacedName)
			}
			if reads && gone {
				c.departures.Add(departure{b, namespace, old.UID})
			}
		}
	})
}

func (c *Controllers) recountAll() {
	for _, b := range c.allBudgets() {
		if b.IsCustom() {
			c.customs.AddKey(b.Ref.NamespacedName)
		}
	}
}

// run releases reservations, and follows the kinds that the cluster serves.
func (c *Controllers) run(ctx context.Context) error {
	defer c.departures.ShutDown()
	for range releaseWorkers {
		go c.release(ctx)
	}
	c.Discovery.Follow(ctx, func() {
		c.Trigger.Add(Everything)
		c.RoutesChanged()
		c.recountAll()
	})
	return nil
}

// release does not retry, since a reservation expires by itself.
func (c *Controllers) release(ctx context.Context) {
	for {
		gone, stopped := c.departures.Get()
		if stopped {
			return
		}
		if err := c.Reservations.Release(ctx, gone.budget, gone.namespace, gone.uid); err != nil && ctx.Err() == nil {
			logr.FromContextOrDiscard(ctx).Error(err, "Could not release a reservation", "budget", gone.budget.Title)
		}
		c.departures.Done(gone)
	}
}
