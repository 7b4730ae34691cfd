package served_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure-project/tenure/internal/core/served"
)

func TestResources(t *testing.T) {
	v2 := metav1.APIResource{Group: "example.com", Version: "v2", Name: "widgets", Kind: "Widget"}
	v1 := metav1.APIResource{Group: "example.com", Version: "v1", Name: "widgets", Kind: "Widget"}
	status := metav1.APIResource{Group: "example.com", Version: "v2", Name: "widgets/status", Kind: "Widget"}
	name, kind := served.NameOf(v1).GroupResource(), served.KindOf(v1).GroupKind()
	resources := served.New([]metav1.APIResource{status, v2, v1, v2})

	for label, test := range map[string]struct {
		key  served.Key
		want metav1.APIResource
	}{
		"a resource":              {served.ByResource(name), v2},
		"a version of a resource": {served.ByVersionedResource(name.WithVersion("v1")), v1},
		"a kind":                  {served.ByKind(kind), v2},
		"a version of a kind":     {served.ByVersionedKind(kind.WithVersion("v1")), v1},
		"another version":         {key: served.ByVersionedKind(kind.WithVersion("v3"))},
		"another group":           {key: served.ByResource(schema.GroupResource{Resource: "widgets"})},
		"a subresource":           {key: served.ByVersionedResource(served.NameOf(status))},
	} {
		if got, found := resources.Find(test.key); !cmp.Equal(got, test.want) || found != (test.want.Name != "") {
			t.Errorf("%s: got %v (%t), want %v", label, got, found, test.want)
		}
	}
	got := [][]metav1.APIResource{resources.All(), resources.Preferred()}
	if diff := cmp.Diff([][]metav1.APIResource{{v2, v1}, {v2}}, got) + cmp.Diff([]string{"v2", "v1"}, resources.Versions(name)); diff != "" {
		t.Error(diff)
	}
}
