package tenant

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/desired"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
)

// This file has a controller that only takes roles away and cordons. The Tenant's own controller usually has done that already,
// but it can be held up: by a write that fails or hangs, by a value that cannot be read, or by other Tenants. For the same
// reason, this one does not wait for the cache to show the manager's own writes.

func (r *Reconciler) setUpRevocation(mgr manager.Manager) error {
	later := reconciler.Enqueue(func(ctx context.Context, binding client.Object) []string {
		r.Revocations.Add(r.tenantsConcernedBy(ctx, binding)...)
		return nil
	})
	// A reconcile that began before the change may still write a binding that is no longer wanted.
	return reconciler.Build(mgr).Named("revocation").WatchesRawSource(r.Revocations).
		Watches(&v1beta2.Tenant{}, &handler.EnqueueRequestForObject{}, reconciler.InitialList).
		Watches(&rbacv1.RoleBinding{}, later, labelledAs(desired.RoleBinding)).
		Complete(r.WhenSynced(r.revoke))
}

func (r *Reconciler) revoke(ctx context.Context, key client.ObjectKey) error {
	// The bindings come first, so that none is newer than the declaration that it is held against.
	_, members := r.ActiveMembers(key.Name)
	stored, err := r.inventory(ctx, key.Name, members, desired.RoleBinding)
	want := r.declaration(key.Name)
	if err != nil || want == nil {
		return err
	}
	names := slices.Sorted(maps.Keys(stored))
	cordoned := make(chan error)
	go func() { cordoned <- inParallel(names, func(name string) error { return r.restrict(ctx, want, name) }) }()
	revoked := inParallel(names, func(name string) error { return r.revokeIn(ctx, want, name, stored[name][desired.RoleBinding]) })
	return errors.Join(revoked, <-cordoned)
}

// inParallel runs a step for each item, whichever of them fail.
func inParallel[T any](items []T, step func(T) error) error {
	var group errgroup.Group
	group.SetLimit(parallelNamespaces)
	failures := make([]error, len(items))
	for i, item := range items {
		group.Go(func() error {
			failures[i] = step(item)
			return nil
		})
	}
	return errors.Join(group.Wait(), errors.Join(failures...))
}

// restrict falls back to the labels alone, since an owner can fill a namespace's annotations to their limit.
func (r *Reconciler) restrict(ctx context.Context, want *declared, name string) error {
	namespace := &corev1.Namespace{}
	err := r.Client.Get(ctx, client.ObjectKey{Name: name}, namespace, client.DisableReadYourWritesConsistency)
	if err != nil || namespace.DeletionTimestamp != nil || tenancy.ReferenceOf(&namespace.ObjectMeta) != want.Reference() {
		return client.IgnoreNotFound(err)
	}
	restricted := namespace.DeepCopy()
	err = reconciler.Patch(ctx, r.Client, restricted, func() { want.Restrict(&restricted.ObjectMeta) })
	if apierrors.IsInvalid(err) {
		err = reconciler.Patch(ctx, r.Client, namespace, func() { namespace.Labels = restricted.Labels })
	}
	return err
}

func (r *Reconciler) revokeIn(ctx context.Context, want *declared, name string, stored []desired.Object) error {
	wanted, member := want.bindings[name]
	if want.Err != nil {
		// Without the class, only an expiry is certain.
		return r.narrow(ctx, bindingsAmong(stored), func(binding *rbacv1.RoleBinding) []rbacv1.Subject {
			return slices.DeleteFunc(slices.Clone(binding.Subjects), func(subject rbacv1.Subject) bool {
				return model.Ask(r.Model, func(m *model.Model) bool {
					return m.HasExpired(name, tenancy.SubjectOf(subject, name), binding.RoleRef.Name)
				})
			})
		})
	}
	// One that still has the label may be about to rejoin, and the next Tenant of one decides for itself.
	if !member && model.Ask(r.Model, func(m *model.Model) bool {
		return m.Namespace(name) == nil || m.TenantOf(name) != nil || m.Namespace(name).Labels[v1beta2.TenantLabel] == want.Name
	}) {
		return nil
	}
	return r.narrow(ctx, bindingsAmong(stored), func(binding *rbacv1.RoleBinding) []rbacv1.Subject {
		return desired.StillBound(binding, wanted)
	})
}

// narrow leaves each of the RoleBindings only some of its subjects, and deletes one that is left with none.
func (r *Reconciler) narrow(ctx context.Context, stored []*rbacv1.RoleBinding, keep func(*rbacv1.RoleBinding) []rbacv1.Subject) error {
	var failed error
	for _, binding := range stored {
		var err error
		switch kept := keep(binding); {
		case len(kept) == len(binding.Subjects):
		case len(kept) == 0 && len(binding.Finalizers) == 0 && r.Remove(ctx, binding) == nil:
		default:
			// This also serves where a finalizer or a webhook keeps the binding from going.
			narrowed := binding.DeepCopy()
			narrowed.Subjects = kept
			err = client.IgnoreNotFound(r.Client.Update(ctx, narrowed))
		}
		if err != nil {
			failed = errors.Join(failed, fmt.Errorf("revoking the RoleBinding %s/%s: %w", binding.Namespace, binding.Name, err))
		}
	}
	return failed
}

func bindingsAmong(objects []desired.Object) (bindings []*rbacv1.RoleBinding) {
	for _, object := range objects {
		if binding, is := object.(*rbacv1.RoleBinding); is {
			bindings = append(bindings, binding)
		}
	}
	return bindings
}
