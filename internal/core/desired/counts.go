package desired

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/quota"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
	"github.com/tenure-project/tenure/internal/core/quota/custom"
)

// MaxListedClaims keeps a custom quota well below the size limit of an object.
const MaxListedClaims = 500

// ReportCount puts a count in a custom quota's status, and returns the number of objects in it.
func ReportCount(status *v1beta2.CustomQuotaStatus, spec *v1beta2.CustomQuotaSpec, targets []budget.Target, count custom.Count) int {
	shared := quota.Share(corev1.ResourceList{budget.Amount: spec.Limit}, corev1.ResourceList{budget.Amount: count.Total})
	status.Usage = v1beta2.CustomQuotaUsage{Used: shared.Used[budget.Amount], Available: shared.Available()[budget.Amount]}

	status.Claims, status.Targets = nil, nil
	for _, share := range count.Shares {
		if object := share.Object; share.Matches {
			status.Claims = append(status.Claims, v1beta2.QuotaClaim{
				QuotaKind: v1beta2.QuotaKind(object.GroupVersionKind()),
				Name:      object.GetName(), Namespace: object.GetNamespace(), UID: object.GetUID(), Usage: share.Amount,
			})
		}
	}
	slices.SortFunc(status.Claims, func(a, b v1beta2.QuotaClaim) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Kind, b.Kind),
			cmp.Compare(a.Name, b.Name), cmp.Compare(a.Group, b.Group))
	})
	claims := len(status.Claims)
	status.Claims = status.Claims[:min(claims, MaxListedClaims)]

	for _, source := range spec.Sources {
		kind := custom.KindOf(source)
		i := slices.IndexFunc(targets, func(target budget.Target) bool { return target.Group == kind.Group && target.Kind == kind.Kind })
		if i >= 0 {
			target := v1beta2.QuotaTarget{QuotaKind: v1beta2.QuotaKind(kind), QuotaReading: source.QuotaReading, Scope: "root"}
			if targets[i].Namespaced {
				target.Scope = "namespace"
			}
			status.Targets = append(status.Targets, target)
		}
	}
	return claims
}

// PublishCounts annotates a Tenant with the count for each of its limits, and with no other. A
// resource that has not been counted yet keeps its annotation as it is.
func PublishCounts(tenant *metav1.ObjectMeta, limits []policy.ObjectCount, counted map[schema.GroupResource]int) {
	limited := map[string]bool{}
	for _, limit := range limits {
		key := v1beta2.UsedCountAnnotationPrefix + limit.Suffix
		limited[key] = true
		if count, known := counted[limit.Resource]; known {
			metav1.SetMetaDataAnnotation(tenant, key, strconv.Itoa(count))
		}
	}
	maps.DeleteFunc(tenant.Annotations, func(key, _ string) bool {
		return strings.HasPrefix(key, v1beta2.UsedCountAnnotationPrefix) && !limited[key]
	})
}
