package policy_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

func TestObjectCounts(t *testing.T) {
	const prefix = v1beta2.ObjectCountAnnotationPrefix
	var c policy.Compiler
	got := c.ObjectCounts(map[string]string{
		prefix + "secrets._v1": "0", prefix + "foos.example.io_v1": "5000", "unrelated": "1",
		prefix + "secrets_v1": "1", prefix + "pods._v1": "-1", prefix + "services._v1": "many",
	})
	want := []policy.ObjectCount{
		{Suffix: "foos.example.io_v1", Resource: schema.GroupResource{Group: "example.io", Resource: "foos"}, Limit: 5000},
		{Suffix: "secrets._v1", Resource: schema.GroupResource{Resource: "secrets"}},
	}
	if difference := cmp.Diff(want, got); difference != "" || len(c.Warnings) != 3 {
		t.Errorf("warnings %q, (-want +got):\n%s", c.Warnings, difference)
	}
}
