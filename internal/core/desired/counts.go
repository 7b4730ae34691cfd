package desired

import (
	"maps"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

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
