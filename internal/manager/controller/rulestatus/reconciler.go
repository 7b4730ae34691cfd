// Package rulestatus keeps the managed RuleStatus of each tenant namespace, and forces the managed
// values of its rules onto the objects that already exist there.
package rulestatus

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/metadata"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/policy/rules"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/cache"
	"github.com/tenure-project/tenure/internal/kube/discovery"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
	"github.com/tenure-project/tenure/internal/manager/replicas"
)

const errNotRouted = reconciler.PendingError("Waiting for the labels that send this namespace's writes to the webhooks")

// Reconciler reconciles RuleStatuses. The request for a managed one is its namespace's, since it may not exist yet.
type Reconciler struct {
	// Client reads from the cache, and sees its own writes there.
	Client    client.Client
	Metadata  metadata.Interface
	Discovery *discovery.Discovery
	Model     *cache.Model
	Replicas  *replicas.Set
	// Trigger takes the namespaces whose rules have changed.
	Trigger *reconciler.Trigger
}

// SetUp adds the controller to the manager.
func (r *Reconciler) SetUp(mgr manager.Manager) error {
	// The trigger tells of all that happens later.
	atStart := predicate.Funcs{
		CreateFunc: func(created event.CreateEvent) bool { return created.IsInInitialList },
		UpdateFunc: func(event.UpdateEvent) bool { return false },
		DeleteFunc: func(event.DeleteEvent) bool { return false },
	}
	return reconciler.Build(mgr).
		Named("rulestatus").
		Watches(&v1beta2.RuleStatus{}, handler.EnqueueRequestsFromMapFunc(requestFor)).
		Watches(&corev1.Namespace{}, &handler.EnqueueRequestForObject{}, builder.WithPredicates(atStart)).
		WatchesRawSource(r.Trigger).
		Complete(r)
}

func requestFor(_ context.Context, object client.Object) []reconcile.Request {
	if object.GetName() == v1beta2.ManagedRuleStatusName {
		return []reconcile.Request{reconciler.Request(object.GetNamespace())}
	}
	return []reconcile.Request{{NamespacedName: client.ObjectKeyFromObject(object)}}
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	if err := r.Model.WaitForSync(ctx); err != nil {
		return reconcile.Result{}, err
	}
	if req.Namespace == "" {
		return reconciler.Result(r.reconcileNamespace(ctx, req.Name))
	}
	object := &v1beta2.RuleStatus{}
	if err := r.Client.Get(ctx, req.NamespacedName, object); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	return reconciler.Result(r.report(ctx, object, nil))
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
		return r.delete(ctx, stored)
	case want == nil || (want.Err != nil && tenancy.GeneratorOf(stored) != want.Tenant.Reference()):
		if err := r.force(ctx, stored, nil, abandonedBy(stored, nil)); err != nil {
			return errors.Join(err, r.report(ctx, stored, err))
		}
		return r.delete(ctx, stored)
	case want.Err != nil:
		// Only an edit can mend it, and that triggers a pass.
		return r.report(ctx, stored, want.Err)
	}

	if err := reconciler.Patch(ctx, r.Client, stored, func() { declare(stored, want) }); err != nil {
		return err
	}
	abandoned := abandonedBy(stored, want.Managed)
	if len(abandoned) == 0 && (len(want.Managed) == 0 || isReady(stored)) {
		return r.report(ctx, stored, nil)
	}
	return r.runPass(ctx, stored, want, abandoned)
}

// runPass reports a first generation only when it is done, which spares a new namespace one write.
func (r *Reconciler) runPass(ctx context.Context, stored *v1beta2.RuleStatus, want *tenancy.NamespaceRules, abandoned rules.ManagedValues) error {
	if unsettled := want.CheckSettles(); unsettled != nil {
		return r.report(ctx, stored, unsettled)
	}
	if stored.Generation > 1 && stored.Status.ObservedGeneration != stored.Generation {
		if err := r.report(ctx, stored, reconciler.PendingError("Putting the managed values on existing objects")); err != nil {
			return err
		}
	}
	if err := r.inForce(ctx, want); err != nil {
		return err
	}
	if err := r.force(ctx, stored, want.Managed, abandoned); err != nil {
		return errors.Join(err, r.report(ctx, stored, err))
	}
	if err := reconciler.Patch(ctx, r.Client, stored, func() { delete(stored.Annotations, removalsAnnotation) }); err != nil {
		return err
	}
	return r.report(ctx, stored, nil)
}

// inForce holds the pass back until admission covers the objects that its lists will miss.
func (r *Reconciler) inForce(ctx context.Context, want *tenancy.NamespaceRules) error {
	if !want.Routed {
		return errNotRouted
	}
	if !r.Replicas.HaveSeen(ctx, want.Tenant.Object()) {
		return reconciler.ErrReplicasBehind
	}
	return nil
}

func (r *Reconciler) delete(ctx context.Context, stored *v1beta2.RuleStatus) error {
	return r.Client.Delete(ctx, stored, client.Preconditions{ResourceVersion: &stored.ResourceVersion})
}

func (r *Reconciler) report(ctx context.Context, object *v1beta2.RuleStatus, outcome error) error {
	return reconciler.PatchStatus(ctx, r.Client, object, func() {
		object.Status.Rules, object.Status.Rule = reported(object.Spec), nil
		reconciler.Report(&object.Status.ObservedStatus, object.Generation, outcome)
	})
}
