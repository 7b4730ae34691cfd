package desired_test

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure-project/tenure/internal/core/desired"
	"github.com/tenure-project/tenure/internal/core/policy"
)

func TestPublishedCountsFollowTheirLimits(t *testing.T) {
	const used = "used.resources.capsule.clastix.io/"
	secrets, pods := schema.GroupResource{Resource: "secrets"}, schema.GroupResource{Resource: "pods"}
	tenant := &metav1.ObjectMeta{Annotations: pairs{"own": "kept", used + "secrets._v1": "99", used + "pods._v1": "7", used + "unlimited._v1": "1"}}
	desired.PublishCounts(tenant,
		[]policy.ObjectCount{{Suffix: "secrets._v1", Resource: secrets}, {Suffix: "secrets._v2", Resource: secrets}, {Suffix: "pods._v1", Resource: pods}},
		map[schema.GroupResource]int{secrets: 2})
	equal(t, tenant.Annotations, pairs{"own": "kept", used + "secrets._v1": "2", used + "secrets._v2": "2", used + "pods._v1": "7"})
}
