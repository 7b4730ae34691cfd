package tenant

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/selection"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/desired"
	"github.com/tenure-project/tenure/internal/core/quota"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

const generatorIndex = "generator"

// SelectGenerated narrows a cache to the limits that carry the label of their generated kind. The model needs every RoleBinding.
func SelectGenerated(byObject map[client.Object]cache.ByObject) error {
	for _, kind := range desired.Limits {
		labelled, err := labels.NewRequirement(kind.Label, selection.Exists, nil)
		if err != nil {
			return err
		}
		byObject[kind.New()] = cache.ByObject{Label: labels.NewSelector().Add(*labelled)}
	}
	return nil
}

func generatorNames(object client.Object) []string {
	if name := tenancy.GeneratorOf(object).Name; name != "" {
		return []string{name}
	}
	return nil
}

func (r *Reconciler) tenantsConcernedBy(_ context.Context, object client.Object) []string {
	if tenant := r.TenantOf(object.GetNamespace()); tenant != nil {
		return append(generatorNames(object), tenant.Name)
	}
	return generatorNames(object)
}

// needsReconcile spares the Tenant a reconcile for each Pod that comes or goes.
func needsReconcile(old, updated client.Object) bool {
	quota, isQuota := updated.(*corev1.ResourceQuota)
	if !isQuota || desired.FollowsUsage(quota) {
		return true
	}
	rest := *quota
	rest.ResourceVersion, rest.Status = old.GetResourceVersion(), old.(*corev1.ResourceQuota).Status
	return !equality.Semantic.DeepEqual(&rest, old)
}

// inventory returns, by namespace, the generated objects in the Tenant's namespaces and those that it left elsewhere.
func (r *Reconciler) inventory(
	ctx context.Context, tenant string, members []string, kinds ...*desired.Kind,
) (map[string]desired.Objects, error) {
	found := map[string]desired.Objects{}
	in := func(namespace string) desired.Objects {
		if found[namespace] == nil {
			found[namespace] = desired.Objects{}
		}
		return found[namespace]
	}
	for _, kind := range kinds {
		own, err := listCached(ctx, r.Client, kind, client.MatchingFields{generatorIndex: tenant})
		if err != nil {
			return nil, err
		}
		for _, object := range own {
			stored := in(object.GetNamespace())
			stored[kind] = append(stored[kind], object)
		}
		for _, namespace := range members {
			in(namespace)[kind], err = listCached(ctx, r.Client, kind, client.InNamespace(namespace))
			if err != nil {
				return nil, err
			}
		}
	}
	return found, nil
}

// SharedQuotas returns the limits and totals of the quotas that a Tenant's namespaces share.
func SharedQuotas(ctx context.Context, cached client.Reader, tenant *v1beta2.Tenant) ([]quota.Shared, error) {
	stored, err := listCached(ctx, cached, desired.ResourceQuota, client.MatchingFields{generatorIndex: tenant.Name})
	return desired.SharedQuotas(tenant.Name, tenant.Spec.ResourceQuotas, stored), err
}

// labelledAs passes the events of the objects that carry the label of their generated kind, or did until now.
func labelledAs(kind *desired.Kind) builder.Predicates {
	has := func(object client.Object) bool { return labels.Set(object.GetLabels()).Has(kind.Label) }
	passes := predicate.NewPredicateFuncs(has)
	passes.UpdateFunc = func(e event.UpdateEvent) bool {
		return (has(e.ObjectOld) || has(e.ObjectNew)) && needsReconcile(e.ObjectOld, e.ObjectNew)
	}
	return builder.WithPredicates(passes)
}

// awaitOwnWrites gives the cache a second to show the generated objects that this replica has written. It waits for all writes of
// a kind, so without a limit, one that hangs in another product's webhook would stop every Tenant. A stale list costs a failed write.
func (r *Reconciler) awaitOwnWrites(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	for _, kind := range desired.Kinds {
		_ = r.Client.List(ctx, kind.NewList(), client.MatchingFields{generatorIndex: ""})
	}
}

// listCached returns those with the label of the kind, at once. They are the cache's own objects, which must not be changed.
func listCached(ctx context.Context, cached client.Reader, kind *desired.Kind, selected client.ListOption) ([]desired.Object, error) {
	list := kind.NewList()
	err := cached.List(ctx, list, selected, client.HasLabels{kind.Label},
		client.UnsafeDisableDeepCopy, client.DisableReadYourWritesConsistency)
	if err != nil {
		return nil, fmt.Errorf("listing each %s: %w", kind.Name, err)
	}
	var items []desired.Object
	err = meta.EachListItem(list, func(item runtime.Object) error {
		items = append(items, item.(desired.Object))
		return nil
	})
	return items, err
}
