package tenant

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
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

// This file looks after the namespaces that carry the tenant label and are in no Tenant.

const errModelBehind = reconciler.PendingError("Waiting for the model to catch up with the cache")

func (r *Reconciler) setUpRejoining(mgr manager.Manager) error {
	labelled := predicate.NewPredicateFuncs(func(namespace client.Object) bool {
		labels := namespace.GetLabels()
		return labels[v1beta2.TenantLabel] != "" || labels[v1beta2.CordonedLabel] == v1beta2.CordonedWhileRetained
	})
	// The controller starts with every namespace anyway.
	comesOrGoes := builder.WithPredicates(predicate.Funcs{
		CreateFunc: func(created event.CreateEvent) bool { return !created.IsInInitialList },
		UpdateFunc: func(update event.UpdateEvent) bool { return update.ObjectOld.GetUID() != update.ObjectNew.GetUID() },
	})
	rejoining := reconciler.Build(mgr).Named("rejoin").
		For(&corev1.Namespace{}, builder.WithPredicates(labelled)).
		Watches(&v1beta2.Tenant{}, reconciler.Enqueue(func(ctx context.Context, tenant client.Object) (names []string) {
			// A cache that has synced does not fail.
			labelled, _ := r.labelledFor(ctx, tenant.GetName())
			for i := range labelled {
				names = append(names, labelled[i].Name)
			}
			return names
		}), comesOrGoes)
	toNamespace := reconciler.Enqueue(func(_ context.Context, object client.Object) []string { return []string{object.GetNamespace()} })
	for _, kind := range desired.Kinds {
		rejoining.Watches(kind.New(), toNamespace, comesOrGoes)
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

// place lets a namespace rejoin its Tenant, or cordons it while there is none.
func (r *Reconciler) place(ctx context.Context, key client.ObjectKey) error {
	namespace, cached := &corev1.Namespace{}, &v1beta2.Tenant{}
	if err := r.Client.Get(ctx, key, namespace); err != nil || namespace.DeletionTimestamp != nil {
		return client.IgnoreNotFound(err)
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
	if stored != nil && stored.DeletionTimestamp == nil {
		if joined, err := r.rejoin(ctx, key.Name, tenancy.Reference{Name: label, UID: stored.UID}); joined || err != nil {
			return err
		}
	}
	return reconciler.Patch(ctx, r.Client, namespace, func() { tenancy.CordonIfRetained(&namespace.ObjectMeta) })
}

func (r *Reconciler) rejoin(ctx context.Context, name string, successor tenancy.Reference) (joined bool, err error) {
	// The cache has no managed fields.
	namespace := &corev1.Namespace{}
	if err := r.Live.Get(ctx, client.ObjectKey{Name: name}, namespace); err != nil || namespace.Labels[v1beta2.TenantLabel] != successor.Name {
		return false, err
	}
	generated, err := r.hasGeneratedObjects(ctx, name, successor.Name)
	if err != nil {
		return false, err
	}
	if !model.Ask(r.Model, func(m *model.Model) bool { return m.MayRejoin(&namespace.ObjectMeta, generated) }) {
		log.FromContext(ctx).Info("Leaving a namespace outside the Tenant that its label names, since nothing shows that it belongs there",
			"tenant", successor.Name)
		return false, nil
	}
	tenant := model.Ask(r.Model, func(m *model.Model) *tenancy.Tenant { return m.Resolve(successor) })
	if tenant == nil {
		return false, errModelBehind
	}
	return true, reconciler.Patch(ctx, r.Client, namespace, func() {
		tenant.SetMembership(&namespace.ObjectMeta)
		// The labels that route writes to the webhooks must be there by the time the cordon lifts.
		tenant.ApplyMetadata(&namespace.ObjectMeta, nil)
	})
}

// hasGeneratedObjects reports whether a namespace holds an object that a Tenant of that name generated.
func (r *Reconciler) hasGeneratedObjects(ctx context.Context, namespace, tenant string) (bool, error) {
	rules := &v1beta2.RuleStatus{}
	key := client.ObjectKey{Namespace: namespace, Name: v1beta2.ManagedRuleStatusName}
	if err := r.Client.Get(ctx, key, rules); client.IgnoreNotFound(err) != nil {
		return false, fmt.Errorf("reading the RuleStatus: %w", err)
	}
	held := []desired.Object{rules}
	for _, kind := range desired.Kinds {
		stored, err := listCached(ctx, r.Client, kind, client.InNamespace(namespace))
		if err != nil {
			return false, err
		}
		held = append(held, stored...)
	}
	return slices.ContainsFunc(held, func(object desired.Object) bool {
		labels := object.GetLabels()
		return labels[v1beta2.ManagedByLabel] == v1beta2.ManagedByController && labels[v1beta2.TenantObjectLabel] == tenant
	}), nil
}
