// Package rulestatus keeps the managed RuleStatus of each tenant namespace, and forces the managed
// values of its rules onto the objects that already exist there.
package rulestatus

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/policy/rules"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
	"github.com/tenure-project/tenure/internal/manager/controller"
)

const (
	errNotRouted   = reconciler.PendingError("Waiting for the labels that send this namespace's writes to the webhooks")
	errBackfilling = reconciler.PendingError("Putting the managed values on existing objects")
)

// Reconciler reconciles RuleStatuses. The request for a managed one is its namespace's, since it may not exist yet.
type Reconciler struct {
	controller.Env
	// Trigger takes the namespaces whose rules have changed.
	Trigger *reconciler.Trigger
}

// SetUp adds the controller to the manager.
func (r *Reconciler) SetUp(_ context.Context, mgr manager.Manager) error {
	// The trigger tells of all that happens later.
	return reconciler.Build(mgr).
		Named("rulestatus").
		Watches(&v1beta2.RuleStatus{}, handler.EnqueueRequestsFromMapFunc(requestFor)).
		Watches(&corev1.Namespace{}, &handler.EnqueueRequestForObject{}, reconciler.InitialList).
		WatchesRawSource(r.Trigger).
		Complete(r.WhenSynced(r.reconcile))
}

func requestFor(_ context.Context, object client.Object) []reconcile.Request {
	if object.GetName() == v1beta2.ManagedRuleStatusName {
		return []reconcile.Request{reconciler.Request(object.GetNamespace())}
	}
	return []reconcile.Request{{NamespacedName: client.ObjectKeyFromObject(object)}}
}

func (r *Reconciler) reconcile(ctx context.Context, key client.ObjectKey) error {
	if key.Namespace == "" {
		return r.reconcileNamespace(ctx, key.Name)
	}
	object := &v1beta2.RuleStatus{}
	if err := r.Client.Get(ctx, key, object); err != nil {
		return client.IgnoreNotFound(err)
	}
	return r.report(ctx, object, nil)
}

func (r *Reconciler) reconcileNamespace(ctx context.Context, name string) error {
	var want *tenancy.NamespaceRules
	var leaveAlone bool
	r.Model.Read(func(m *model.Model) {
		namespace := m.Namespace(name)
		want = m.RulesIn(name)
		// A namespace that names an unknown Tenant may be about to rejoin it, or the model may be behind.
		leaveAlone = namespace == nil || namespace.DeletionTimestamp != nil ||
			(want == nil && (tenancy.ReferenceOf(namespace).Name != "" || namespace.Labels[v1beta2.TenantLabel] != "")) ||
			(want != nil && want.Tenant.Terminating && !want.Tenant.Retains)
	})
	if leaveAlone {
		return nil
	}

	stored := &v1beta2.RuleStatus{}
	err := r.Client.Get(ctx, client.ObjectKey{Namespace: name, Name: v1beta2.ManagedRuleStatusName}, stored)
	// None is made for rules that cannot be rendered: an empty one would pass for the last good rules.
	if apierrors.IsNotFound(err) && want != nil && want.Err == nil {
		stored.Namespace, stored.Name = name, v1beta2.ManagedRuleStatusName
		declare(stored, want)
		err = r.Client.Create(ctx, stored)
	}
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	return r.converge(ctx, stored, want)
}

func (r *Reconciler) converge(ctx context.Context, stored *v1beta2.RuleStatus, want *tenancy.NamespaceRules) error {
	// Anyone may have written one that lacks the protected label, so nothing in it is acted on.
	trusted := tenancy.IsManaged(&stored.ObjectMeta)
	switch {
	case !trusted && want == nil:
		return r.report(ctx, stored, nil)
	case !trusted:
		return r.Remove(ctx, stored)
	case want == nil || (want.Err != nil && tenancy.GeneratorOf(stored) != want.Tenant.Reference()):
		if err := r.force(ctx, stored, nil, abandonedBy(stored, nil)); err != nil {
			return r.report(ctx, stored, err)
		}
		return r.Remove(ctx, stored)
	case want.Err != nil:
		return r.report(ctx, stored, reconciler.Invalid(want.Err))
	}

	if err := reconciler.Patch(ctx, r.Client, stored, func() { declare(stored, want) }); err != nil {
		return err
	}
	abandoned := abandonedBy(stored, want.Managed)
	if len(abandoned) == 0 && (len(want.Managed) == 0 || reconciler.CheckReady(stored.Generation, stored.Status.Conditions) == nil) {
		return r.report(ctx, stored, nil)
	}
	return r.backfill(ctx, stored, want, abandoned)
}

// backfill puts the managed values on existing objects. A first generation is reported only when that is done, which
// spares a new namespace one write.
func (r *Reconciler) backfill(
	ctx context.Context, stored *v1beta2.RuleStatus, want *tenancy.NamespaceRules, abandoned rules.ManagedValues,
) error {
	if unsettled := want.CheckSettles(); unsettled != nil {
		return r.report(ctx, stored, reconciler.Invalid(unsettled))
	}
	if stored.Generation > 1 && stored.Status.ObservedGeneration != stored.Generation {
		if err := r.report(ctx, stored, errBackfilling); !reconciler.IsPending(err) {
			return err
		}
	}
	// Admission must cover the objects that the lists will miss.
	if !want.Routed {
		return errNotRouted
	}
	if !r.Replicas.HaveSeen(ctx, want.Tenant.Object()) {
		return reconciler.ErrReplicasBehind
	}
	if err := r.force(ctx, stored, want.Managed, abandoned); err != nil {
		return r.report(ctx, stored, err)
	}
	if err := reconciler.Patch(ctx, r.Client, stored, func() { delete(stored.Annotations, removalsAnnotation) }); err != nil {
		return err
	}
	return r.report(ctx, stored, nil)
}

func (r *Reconciler) report(ctx context.Context, object *v1beta2.RuleStatus, outcome error) error {
	return reconciler.Conclude(ctx, r.Client, object, &object.Status.ObservedStatus, outcome, func() {
		object.Status.Rules, object.Status.Rule = reported(object.Spec), nil
	})
}
