// Package desired works out what the controllers keep in a Tenant's namespaces, and how a stored
// object differs from that. It is pure: no client and no I/O.
package desired

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/quota"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// Object is an object of a generated kind.
type Object interface {
	metav1.Object
	runtime.Object
}

// List is a list of them.
type List interface {
	metav1.ListInterface
	runtime.Object
}

// Kind is a kind of object that a Tenant generates in its namespaces.
type Kind struct {
	Name string
	// Label is on every generated object of the kind.
	Label   string
	New     func() Object
	NewList func() List

	// fill gives a stored object the wanted content, or reports that it cannot be edited into that.
	fill func(stored, wanted Object) (editable bool)
}

func kind[T, L any, Item interface {
	*T
	Object
}, Items interface {
	*L
	List
}](name, label string, fill func(stored, wanted Item) bool) *Kind {
	return &Kind{
		Name: name, Label: label,
		New:     func() Object { return Item(new(T)) },
		NewList: func() List { return Items(new(L)) },
		fill:    func(stored, wanted Object) bool { return fill(stored.(Item), wanted.(Item)) },
	}
}

// The generated kinds.
var (
	LimitRange = kind[corev1.LimitRange, corev1.LimitRangeList]("LimitRange", v1beta2.LimitRangeLabel,
		func(stored, wanted *corev1.LimitRange) bool {
			stored.Spec = wanted.Spec
			return true
		})

	NetworkPolicy = kind[networkingv1.NetworkPolicy, networkingv1.NetworkPolicyList]("NetworkPolicy", v1beta2.NetworkPolicyLabel,
		func(stored, wanted *networkingv1.NetworkPolicy) bool {
			stored.Spec = wanted.Spec
			return true
		})

	ResourceQuota = kind[corev1.ResourceQuota, corev1.ResourceQuotaList]("ResourceQuota", v1beta2.ResourceQuotaLabel,
		func(stored, wanted *corev1.ResourceQuota) bool {
			if !sets.New(stored.Spec.Scopes...).Equal(sets.New(wanted.Spec.Scopes...)) {
				return false
			}
			stored.Spec = wanted.Spec
			return true
		})

	RoleBinding = kind[rbacv1.RoleBinding, rbacv1.RoleBindingList]("RoleBinding", v1beta2.RoleBindingLabel,
		func(stored, wanted *rbacv1.RoleBinding) bool {
			if stored.RoleRef != wanted.RoleRef {
				// The wrong role must reach nobody, even if the binding cannot be deleted.
				stored.Subjects = nil
				return false
			}
			stored.Subjects = wanted.Subjects
			return true
		})
)

// Limits are the kinds that restrict a namespace. Quotas come last, since they may count the others.
var Limits = []*Kind{LimitRange, NetworkPolicy, ResourceQuota}

// Kinds are all generated kinds.
var Kinds = append(slices.Clone(Limits), RoleBinding)

// Repair returns a copy of the stored object that is as near to the wanted one as an update can
// bring it. Unless that is complete, the object must then be deleted and created anew.
func (k *Kind) Repair(stored, wanted Object) (repaired Object, complete bool) {
	repaired = Copy(stored)
	repaired.SetLabels(maps.Clone(wanted.GetLabels()))
	repaired.SetAnnotations(maps.Clone(wanted.GetAnnotations()))
	repaired.SetOwnerReferences(slices.Clone(wanted.GetOwnerReferences()))
	// A finalizer would let the object outlive its removal from the Tenant.
	repaired.SetFinalizers(nil)
	return repaired, k.fill(repaired, Copy(wanted))
}

// Copy returns a deep copy.
func Copy(object Object) Object { return object.DeepCopyObject().(Object) }

// Objects are the generated objects of one namespace, by kind.
type Objects map[*Kind][]Object

// Generator computes once what all the namespaces of a Tenant have in common.
type Generator struct {
	tenant                       *tenancy.Tenant
	shared                       []quota.Shared
	limitRanges, networkPolicies []Object
}

// NewGenerator takes the generated ResourceQuotas that are stored in all of the Tenant's namespaces.
// Without them, each quota has the full limit that the Tenant declares.
func NewGenerator(tenant *tenancy.Tenant, storedQuotas []Object) Generator {
	return Generator{
		tenant: tenant, shared: SharedQuotas(tenant.Name, tenant.Spec.ResourceQuotas, storedQuotas),
		limitRanges: LimitRanges(tenant), networkPolicies: NetworkPolicies(tenant),
	}
}

// ForNamespace returns every object that the Tenant generates in one of its namespaces, given the model's
// RoleBindings for that namespace and the ResourceQuotas stored in it. The objects have no namespace
// and are shared between calls, so copy one before changing it.
func (g Generator) ForNamespace(bindings map[string]*rbacv1.RoleBinding, storedQuotas []Object) Objects {
	quotas := ResourceQuotas(g.tenant, g.shared, storedQuotas)
	objects := Objects{LimitRange: g.limitRanges, NetworkPolicy: g.networkPolicies, ResourceQuota: quotas}
	for _, name := range slices.Sorted(maps.Keys(bindings)) {
		objects[RoleBinding] = append(objects[RoleBinding], bindings[name])
	}
	return objects
}
