package snapshot

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// FromManifests returns a new cluster as it would be with the objects applied and reconciled. Of
// two objects with one name the later counts. The objects are not changed.
func FromManifests(objects []client.Object, options Options) *Snapshot {
	w := newSnapshot(objects, options)
	w.Resources = resourcesOf(nil, objects)
	w.reconcile(w.apply(builtin().objects(), objects))
	return w
}

// With returns the world as it would be with the objects applied on top. Whatever the manager
// generates is derived anew, so With(nil) is what to compare it with.
func (w *Snapshot) With(objects []client.Object) *Snapshot {
	next := newSnapshot(nil, w.Options)
	next.Resources, next.Gaps, next.allRoles = resourcesOf(w.Resources, objects), w.Gaps, w.allRoles
	next.asides, next.Assumptions = w.asides, slices.Clone(w.asides)
	next.Objects = next.apply(w.declared(), objects)
	next.reconcile(next.Objects)
	return next
}

// declared returns the objects less what the manager made of them, which may not outlast a change.
func (w *Snapshot) declared() []client.Object {
	objects := slices.DeleteFunc(slices.Clone(w.Objects), IsGenerated)
	for i, object := range objects {
		if namespace, is := object.(*corev1.Namespace); is && w.TenantOf(namespace.Name) != nil {
			bare := namespace.DeepCopy()
			managed := w.TenantOf(namespace.Name).ApplyMetadata(namespace.ObjectMeta.DeepCopy(), nil)
			tenancy.RemoveMetadata(&bare.ObjectMeta, &managed)
			objects[i] = bare
		}
	}
	return objects
}

// IsGenerated reports whether an object is a role or binding that the manager maintains.
func IsGenerated(object client.Object) bool {
	switch object.(type) {
	case *rbacv1.RoleBinding:
		return object.GetLabels()[v1beta2.RoleBindingLabel] != "" && object.GetLabels()[v1beta2.ManagedByLabel] == v1beta2.ManagedByController
	case *rbacv1.ClusterRole, *rbacv1.ClusterRoleBinding:
		return object.GetLabels()[v1beta2.CreatedByLabel] == tenancy.CreatedByRBAC
	}
	return false
}

// Key identifies an object.
type Key struct {
	schema.GroupKind
	types.NamespacedName
}

// KeyOf returns the key of an object whose kind is set.
func KeyOf(object client.Object) Key {
	return Key{object.GetObjectKind().GroupVersionKind().GroupKind(), client.ObjectKeyFromObject(object)}
}

// apply returns copies of the stored objects and the applied ones, each once, as the API server would place them.
func (w *Snapshot) apply(stored, applied []client.Object) []client.Object {
	namespaced := map[schema.GroupKind]bool{}
	for _, resource := range w.Resources {
		namespaced[schema.GroupKind{Group: resource.Group, Kind: resource.Kind}] = resource.Namespaced
	}
	var merged []client.Object
	places := map[Key]int{}
	for _, original := range slices.Concat(stored, applied) {
		object, _ := original.DeepCopyObject().(client.Object)
		if object.SetNamespace(""); namespaced[KeyOf(object).GroupKind] {
			object.SetNamespace(cmp.Or(original.GetNamespace(), metav1.NamespaceDefault))
		}
		place, replaces := places[KeyOf(object)]
		if !replaces {
			places[KeyOf(object)], merged = len(merged), append(merged, object)
			continue
		}
		if tenant, labelled := merged[place].GetLabels()[v1beta2.TenantLabel]; labelled {
			// Applying a manifest does not remove the label that Tenure added.
			object.SetLabels(labels.Merge(labels.Set{v1beta2.TenantLabel: tenant}, object.GetLabels()))
		}
		merged[place] = object
	}
	return merged
}
