package budgets

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/desired"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
	"github.com/tenure-project/tenure/internal/manager/controller"
)

func (c *Controllers) setUpGlobal(ctx context.Context, mgr manager.Manager) (err error) {
	c.copies, err = controller.NewQuotaCopies(ctx, mgr, c.Env, v1beta2.GlobalResourceQuotaLabel)
	if err != nil {
		return err
	}
	// Through the trigger, which gathers a burst.
	wakeOwner := reconciler.Enqueue(func(_ context.Context, object client.Object) []string {
		if owner := metav1.GetControllerOf(object); owner != nil {
			c.globals.Add(owner.Name)
		}
		return nil
	})
	return reconciler.Build(mgr).For(&v1beta2.GlobalResourceQuota{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&corev1.Namespace{}, c.coveringOfKind(budget.GlobalKind)).
		WatchesRawSource(&c.globals).WatchesRawSource(c.copies.Changes(wakeOwner)).
		Complete(reconciler.Func(c.reconcileGlobal))
}

func (c *Controllers) reconcileGlobal(ctx context.Context, key client.ObjectKey) error {
	object := &v1beta2.GlobalResourceQuota{}
	if err := c.Client.Get(ctx, key, object); err != nil || object.DeletionTimestamp != nil {
		return client.IgnoreNotFound(err)
	}
	status := &object.Status.ObservedStatus
	declared, err := c.compiled(budget.GlobalKind, object)
	if err != nil {
		return err
	}
	selected, selectErr := c.namespacesIn(ctx, declared.Scope)
	stored, err := c.copies.Stored(ctx, desired.GlobalCopyName(object.Name))
	if err := errors.Join(selectErr, err); err != nil {
		return err
	}

	plan := desired.PlanGlobal(object, selected, stored)
	for _, namespace := range selected {
		if namespace.DeletionTimestamp != nil {
			// Its copy reports on its Pods until they have ended.
			delete(stored, namespace.Name)
		}
	}
	outcome := errors.Join(reconciler.Invalid(declared.Problems.ToAggregate()), c.copies.Sync(ctx, plan.Copies, stored).Err())
	if reconciler.LostRace(outcome) {
		return outcome
	}
	if outcome == nil {
		outcome = c.inForce(ctx, object, status, declared)
	}
	return errors.Join(outcome, reconciler.PatchStatus(ctx, c.Client, object, func() {
		plan.Status.ObservedStatus = *status
		object.Status = plan.Status
		shown := outcome
		if outcome == nil && len(plan.Unmeasured) > 0 {
			shown = reconciler.PendingError("Waiting for Kubernetes to report the usage in: " + policy.Enumerate(plan.Unmeasured))
		}
		ready := reconciler.Ready(object.Generation, shown)
		if reconciler.IsPending(shown) {
			ready.Status = metav1.ConditionFalse
		}
		reconciler.SetCondition(&status.Conditions, ready)
		if !reconciler.IsPending(outcome) {
			status.ObservedGeneration = object.Generation
		}
	}))
}
