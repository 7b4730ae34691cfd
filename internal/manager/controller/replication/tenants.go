package replication

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/replication"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// This file reads the cache and not the model, since templates see whole objects.

// served returns the Tenants of a replication, sorted. They must not be changed.
func (r *Reconciler) served(ctx context.Context, subject replication.Replication) (served []replication.Tenant, err error) {
	var tenants v1beta2.TenantList
	if subject.Global != nil {
		err = r.Client.List(ctx, &tenants, client.UnsafeDisableDeepCopy)
	} else if tenant, lookupErr := r.tenantOf(ctx, r.namespace(ctx, subject.Namespace)); tenant != nil {
		tenants.Items = append(tenants.Items, *tenant)
	} else {
		err = lookupErr
	}
	if err != nil {
		return nil, fmt.Errorf("reading Tenants: %w", err)
	}
	for i := range tenants.Items {
		tenant := replication.Tenant{Tenant: &tenants.Items[i]}
		if selected, err := subject.Selects(tenant); err != nil {
			return nil, err
		} else if !selected {
			continue
		}
		if tenant.Namespaces, err = r.members(ctx, tenant); err != nil {
			return nil, err
		}
		served = append(served, tenant)
	}
	slices.SortFunc(served, func(a, b replication.Tenant) int { return cmp.Compare(a.Name, b.Name) })
	return served, nil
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
