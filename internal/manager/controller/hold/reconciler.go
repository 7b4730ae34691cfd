// Package hold holds back the name of each deleted namespace, and lets it go in time. Admission begins most holds, so that
// none is missed while no manager leads.
package hold

import (
	"context"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
	"github.com/tenure-project/tenure/internal/manager/controller"
	"github.com/tenure-project/tenure/internal/manager/ledger"
)

// Reconciler reconciles the hold on one name.
type Reconciler struct {
	controller.Env
	// Namespace is the manager's.
	Namespace string
}

// SetUp adds the controller to the manager.
func (r *Reconciler) SetUp(_ context.Context, mgr manager.Manager) error {
	ending := predicate.NewPredicateFuncs(func(namespace client.Object) bool { return namespace.GetDeletionTimestamp() != nil })
	ending.DeleteFunc = nil
	return reconciler.Build(mgr).Named("hold").For(&corev1.Namespace{}, builder.WithPredicates(ending)).
		Watches(&coordinationv1.Lease{}, reconciler.Enqueue(func(_ context.Context, lease client.Object) []string {
			if name, isHold := strings.CutPrefix(lease.GetName(), tenancy.HoldPrefix); isHold {
				return []string{name}
			}
			return nil
		})).
		Complete(r.WhenSynced(r.reconcile))
}

func (r *Reconciler) reconcile(ctx context.Context, key client.ObjectKey) error {
	var present *metav1.ObjectMeta
	namespace := &corev1.Namespace{}
	if err := r.Client.Get(ctx, key, namespace); err == nil {
		present = &namespace.ObjectMeta
	} else if !apierrors.IsNotFound(err) {
		return err
	}
	if present != nil && present.DeletionTimestamp != nil {
		return r.Reservations.BeginHold(ctx, present)
	}
	hold, err := ledger.ReadHold(ctx, r.Client, r.Namespace, key.Name)
	if err != nil || hold.Lease == nil {
		return err
	}
	now, stored := time.Now(), hold.DeepCopy()
	hold.Follow(present, now)
	switch {
	case !equality.Semantic.DeepEqual(stored, hold.Lease):
		return r.Client.Update(ctx, hold.Lease)
	case hold.Remaining(now) <= 0:
		return r.Remove(ctx, hold.Lease)
	}
	return reconciler.RecheckError(hold.Remaining(now))
}
