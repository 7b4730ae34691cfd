package desired

import (
	"crypto/md5" //nolint:gosec // It shortens a name, as Capsule does, and protects nothing.
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/quota"
	"github.com/tenure-project/tenure/internal/core/quota/native"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

const (
	// usedPrefix is where Capsule keeps the total. It is removed, since it would go stale.
	usedPrefix   = "quota.capsule.clastix.io/used-"
	hardPrefix   = "quota.capsule.clastix.io/hard-"
	maxKeyLength = 63
)

// SharedQuotas returns the limits and totals of each item, or nothing unless their scope is the
// Tenant. stored holds the generated ResourceQuotas in all of its namespaces.
func SharedQuotas(tenant string, declared *v1beta2.ResourceQuotas, stored []Object) []quota.Shared {
	if declared == nil || declared.Scope == v1beta2.ResourceQuotaScopeNamespace {
		return nil
	}
	shared := make([]quota.Shared, len(declared.Items))
	for i, item := range declared.Items {
		shared[i] = quota.Share(rounded(item.Hard), usages(itemName(tenant, i), stored)...)
	}
	return shared
}

// ResourceQuotas returns the ResourceQuotas of the namespace that holds the stored ones.
func ResourceQuotas(tenant *tenancy.Tenant, shared []quota.Shared, stored []Object) []Object {
	var objects []Object
	for i, item := range ptr.Deref(tenant.Spec.ResourceQuotas, v1beta2.ResourceQuotas{}).Items {
		object := &corev1.ResourceQuota{ObjectMeta: itemMetadata(tenant, ResourceQuota, i), Spec: *item.DeepCopy()}
		object.Spec.Hard = rounded(item.Hard)
		if shared != nil {
			object.Spec.Hard = hardOf(shared[i], Overlaid(usages(object.Name, stored)...))
			annotateLimits(&object.ObjectMeta, shared[i].Limits)
		}
		objects = append(objects, object)
	}
	return objects
}

// hardOf returns the limits of a namespace with that usage. Where admission keeps the total, they are the whole limit, so that no
// Pod rewrites the ResourceQuota of every namespace.
func hardOf(shared quota.Shared, usage corev1.ResourceList) corev1.ResourceList {
	hard := shared.Hard(usage)
	for name, limit := range shared.Limits {
		if admissionKeeps(name) {
			hard[name] = limit
		}
	}
	return hard
}

func admissionKeeps(name corev1.ResourceName) bool {
	resource, known := native.UsedBy(name)
	return known && !slices.Contains(policy.Events, resource)
}

// FollowsUsage reports whether a generated ResourceQuota has a limit that shrinks as other namespaces use more.
func FollowsUsage(object *corev1.ResourceQuota) bool {
	return IsShared(object) && slices.ContainsFunc(slices.Collect(maps.Keys(object.Spec.Hard)), func(name corev1.ResourceName) bool {
		return !admissionKeeps(name)
	})
}

// IsShared reports whether a generated ResourceQuota draws on a limit of its whole Tenant.
func IsShared(object metav1.Object) bool {
	for key := range object.GetAnnotations() {
		if strings.HasPrefix(key, hardPrefix) {
			return true
		}
	}
	return false
}

func usages(name string, stored []Object) []corev1.ResourceList {
	var found []corev1.ResourceList
	for _, object := range stored {
		if counted, typed := object.(*corev1.ResourceQuota); typed && counted.Name == name {
			found = append(found, counted.Status.Used)
		}
	}
	return found
}

func annotateLimits(object *metav1.ObjectMeta, amounts corev1.ResourceList) {
	for name, amount := range amounts {
		suffix := strings.ReplaceAll(string(name), "/", "_")
		if len(hardPrefix)+len(suffix) > maxKeyLength {
			suffix = fmt.Sprintf("%x", md5.Sum([]byte(suffix))) //nolint:gosec // See the import.
		}
		metav1.SetMetaDataAnnotation(object, hardPrefix+suffix, amount.String())
	}
}
