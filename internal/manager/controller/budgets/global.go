package budgets

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/desired"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
)

const nameIndex = "name"

func (c *Controllers) setUpGlobal(ctx context.Context, mgr manager.Manager) error {
	// The manager's cache has only the ResourceQuotas of Tenants, and a selector cannot say "or".
	labelled, err := labels.Parse(v1beta2.GlobalResourceQuotaLabel)
	if err != nil {
		return err
	}
	if c.copies, err = cache.New(mgr.GetConfig(), cache.Options{
		HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(),
		DefaultLabelSelector: labelled, DefaultTransform: cache.TransformStripManagedFields(),
	}); err != nil {
		return err
	}
	wakeOwner := handler.TypedEnqueueRequestsFromMapFunc(func(_ context.Context, object *corev1.ResourceQuota) []reconcile.Request {
		if owner := metav1.GetControllerOf(object); owner != nil {
			c.globals.Add(owner.Name)
		}
		return nil
	})
	return errors.Join(
		c.copies.IndexField(ctx, &corev1.ResourceQuota{}, nameIndex, func(object client.Object) []string { return []string{object.GetName()} }),
		mgr.Add(c.copies),
		reconciler.Build(mgr).For(&v1beta2.GlobalResourceQuota{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
			Watches(&corev1.Namespace{}, c.coveringOfKind(budget.GlobalKind)).
			WatchesRawSource(&c.globals).WatchesRawSource(source.Kind(c.copies, &corev1.ResourceQuota{}, wakeOwner)).
			Complete(reconcile.Func(func(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
				return reconciler.Result(c.reconcileGlobal(ctx, req))
			})),
	)
}

func (c *Controllers) reconcileGlobal(ctx context.Context, req reconcile.Request) error {
	object := &v1beta2.GlobalResourceQuota{}
	if err := c.Client.Get(ctx, req.NamespacedName, object); err != nil || object.DeletionTimestamp != nil {
		return client.IgnoreNotFound(err)
	}
	declared, err := c.compiled(budget.GlobalKind, object)
	if err != nil {
		return err
	}
	if len(declared.Problems) > 0 {
		// An invalid selector matches nothing, and acting on that would lift the limits.
		return reconciler.PatchStatus(ctx, c.Client, object, func() {
			reconciler.Report(&object.Status.ObservedStatus, object.Generation, declared.Problems.ToAggregate())
		})
	}
	selected, err := c.namespacesIn(ctx, declared.Scope)
	if err != nil {
		return err
	}
	var copies corev1.ResourceQuotaList
	if err := c.copies.List(ctx, &copies, client.MatchingFields{nameIndex: desired.GlobalCopyName(object.Name)}); err != nil {
		return fmt.Errorf("listing the ResourceQuotas: %w", err)
	}
	stored := map[string]*corev1.ResourceQuota{}
	for i := range copies.Items {
		stored[copies.Items[i].Namespace] = &copies.Items[i]
	}

	plan := desired.PlanGlobal(object, selected, stored)
	outcome := c.syncCopies(ctx, plan, stored)
	if reconciler.LostRace(outcome) {
		return outcome
	}
	if outcome == nil {
		outcome = c.inForce(ctx, object, &object.Status.ObservedStatus, declared)
	}
	return errors.Join(outcome, reconciler.PatchStatus(ctx, c.Client, object, func() {
		plan.Status.ObservedStatus = object.Status.ObservedStatus
		object.Status = plan.Status
		shown := outcome
		if outcome == nil && len(plan.Unmeasured) > 0 {
			shown = reconciler.PendingError("Waiting for Kubernetes to report the usage in: " + policy.Enumerate(plan.Unmeasured))
		}
		ready := reconciler.Ready(object.Generation, shown)
		if reconciler.IsPending(shown) {
			ready.Status = metav1.ConditionFalse
		}
		if reconciler.SetCondition(&object.Status.Conditions, ready); !reconciler.IsPending(outcome) {
			object.Status.ObservedGeneration = object.Generation
		}
	}))
}

// syncCopies carries out the plan. One failure holds nothing else back.
func (c *Controllers) syncCopies(ctx context.Context, plan desired.GlobalPlan, stored map[string]*corev1.ResourceQuota) error {
	var failures, races []error
	for _, namespace := range slices.Sorted(maps.Keys(plan.Copies)) {
		if err := (reconciler.Keeper{Writer: c.Live, Live: c.Live}).KeepQuota(ctx, plan.Copies[namespace], stored[namespace]); reconciler.LostRace(err) {
			races = append(races, err)
		} else if err != nil {
			failures = append(failures, fmt.Errorf("writing the ResourceQuota in %s: %w", namespace, err))
		}
	}
	for _, namespace := range slices.Sorted(maps.Keys(stored)) {
		if _, selected := plan.Status.NamespaceUsage[namespace]; !selected {
			if err := client.IgnoreNotFound(c.Live.Delete(ctx, stored[namespace])); err != nil {
				failures = append(failures, fmt.Errorf("deleting the ResourceQuota in %s: %w", namespace, err))
			}
		}
	}
	if len(failures) > 0 {
		return errors.Join(failures...)
	}
	return errors.Join(races...)
}
