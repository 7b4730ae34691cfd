package tenant

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/desired"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
)

// This file looks after the namespaces that were in a Tenant, or carry its label, and are in none.

const errModelBehind = reconciler.PendingError("Waiting for the model to catch up with the cache")

func (r *Reconciler) setUpRejoining(mgr manager.Manager) error {
	labelled := predicate.NewPredicateFuncs(func(namespace client.Object) bool {
		return namespace.GetLabels()[v1beta2.TenantLabel] != "" || tenancy.HasRecords(namespace)
	})
	// The controller starts with every namespace anyway.
	comesOrGoes := func(changed func(old, updated client.Object) bool) builder.Predicates {
		return builder.WithPredicates(predicate.Funcs{
			CreateFunc: func(created event.CreateEvent) bool { return !created.IsInInitialList },
			UpdateFunc: func(e event.UpdateEvent) bool {
				return e.ObjectOld.GetUID() != e.ObjectNew.GetUID() || changed(e.ObjectOld, e.ObjectNew)
			},
		})
	}
	mayInherit := func(old, updated client.Object) bool {
		const approval = v1beta2.InheritAnnotation
		return old.GetGeneration() != updated.GetGeneration() || old.GetAnnotations()[approval] != updated.GetAnnotations()[approval]
	}
	rejoining := reconciler.Build(mgr).Named("rejoin").
		For(&corev1.Namespace{}, builder.WithPredicates(labelled)).WatchesRawSource(r.Rejoins).
		Watches(&v1beta2.Tenant{}, reconciler.Enqueue(func(ctx context.Context, tenant client.Object) (names []string) {
			// A cache that has synced does not fail.
			labelled, _ := r.labelledFor(ctx, tenant.GetName())
			for i := range labelled {
				names = append(names, labelled[i].Name)
			}
			return names
		}), comesOrGoes(mayInherit))
	toNamespace := reconciler.Enqueue(func(_ context.Context, object client.Object) []string { return []string{object.GetNamespace()} })
	for _, kind := range desired.Kinds {
		rejoining.Watches(kind.New(), toNamespace, comesOrGoes(func(_, _ client.Object) bool { return false }))
	}
	return rejoining.Complete(r.WhenSynced(r.place))
}

// labelledFor returns the cache's own objects, which must not be changed.
func (r *Reconciler) labelledFor(ctx context.Context, tenant string) ([]corev1.Namespace, error) {
	var list corev1.NamespaceList
	err := r.Client.List(ctx, &list, client.MatchingLabels{v1beta2.TenantLabel: tenant},
		client.UnsafeDisableDeepCopy, client.DisableReadYourWritesConsistency)
	return list.Items, err
}

// place lets a namespace rejoin its Tenant, or freezes it while there is none.
func (r *Reconciler) place(ctx context.Context, key client.ObjectKey) error {
	namespace, cached := &corev1.Namespace{}, &v1beta2.Tenant{}
	if err := r.Client.Get(ctx, key, namespace); err != nil || namespace.DeletionTimestamp != nil {
		return client.IgnoreNotFound(err)
	}
	if !tenancy.NamesTenant(&namespace.ObjectMeta) {
		return reconciler.Patch(ctx, r.Client, namespace, func() { tenancy.Release(&namespace.ObjectMeta) })
	}
	reference, label := tenancy.ReferenceOf(&namespace.ObjectMeta), namespace.Labels[v1beta2.TenantLabel]
	err := r.Client.Get(ctx, client.ObjectKey{Name: reference.Name}, cached,
		client.UnsafeDisableDeepCopy, client.DisableReadYourWritesConsistency)
	if err == nil && cached.UID == reference.UID {
		return nil
	}
	// Live, since a deletion that orphans the namespaces may reach their cache before that of the Tenants.
	stored, err := r.liveTenant(ctx, label)
	if err != nil || (stored != nil && stored.UID == reference.UID) {
		return err
	}
	held, err := r.generatedFor(ctx, key.Name, label)
	if err != nil {
		return err
	}
	bindings := bindingsAmong(held)
	var waiting error
	if stored != nil && stored.DeletionTimestamp == nil {
		var joined bool
		joined, waiting = r.rejoin(ctx, key.Name, stored, len(held) > 0, bindings)
		if joined {
			return waiting
		}
	}
	err = reconciler.Patch(ctx, r.Client, namespace, func() {
		if len(held) > 0 {
			tenancy.RecordAdmins(&namespace.ObjectMeta, bindings)
			tenancy.RetainOrphan(&namespace.ObjectMeta)
		}
		tenancy.Freeze(&namespace.ObjectMeta, time.Now())
	})
	if apierrors.IsInvalid(err) {
		// An owner has filled its annotations. Without the time, the roles go at once.
		err = r.freezeByLabel(ctx, key, bindings)
	}
	return errors.Join(waiting, err, r.endAccess(ctx, namespace, bindings))
}

