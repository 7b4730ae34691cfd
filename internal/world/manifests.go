package world

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta1"
	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/tenancy"
)

// anyNamespace follows a Tenant's name, for a namespace that no manifest shows. No real one has a slash.
const anyNamespace = "/*"

// IsPlaceholder reports whether a namespace stands for any of a Tenant that has none in the manifests.
func IsPlaceholder(namespace string) bool { return strings.HasSuffix(namespace, anyNamespace) }

// FromManifests returns a new cluster as it would be with the objects applied and reconciled. Of
// two objects with one name the later counts. The objects are not changed.
func FromManifests(objects []client.Object, options Options) *World {
	w := newWorld(objects, options)
	w.Resources = resourcesOf(objects)
	w.reconcile(w.apply(builtin().objects(), objects))
	return w
}

// With returns the world as it would be with the objects applied on top. Whatever the manager
// generates is derived anew, so With(nil) is what to compare it with.
func (w *World) With(objects []client.Object) *World {
	next := newWorld(nil, w.Options)
	next.Resources, next.Gaps, next.allRoles = slices.Concat(w.Resources, resourcesOf(objects)), w.Gaps, w.allRoles
	next.Objects = next.apply(w.declared(), objects)
	next.reconcile(next.Objects)
	return next
}

// declared returns the objects less what the manager made of them, which may not outlast a change.
func (w *World) declared() []client.Object {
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
func (w *World) apply(stored, applied []client.Object) []client.Object {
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

// reconcile does to the objects what the API server, admission and the controllers would, and feeds the model.
func (w *World) reconcile(objects []client.Object) {
	w.configure(objects)
	tenants, unplaced := map[string]*v1beta2.Tenant{}, map[string]bool{}
	for _, tenant := range All[*v1beta2.Tenant](objects) {
		tenant.UID, tenants[tenant.Name], unplaced[tenant.Name] = types.UID(tenant.Name), tenant, true
		tenancy.LabelTenant(&tenant.ObjectMeta)
	}
	for _, namespace := range All[*corev1.Namespace](objects) {
		delete(unplaced, namespace.Labels[v1beta2.TenantLabel])
	}
	// The manager prunes the bindings of its own that a saved copy of a cluster has and the Tenant no longer wants.
	objects = slices.DeleteFunc(slices.Clone(objects), func(object client.Object) bool {
		return IsGenerated(object) && tenants[object.GetLabels()[v1beta2.TenantObjectLabel]] != nil
	})
	w.Stored = slices.Clip(objects)
	for name := range unplaced {
		objects = append(objects, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name + anyNamespace, Labels: labels.Set{v1beta2.TenantLabel: name}}})
	}
	compiled := map[string]*tenancy.Tenant{}
	for _, namespace := range All[*corev1.Namespace](objects) {
		name := namespace.Labels[v1beta2.TenantLabel]
		metav1.SetMetaDataLabel(&namespace.ObjectMeta, corev1.LabelMetadataName, namespace.Name)
		// A saved copy of a cluster has UIDs that mean nothing here.
		delete(namespace.Annotations, v1beta2.TenantUIDAnnotation)
		if namespace.OwnerReferences = nil; tenants[name] != nil {
			if compiled[name] == nil {
				compiled[name] = tenancy.CompileTenant(tenants[name])
			}
			namespace.OwnerReferences = []metav1.OwnerReference{compiled[name].OwnerReference()}
			compiled[name].ApplyMetadata(&namespace.ObjectMeta, nil)
		}
	}
	aggregate(All[*rbacv1.ClusterRole](objects))
	w.feed(objects)
	w.feed(w.generated())

	w.noteStrays()
}

// noteStrays makes a gap of each object that counts only in a Tenant, if its namespace is unknown.
func (w *World) noteStrays() {
	w.Gaps = slices.Clip(w.Gaps)
	for _, object := range w.Stored {
		_, delegates := object.(*v1beta1.ProxySetting)
		_, isAccount := object.(*corev1.ServiceAccount)
		if (delegates || (isAccount && object.GetLabels()[v1beta2.OwnerPromotionLabel] == "true")) && w.Namespace(object.GetNamespace()) == nil {
			key := KeyOf(object)
			w.Gaps = append(w.Gaps, fmt.Sprintf("the %s %s is left out, since no Namespace in the input says which Tenant it is in", key.Kind, key.NamespacedName))
		}
	}
}

// generated returns the roles and bindings that the manager would make.
func (w *World) generated() []client.Object {
	var objects []client.Object
	for _, role := range w.Configuration().Roles() {
		objects = append(objects, role)
	}
	provisioner := w.Configuration().Spec.RBAC.Provisioner
	binding := &rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: provisioner}, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: provisioner}}
	for _, subject := range w.Provisioners() {
		binding.Subjects = append(binding.Subjects, tenancy.RBACSubject(subject))
	}
	objects = append(objects, binding)

	for _, name := range w.TenantNames() {
		tenant := w.Tenant(name)
		for _, namespace := range w.Members(tenant) {
			for _, wanted := range w.RoleBindingsIn(tenant, namespace) {
				wanted.Namespace = namespace
				objects = append(objects, wanted)
			}
		}
	}
	return objects
}

// aggregate fills each aggregated role with the rules of all that it selects, directly or through others.
func aggregate(roles []*rbacv1.ClusterRole) {
	var gather func(role *rbacv1.ClusterRole, seen map[string]bool) []rbacv1.PolicyRule
	gather = func(role *rbacv1.ClusterRole, seen map[string]bool) (rules []rbacv1.PolicyRule) {
		if seen[role.Name] = true; role.AggregationRule == nil {
			return role.Rules
		}
		for _, declared := range role.AggregationRule.ClusterRoleSelectors {
			selector, err := metav1.LabelSelectorAsSelector(&declared)
			for _, part := range roles {
				if err == nil && !seen[part.Name] && selector.Matches(labels.Set(part.Labels)) {
					rules = append(rules, gather(part, seen)...)
				}
			}
		}
		return rules
	}
	for _, role := range roles {
		role.Rules = gather(role, map[string]bool{})
	}
}
