// Package teardown sees a deleted tenant namespace through to its end.
//
// Kubernetes deletes a namespace's RoleBindings along with everything else, which would lock the
// owners out of whatever still holds it. It waits five seconds first, and in that time this
// controller puts a finalizer on the bindings, but only where something does hold the namespace.
// A manager that is down therefore never delays an ordinary deletion.
package teardown

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
	"github.com/tenure-project/tenure/internal/manager/controller"
)

const (
	holdFinalizer = "tenure-project.github.io/owner-access"
	// settling is how long Kubernetes takes to empty a namespace that nothing holds.
	settling = 10 * time.Second

	minPoll, maxPoll = time.Second, 30 * time.Second
)

// Reconciler reconciles terminating namespaces.
type Reconciler struct {
	controller.Env
	// Force removes the finalizers of an object in a namespace without Pods, once the object has been deleted for the Grace.
	Force bool
	Grace time.Duration
	// Progressed is told the Tenant of a namespace whose Condition has changed.
	Progressed func(tenants ...string)

	mu       sync.Mutex
	progress map[string]metav1.Condition
}

// SetUp adds the controller to the manager.
func (r *Reconciler) SetUp(_ context.Context, mgr manager.Manager) error {
	r.progress = map[string]metav1.Condition{}
	terminating := builder.WithPredicates(predicate.NewPredicateFuncs(func(object client.Object) bool {
		return object.GetDeletionTimestamp() != nil
	}))
	heldNamespace := reconciler.Enqueue(func(_ context.Context, binding client.Object) []string {
		if !controllerutil.ContainsFinalizer(binding, holdFinalizer) {
			return nil
		}
		return []string{binding.GetNamespace()}
	})
	return reconciler.Build(mgr).Named("teardown").
		For(&corev1.Namespace{}, terminating).
		Watches(&rbacv1.RoleBinding{}, heldNamespace, terminating).
		Complete(r.WhenSynced(r.reconcile))
}

// Condition returns the Terminating condition of a namespace that is being deleted.
func (r *Reconciler) Condition(namespace string) metav1.Condition {
	r.mu.Lock()
	defer r.mu.Unlock()
	if condition, known := r.progress[namespace]; known {
		return condition
	}
	return progressOf(remains{}, nil)
}

func (r *Reconciler) reconcile(ctx context.Context, key client.ObjectKey) error {
	namespace := &corev1.Namespace{}
	if err := r.Client.Get(ctx, key, namespace); client.IgnoreNotFound(err) != nil {
		return err
	}
	var tenant *tenancy.Tenant
	var wanted map[string]*rbacv1.RoleBinding
	r.Model.Read(func(m *model.Model) {
		tenant = m.Resolve(tenancy.ReferenceOf(&namespace.ObjectMeta))
		if tenant != nil {
			wanted = m.RoleBindingsIn(tenant, key.Name)
		}
	})
	if tenant == nil || namespace.DeletionTimestamp == nil {
		r.mu.Lock()
		delete(r.progress, key.Name)
		r.mu.Unlock()
		return r.hold(ctx, key.Name, nil)
	}

	age := time.Since(namespace.DeletionTimestamp.Time)
	left, err := r.remainsOf(ctx, namespace.Name)
	if r.Force && !left.pods {
		err = errors.Join(err, r.clear(ctx, namespace, tenant, left.held))
	}
	r.note(namespace.Name, tenant, progressOf(left, err))

	poll := min(max(age/4, minPoll), maxPoll)
	if !left.pods && len(left.held) == 0 {
		wanted, poll = nil, max(poll, settling-age)
	}
	return cmp.Or[error](r.hold(ctx, namespace.Name, wanted), reconciler.RecheckError(poll))
}

// hold keeps the wanted bindings alive, and lets go of all others.
func (r *Reconciler) hold(ctx context.Context, namespace string, wanted map[string]*rbacv1.RoleBinding) error {
	var bindings rbacv1.RoleBindingList
	if err := r.Client.List(ctx, &bindings, client.InNamespace(namespace)); err != nil {
		return fmt.Errorf("listing RoleBindings: %w", err)
	}
	var failures []error
	for i := range bindings.Items {
		binding := &bindings.Items[i]
		failures = append(failures, client.IgnoreNotFound(reconciler.Patch(ctx, r.Client, binding, func() {
			if wanted[binding.Name] == nil {
				controllerutil.RemoveFinalizer(binding, holdFinalizer)
			} else if binding.DeletionTimestamp == nil {
				controllerutil.AddFinalizer(binding, holdFinalizer)
			}
		})))
	}
	return errors.Join(failures...)
}

func (r *Reconciler) note(namespace string, tenant *tenancy.Tenant, condition metav1.Condition) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.progress[namespace] != condition {
		r.progress[namespace] = condition
		r.Progressed(tenant.Name)
	}
}

func progressOf(left remains, err error) metav1.Condition {
	condition := metav1.Condition{
		Type: v1beta2.TerminatingCondition, Status: metav1.ConditionFalse,
		Reason: v1beta2.TerminatingReason, Message: "the remaining objects are being deleted",
	}
	switch {
	case err != nil:
		condition.Reason, condition.Message = v1beta2.FailedReason, err.Error()
	case left.pods:
		condition.Reason, condition.Message = v1beta2.PendingUnmanagedContentReason, "waiting for the Pods to end"
	case len(left.held) > 0:
		var held []string
		for _, object := range left.held {
			held = append(held, fmt.Sprintf("%s/%s", object.resource.GroupResource(), object.Name))
		}
		slices.Sort(held)
		condition.Reason, condition.Message = v1beta2.PendingUnmanagedContentReason, "waiting for the finalizers of "+policy.Enumerate(held)
	}
	return condition
}
