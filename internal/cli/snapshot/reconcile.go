package snapshot

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta1"
	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// anyNamespace follows a Tenant's name, for a namespace that no manifest shows. No real one has a slash.
const anyNamespace = "/*"

// IsPlaceholder reports whether a namespace stands for any of a Tenant that has none in the manifests.
func IsPlaceholder(namespace string) bool { return strings.HasSuffix(namespace, anyNamespace) }

// reconcile does to the objects what the API server, admission and the controllers would, and feeds the model.
func (w *Snapshot) reconcile(objects []client.Object) {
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
func (w *Snapshot) noteStrays() {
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
func (w *Snapshot) generated() []client.Object {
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
