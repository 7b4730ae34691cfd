// Package additionalmetadata keeps a Tenant's additional metadata on its Services, EndpointSlices and Pods.
// Admission gives it to new objects, so this is for those that are older than the declaration.
package additionalmetadata

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/desired"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/discovery"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
	"github.com/tenure-project/tenure/internal/manager/controller"
)

const parallelPatches = 8

// Reconciler reconciles the objects of one Tenant. Its requests name Tenants.
type Reconciler struct {
	controller.Env
	Trigger *reconciler.Trigger

	watches *discovery.Watches
}

// SetUp adds the controller to the manager.
func (r *Reconciler) SetUp(_ context.Context, mgr manager.Manager) error {
	slim := func(object *metav1.ObjectMeta) { delete(object.Annotations, corev1.LastAppliedConfigAnnotation) }
	r.watches = r.WatchContents(r.Trigger, slim, lacksMetadata)
	return errors.Join(mgr.Add(r.watches), reconciler.Build(mgr).Named("additional-metadata").
		For(&v1beta2.Tenant{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WatchesRawSource(r.Trigger).
		Complete(r.WhenSynced(r.reconcile)))
}

func lacksMetadata(tenant *tenancy.Tenant, resource schema.GroupResource, _, object *metav1.ObjectMeta) bool {
	return object != nil && slices.ContainsFunc(desired.AdditionalMetadataOf(&tenant.Spec), func(additional desired.AdditionalMetadata) bool {
		return additional.Resource == resource && additional.MissingFrom(object) != nil
	})
}

func (r *Reconciler) reconcile(ctx context.Context, key client.ObjectKey) error {
	var wanted []desired.AdditionalMetadata
	tenant, namespaces := r.ActiveMembers(key.Name)
	if tenant != nil {
		wanted = desired.AdditionalMetadataOf(&tenant.Spec)
	}
	var resources []schema.GroupResource
	for _, additional := range wanted {
		resources = append(resources, additional.Resource)
	}
	r.watches.Need(key.Name, resources...)

	var failures []error
	complete := map[schema.GroupResource]bool{}
	for _, additional := range wanted {
		// Kubernetes takes from a slice the labels that its Service lacks.
		if additional.Resource == desired.EndpointSlices && !complete[desired.Services] {
			continue
		}
		// A resource that is still loading brings another reconcile.
		objects, loaded := r.watches.Objects(additional.Resource, namespaces)
		err := r.patchAll(ctx, additional, objects)
		complete[additional.Resource] = loaded && err == nil
		failures = append(failures, err)
	}
	return errors.Join(failures...)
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
		objects := r.Metadata.Resource(resource.WithVersion("v1")).Namespace(object.Namespace)
		_, err = objects.Patch(ctx, object.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	}
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("putting metadata on %s %s/%s: %w", resource, object.Namespace, object.Name, err)
	}
	return nil
}
