// Package accessrequest keeps the RoleBindings of the AccessRequests that are in force, completes their records, and deletes old ones.
// Access ends without it: the proxy stops asserting the group.
package accessrequest

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	tenure "github.com/tenure-project/tenure/api/tenure/v1alpha1"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/temporary"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
	"github.com/tenure-project/tenure/internal/manager/controller"
)

// Reconciler reconciles AccessRequests.
type Reconciler struct {
	controller.Env

	Trigger *reconciler.Trigger
}

// SetUp adds the controller to the manager.
func (r *Reconciler) SetUp(_ context.Context, mgr manager.Manager) error {
	return reconciler.Build(mgr).For(&tenure.AccessRequest{}).Owns(&rbacv1.RoleBinding{}, builder.MatchEveryOwner).
		WatchesRawSource(r.Trigger).Complete(r.WhenSynced(r.reconcile))
}

func (r *Reconciler) reconcile(ctx context.Context, key client.ObjectKey) error {
	request := &tenure.AccessRequest{}
	if err := r.Client.Get(ctx, key, request); err != nil {
		// The garbage collector deletes its RoleBindings.
		return client.IgnoreNotFound(err)
	}
	in := r.circumstances(request)
	if request.Status.Ended == nil && in.Settled(request).State == tenure.Voided {
		// That is final, so it must not come of a view that is behind.
		if err := errors.Join(
			r.Model.CatchUp(ctx, r.Live, request.Spec.Policy, &tenure.AccessPolicy{}),
			r.Model.CatchUp(ctx, r.Live, request.Status.Tenant, &v1beta2.Tenant{}),
			r.Model.CatchUp(ctx, r.Live, request.Spec.Namespace, &corev1.Namespace{}),
		); err != nil {
			return err
		}
		in = r.circumstances(request)
	}
	status, inForce := in.Settled(request), in.InForce(request)
	if inForce {
		status.State = tenure.Active
	}
	for _, binding := range temporary.Bindings(request) {
		if err := r.syncBinding(ctx, binding, inForce); err != nil {
			return err
		}
	}
	if err := reconciler.Patch(ctx, r.Client, request, func() { request.Status = status }); err != nil || status.Ended == nil {
		return client.IgnoreNotFound(err)
	}
	if left := time.Until(status.Ended.At.Add(in.Policy.Retention())); left > 0 {
		return reconciler.RecheckError(left)
	}
	return client.IgnoreNotFound(r.Client.Delete(ctx, request, client.Preconditions{UID: &request.UID}))
}

func (r *Reconciler) circumstances(request *tenure.AccessRequest) temporary.Circumstances {
	in := model.Ask(r.Model, func(m *model.Model) temporary.Circumstances { return m.Circumstances(request) })
	in.Now = time.Now()
	return in
}

func (r *Reconciler) syncBinding(ctx context.Context, binding *rbacv1.RoleBinding, wanted bool) error {
	stored := &rbacv1.RoleBinding{}
	switch err := r.Client.Get(ctx, client.ObjectKeyFromObject(binding), stored); {
	case apierrors.IsNotFound(err):
	case err != nil, wanted && stored.RoleRef == binding.RoleRef && slices.Equal(stored.Subjects, binding.Subjects):
		return err
	default:
		if err := client.IgnoreNotFound(r.Client.Delete(ctx, stored)); err != nil {
			return err
		}
	}
	if !wanted {
		return nil
	}
	return r.Client.Create(ctx, binding)
}
