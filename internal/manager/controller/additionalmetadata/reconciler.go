// Package additionalmetadata keeps a Tenant's additional metadata on its Services, EndpointSlices and Pods.
// Admission gives it to new objects, so this is for those that are older than the declaration.
package additionalmetadata

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/desired"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/cache"
	"github.com/tenure-project/tenure/internal/kube/discovery"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
)

const parallelPatches = 8

// Reconciler reconciles the objects of one Tenant. Its requests name Tenants.
type Reconciler struct {
	Metadata  metadata.Interface
	Discovery *discovery.Discovery
	Model     *cache.Model
	Trigger   *reconciler.Trigger

	watches *discovery.Watches
}

// SetUp adds the controller to the manager.
func (r *Reconciler) SetUp(mgr manager.Manager) error {
	r.watches = discovery.NewWatches(r.Metadata, r.Discovery, discovery.WatchHooks{
		Slim:    func(object *metav1.ObjectMeta) { delete(object.Annotations, corev1.LastAppliedConfigAnnotation) },
		Changed: r.notice,
		Loaded:  r.Trigger.Add,
	})
	if err := mgr.Add(r.watches); err != nil {
		return err
	}
	return reconciler.Build(mgr).Named("stamp").
		For(&v1beta2.Tenant{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WatchesRawSource(r.Trigger).
		Complete(r)
}

// notice asks for a pass only for an object that lacks something.
func (r *Reconciler) notice(resource schema.GroupResource, _, object *metav1.ObjectMeta) {
	if object == nil {
		return
	}
	tenant := model.Ask(r.Model, func(m *model.Model) *tenancy.Tenant { return m.TenantOf(object.Namespace) })
	if tenant == nil {
		return
	}
	for _, additional := range desired.AdditionalMetadataOf(&tenant.Spec) {
		if additional.Resource == resource && additional.MissingFrom(object) != nil {
			r.Trigger.Add(tenant.Name)
		}
	}
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	if err := r.Model.WaitForSync(ctx); err != nil {
		return reconcile.Result{}, err
	}
	var wanted []desired.AdditionalMetadata
	tenant, namespaces := reconciler.ActiveMembers(r.Model, req.Name)
	if tenant != nil {
		wanted = desired.AdditionalMetadataOf(&tenant.Spec)
	}
	var resources []schema.GroupResource
	for _, additional := range wanted {
		resources = append(resources, additional.Resource)
	}
	r.watches.Need(req.Name, resources...)

	var failures []error
	stamped := map[schema.GroupResource]bool{}
	for _, additional := range wanted {
		// Kubernetes takes from a slice the labels that its Service lacks.
		if additional.Resource == desired.EndpointSlices && !stamped[desired.Services] {
			continue
		}
		// A resource that is still loading brings another pass.
		objects, loaded := r.watches.Objects(additional.Resource, namespaces)
		err := r.patchAll(ctx, additional, objects)
		stamped[additional.Resource], failures = loaded && err == nil, append(failures, err)
	}
	return reconcile.Result{}, errors.Join(failures...)
}

// patchAll carries on after a failure, and returns the first.
func (r *Reconciler) patchAll(ctx context.Context, additional desired.AdditionalMetadata, objects []*metav1.ObjectMeta) error {
	var group errgroup.Group
	group.SetLimit(parallelPatches)
	for _, object := range objects {
		if missing := additional.MissingFrom(object); missing != nil {
			group.Go(func() error { return r.patch(ctx, additional.Resource, object, missing) })
		}
	}
	return group.Wait()
}

func (r *Reconciler) patch(ctx context.Context, resource schema.GroupResource, object *metav1.ObjectMeta, missing *v1beta2.Metadata) error {
	patch, err := json.Marshal(map[string]*v1beta2.Metadata{"metadata": missing})
	if err == nil {
		_, err = r.Metadata.Resource(resource.WithVersion("v1")).Namespace(object.Namespace).Patch(ctx, object.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	}
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("putting metadata on %s %s/%s: %w", resource, object.Namespace, object.Name, err)
	}
	return nil
}
