// Package count publishes, in a Tenant's annotations, how many objects it has of each resource that
// it limits. The figures only inform: admission counts for itself.
package count

import (
	"context"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/desired"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/discovery"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
	"github.com/tenure-project/tenure/internal/manager/controller"
)

// Reconciler reconciles the counts of Tenants.
type Reconciler struct {
	controller.Env
	Trigger *reconciler.Trigger

	watches *discovery.Watches
}

// SetUp adds the controller to the manager.
func (r *Reconciler) SetUp(_ context.Context, mgr manager.Manager) error {
	r.watches = r.WatchContents(r.Trigger, func(object *metav1.ObjectMeta) { object.Labels, object.Annotations = nil, nil }, changesCount)
	return errors.Join(mgr.Add(r.watches), reconciler.Build(mgr).Named("count").
		For(&v1beta2.Tenant{}, builder.WithPredicates(predicate.AnnotationChangedPredicate{})).
		WatchesRawSource(r.Trigger).
		Complete(r.WhenSynced(r.reconcile)))
}

func counts(object *metav1.ObjectMeta) bool { return object != nil && object.DeletionTimestamp == nil }

func changesCount(tenant *tenancy.Tenant, resource schema.GroupResource, old, updated *metav1.ObjectMeta) bool {
	return counts(old) != counts(updated) &&
		slices.ContainsFunc(tenant.Counts, func(limit policy.ObjectCount) bool { return limit.Resource == resource })
}

func (r *Reconciler) reconcile(ctx context.Context, key client.ObjectKey) error {
	tenant, namespaces := r.ActiveMembers(key.Name)
	if tenant == nil {
		r.watches.Need(key.Name)
		return nil
	}
	var resources []schema.GroupResource
	for _, limit := range tenant.Counts {
		resources = append(resources, limit.Resource)
	}
	r.watches.Need(key.Name, resources...)

	counted := map[schema.GroupResource]int{}
	for _, resource := range resources {
		if objects, loaded := r.watches.Objects(resource, namespaces); loaded {
			counted[resource] = len(slices.DeleteFunc(objects, func(object *metav1.ObjectMeta) bool { return !counts(object) }))
		}
	}
	object := &v1beta2.Tenant{}
	if err := r.Client.Get(ctx, key, object); err != nil {
		return client.IgnoreNotFound(err)
	}
	return reconciler.Patch(ctx, r.Client, object, func() { desired.PublishCounts(&object.ObjectMeta, tenant.Counts, counted) })
}