func (r *Reconciler) freezeByLabel(ctx context.Context, key client.ObjectKey, bindings []*rbacv1.RoleBinding) error {
	namespace := &corev1.Namespace{}
	if err := r.Client.Get(ctx, key, namespace); err != nil {
		return err
	}
	return errors.Join(r.narrow(ctx, bindings, desired.OwnAccounts), reconciler.Patch(ctx, r.Client, namespace, func() {
		metav1.SetMetaDataLabel(&namespace.ObjectMeta, v1beta2.CordonedLabel, v1beta2.CordonedWhileRetained)
	}))
}

// endAccess takes the roles of an absent Tenant from all but the namespace's own workloads, once it is time.
func (r *Reconciler) endAccess(ctx context.Context, namespace *corev1.Namespace, bindings []*rbacv1.RoleBinding) error {
	switch end, frozen := tenancy.AccessEnds(&namespace.ObjectMeta); {
	case !frozen:
		return nil
	case time.Until(end) > 0:
		return reconciler.RecheckError(time.Until(end))
	}
	return r.narrow(ctx, bindings, desired.OwnAccounts)
}

func (r *Reconciler) rejoin(
	ctx context.Context, name string, successor *v1beta2.Tenant, hasGeneratedObjects bool, bindings []*rbacv1.RoleBinding,
) (joined bool, err error) {
	// The cache has no managed fields.
	namespace := &corev1.Namespace{}
	if err := r.Live.Get(ctx, client.ObjectKey{Name: name}, namespace); err != nil || namespace.Labels[v1beta2.TenantLabel] != successor.Name {
		return false, err
	}
	wanted := namespace.ObjectMeta.DeepCopy()
	tenancy.RecordAdmins(wanted, bindings)
	r.Model.Read(func(m *model.Model) {
		tenant := m.Tenant(successor.Name)
		if tenant == nil || tenant.UID != successor.UID || tenant.Generation < successor.Generation ||
			tenant.Object().Annotations[v1beta2.InheritAnnotation] != successor.Annotations[v1beta2.InheritAnnotation] {
			err = errModelBehind
			return
		}
		joined = tenant.Err == nil && m.MayRejoin(wanted, hasGeneratedObjects)
		if joined {
			// The labels that route writes to the webhooks must be there by the time the cordon lifts.
			m.Maintain(tenant, wanted, nil)
		}
	})
	if joined {
		return true, reconciler.Patch(ctx, r.Client, namespace, func() { namespace.ObjectMeta = *wanted })
	}
	if err == nil {
		log.FromContext(ctx).Info("Leaving a namespace outside the Tenant that its label names, since nothing shows that it belongs there",
			"tenant", successor.Name)
	}
	return false, err
}

// generatedFor returns the objects in a namespace that a Tenant of that name generated.
func (r *Reconciler) generatedFor(ctx context.Context, namespace, tenant string) ([]desired.Object, error) {
	rules := &v1beta2.RuleStatus{}
	key := client.ObjectKey{Namespace: namespace, Name: v1beta2.ManagedRuleStatusName}
	if err := r.Client.Get(ctx, key, rules); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading the RuleStatus: %w", err)
	}
	held := []desired.Object{rules}
	for _, kind := range desired.Kinds {
		stored, err := listCached(ctx, r.Client, kind, client.InNamespace(namespace))
		if err != nil {
			return nil, err
		}
		held = append(held, stored...)
	}
	return slices.DeleteFunc(held, func(object desired.Object) bool {
		labels := object.GetLabels()
		return labels[v1beta2.ManagedByLabel] != v1beta2.ManagedByController || labels[v1beta2.TenantObjectLabel] != tenant
	}), nil
}
