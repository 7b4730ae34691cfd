package replication

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/replication"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// This file reads the cache and not the model, since templates see whole objects.

// served returns the Tenants of a replication, sorted, and the UIDs of those that it does not select. They must not be changed.
func (r *Reconciler) served(
	ctx context.Context, subject replication.Replication,
) (served []replication.Tenant, unselected map[string]types.UID, err error) {
	var tenants v1beta2.TenantList
	if subject.Global != nil {
		err = r.Client.List(ctx, &tenants, client.UnsafeDisableDeepCopy)
	} else if tenant, lookupErr := r.tenantOf(ctx, r.namespace(ctx, subject.Namespace)); tenant != nil {
		tenants.Items = append(tenants.Items, *tenant)
	} else {
		err = lookupErr
	}
	if err != nil {
		return nil, nil, fmt.Errorf("reading Tenants: %w", err)
	}
	unselected = map[string]types.UID{}
	for i := range tenants.Items {
		tenant := replication.Tenant{Tenant: &tenants.Items[i]}
		if selected, err := subject.Selects(tenant); err != nil {
			return nil, nil, err
		} else if !selected {
			unselected[tenant.Name] = tenant.UID
			continue
		}
		var known bool
		if tenant.Tenant, known = r.Effective(tenant.Tenant); !known {
			// What was made for it is frozen, as for an absent one.
			continue
		}
		if tenant.Namespaces, err = r.members(ctx, tenant); err != nil {
			return nil, nil, err
		}
		served = append(served, tenant)
	}
	slices.SortFunc(served, func(a, b replication.Tenant) int { return cmp.Compare(a.Name, b.Name) })
	return served, unselected, nil
}

// absenceGrace is how long the items for a Tenant as a whole outlast it, once no namespace waits for it.
const absenceGrace = 10 * time.Minute

// freezeAbsent keeps what was made for a Tenant that is absent, or for a namespace that has yet to rejoin its Tenant.
func (rc *reconciliation) freezeAbsent(ctx context.Context, plan *replication.Plan) {
	present, members := sets.KeySet(rc.unselected), sets.New[replication.Target]()
	for _, tenant := range rc.tenants {
		present.Insert(tenant.Name)
		for i := range tenant.Namespaces {
			members.Insert(replication.Target{Tenant: tenant.Name, Namespace: tenant.Namespaces[i].Name})
		}
	}
	absentSince := map[string]time.Time{}
	for _, item := range rc.inventory {
		target := replication.Target{Tenant: item.Tenant, Namespace: item.Namespace}
		if rc.subject.Scope == v1beta2.ReplicationScopeTenant && !present.Has(item.Tenant) {
			absentSince[item.Tenant] = cmp.Or(rc.memory.absentSince[item.Tenant], time.Now())
		} else if rc.subject.Scope == v1beta2.ReplicationScopeNamespace && !members.Has(target) {
			namespace := rc.namespace(ctx, item.Namespace)
			uid, deselected := rc.unselected[item.Tenant]
			label, next := namespace.Labels[v1beta2.TenantLabel], rc.TenantOf(item.Namespace)
			if label == item.Tenant && (!deselected || referenceOf(namespace).UID != uid) ||
				label != item.Tenant && label != "" && (next == nil || next.Err != nil) {
				plan.Freeze(target)
			}
		}
	}
	for name, since := range absentSince {
		var waiting corev1.NamespaceList
		err := rc.Client.List(ctx, &waiting, client.MatchingFields{byTenant: name}, client.UnsafeDisableDeepCopy)
		if err != nil || len(waiting.Items) > 0 || time.Since(since) < absenceGrace {
			plan.Freeze(replication.Target{Tenant: name})
		}
	}
	rc.memory.absentSince = absentSince
}

// tenantOf returns nil for a namespace that belongs to no Tenant.
func (r *Reconciler) tenantOf(ctx context.Context, namespace client.Object) (*v1beta2.Tenant, error) {
	reference, tenant := referenceOf(namespace), &v1beta2.Tenant{}
	err := r.Client.Get(ctx, client.ObjectKey{Name: reference.Name}, tenant, client.UnsafeDisableDeepCopy)
	if err != nil || tenant.UID != reference.UID {
		return nil, client.IgnoreNotFound(err)
	}
	return tenant, nil
}

func (r *Reconciler) members(ctx context.Context, tenant client.Object) ([]corev1.Namespace, error) {
	var list corev1.NamespaceList
	if err := r.Client.List(ctx, &list, client.MatchingFields{byTenant: tenant.GetName()}, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("reading namespaces: %w", err)
	}
	slices.SortFunc(list.Items, func(a, b corev1.Namespace) int { return cmp.Compare(a.Name, b.Name) })
	return slices.DeleteFunc(list.Items, func(namespace corev1.Namespace) bool {
		return tenancy.ReferenceOf(&namespace.ObjectMeta).UID != tenant.GetUID()
	}), nil
}

// namespace returns one without a UID if there is none. It must not be changed.
func (r *Reconciler) namespace(ctx context.Context, name string) *corev1.Namespace {
	namespace := &corev1.Namespace{}
	// A cache that has synced fails only with NotFound. A reconcile that ran out of time must not take that for absence.
	_ = r.Client.Get(context.WithoutCancel(ctx), client.ObjectKey{Name: name}, namespace, client.UnsafeDisableDeepCopy)
	return namespace
}
