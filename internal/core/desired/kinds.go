// Package desired works out what the controllers keep in a Tenant's namespaces, and how a stored
// object differs from that. It is pure: no client and no I/O.
package desired

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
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
	complete = k.fill(repaired, Copy(wanted))
	// Tenant users may have written one that is not managed yet, and a finalizer would let it outlive its removal.
	if !complete || stored.GetLabels()[v1beta2.ManagedByLabel] != v1beta2.ManagedByController {
		repaired.SetFinalizers(nil)
		repaired.SetOwnerReferences(nil)
	}
	MergeMetadata(repaired, wanted)
	return repaired, complete
}

// MergeMetadata gives a generated object the wanted labels, annotations and owner, and leaves it those of other writers.
func MergeMetadata(stored, wanted metav1.Object) {
	managed, own := tenancy.ManagedKeys(stored), func(key string) bool {
		return policy.OwnAnnotations.Unruled(key) || strings.HasPrefix(key, usedPrefix) || strings.HasPrefix(key, hardPrefix)
	}
	merge := func(stored, wanted, managed labels.Set, own func(string) bool) map[string]string {
		others := maps.Clone(stored)
		maps.DeleteFunc(others, func(key, _ string) bool { return managed.Has(key) || own(key) })
		return labels.Merge(others, wanted)
	}
	stored.SetLabels(merge(stored.GetLabels(), wanted.GetLabels(), managed.Labels, policy.OwnLabels.Unruled))
	stored.SetAnnotations(merge(stored.GetAnnotations(), wanted.GetAnnotations(), managed.Annotations, own))
	others := slices.DeleteFunc(slices.Clone(stored.GetOwnerReferences()), func(owner metav1.OwnerReference) bool {
		return strings.HasPrefix(owner.APIVersion, v1beta2.GroupVersion.Group+"/") || ptr.Deref(owner.Controller, false)
	})
	stored.SetOwnerReferences(append(others, wanted.GetOwnerReferences()...))
}

// StillBound returns the subjects of a stored RoleBinding that some wanted one gives the same role.
func StillBound(stored *rbacv1.RoleBinding, wanted map[string]*rbacv1.RoleBinding) []rbacv1.Subject {
	if same := wanted[stored.Name]; same != nil && same.RoleRef == stored.RoleRef && slices.Equal(same.Subjects, stored.Subjects) {
		return stored.Subjects
	}
	return slices.DeleteFunc(slices.Clone(stored.Subjects), func(subject rbacv1.Subject) bool {
		for _, binding := range wanted {
			if binding.RoleRef == stored.RoleRef && slices.Contains(binding.Subjects, subject) {
				return false
			}
		}
		return true
	})
}

// OwnAccounts returns the subjects of a RoleBinding that are ServiceAccounts of its namespace.
func OwnAccounts(stored *rbacv1.RoleBinding) []rbacv1.Subject {
	return slices.DeleteFunc(slices.Clone(stored.Subjects), func(subject rbacv1.Subject) bool {
		return tenancy.HomeOf(tenancy.SubjectOf(subject, stored.Namespace)) != stored.Namespace
	})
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
