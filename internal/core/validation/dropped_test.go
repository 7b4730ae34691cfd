package validation_test

import (
	"slices"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/validation"
)

func TestDropped(t *testing.T) {
	var newer apiextensionsv1.CustomResourceDefinitionVersion
	if err := yaml.UnmarshalStrict([]byte(`{schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {
		mode: {type: string, default: plain}, limits: {type: object, default: {}, properties: {most: {type: string, default: "3"}}}}}}}}}`), &newer); err != nil {
		t.Fatal(err)
	}
	dropped, err := validation.SchemaOf(v1beta2.GroupVersion.WithKind("Tenant")).Dropped(newer)
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string][]string{
		`{metadata: {name: a, labels: {a: b}}, spec: {cordoned: true, data: {any: [thing]}}}`: nil,
		`{spec: {rules: [{enforce: {services: {externalIPs: {cidrs: []}}}}]}}`:                nil,
		`{spec: {rules: [{}, {enforce: {newer: {}}}], other: false}}`:                         {"spec.other", "spec.rules[1].enforce.newer"},
		`{spec: {mode: plain, limits: {most: "3"}}, status: {newer: 1}}`:                      nil,
		`{spec: {mode: strict, limits: {most: "4"}}}`:                                         {"spec.limits.most", "spec.mode"},
	} {
		var stored map[string]any
		if err := yaml.Unmarshal([]byte(text), &stored); err != nil {
			t.Fatal(err)
		}
		if got := dropped(stored); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
