package desired_test

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"pgregory.net/rapid"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/desired"
)

func TestOnlyMetadataThatIsAskedForMakesAStamp(t *testing.T) {
	for spec, want := range map[string][]string{
		`{}`: nil,
		`{serviceOptions: {}, podOptions: {additionalMetadata: {}}}`:    nil,
		`{podOptions: {additionalMetadata: {labels: {a: b}}}}`:          {"pods"},
		`{serviceOptions: {additionalMetadata: {annotations: {a: b}}}}`: {"services", "endpointslices.discovery.k8s.io"},
	} {
		var resources []string
		for _, additional := range desired.AdditionalMetadataOf(&oil(t, spec).Spec) {
			resources = append(resources, additional.Resource.String())
		}
		equal(t, resources, want)
	}
}

func TestWhatAnEndpointSliceLacks(t *testing.T) {
	additional := desired.AdditionalMetadataOf(&oil(t, `{serviceOptions: {additionalMetadata: {labels: {a: "1", empty: ""}, annotations: {b: "2"}}}}`).Spec)[1]
	for object, want := range map[string]*v1beta2.Metadata{
		`{}`: &additional.Metadata,
		`{labels: {a: "1", empty: "", own: x}, annotations: {b: "2"}}`:                                 nil,
		`{labels: {a: other, empty: ""}, annotations: {b: "2"}}`:                                       {Labels: pairs{"a": "1"}},
		`{labels: {endpointslice.kubernetes.io/managed-by: endpointslice-controller.k8s.io}}`:          &additional.Metadata,
		`{labels: {endpointslice.kubernetes.io/managed-by: endpointslicemirroring-controller.k8s.io}}`: nil,
	} {
		equal(t, additional.MissingFrom(parse[metav1.ObjectMeta](t, object)), want)
	}
}

func TestOnePatchGivesAnObjectAllOfItsStamp(t *testing.T) {
	entries := rapid.MapOf(rapid.SampledFrom([]string{"a", "b", "c"}), rapid.SampledFrom([]string{"", "1", "2"}))
	rapid.Check(t, func(t *rapid.T) {
		additional := desired.AdditionalMetadata{Metadata: v1beta2.Metadata{Labels: entries.Draw(t, "wanted")}}
		object := &metav1.ObjectMeta{Labels: entries.Draw(t, "stored")}
		want := labels.Merge(object.Labels, additional.Labels)
		if missing := additional.MissingFrom(object); missing != nil {
			object.Labels = labels.Merge(object.Labels, missing.Labels)
		}
		if !labels.Equals(object.Labels, want) || additional.MissingFrom(object) != nil {
			t.Fatalf("the labels are %v, want %v", object.Labels, want)
		}
	})
}
