package validation

import (
	"fmt"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

const rangeSchema = `
type: object
required: [spec]
properties:
  spec:
    type: object
    maxProperties: 6
    x-kubernetes-validations: [{rule: self.from <= self.to, message: from is past to}]
    properties:
      from: {type: integer, default: 5}
      to: {type: integer, maximum: 9, default: 9}
      size: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}], pattern: '^\d+Mi$'}
      tags: {type: array, x-kubernetes-list-type: set, items: {type: string, enum: [a, b]}}
      byName: {type: object, additionalProperties: {type: object, required: [id], properties: {id: {type: string}}}}
      extra: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {id: {type: string}}}
`

func TestEveryEmbeddedSchemaCompiles(t *testing.T) {
	if len(schemas()) <= len(CRDs()) {
		t.Errorf("got %d schemas for %d CRDs, of which one has two versions", len(schemas()), len(CRDs()))
	}
	for gvk := range schemas() {
		if SchemaOf(gvk) == nil {
			t.Errorf("%s has no schema", gvk)
		}
	}
}

func TestAdmitDefaultsAndValidates(t *testing.T) {
	version := apiextensionsv1.CustomResourceDefinitionVersion{Schema: &apiextensionsv1.CustomResourceValidation{}}
	if err := yaml.Unmarshal([]byte(rangeSchema), &version.Schema.OpenAPIV3Schema); err != nil {
		t.Fatal(err)
	}
	compiled := must(compile(version))
	for text, want := range map[string]string{
		`{"to": 5}`:            "[] []",
		`{"too": 4}`:           "[spec.too] []",
		`{"to": 4}`:            "[] [spec: Invalid value: from is past to]",
		`{"tags": ["a", "a"]}`: `[] [spec.tags[1]: Duplicate value: "a"]`,
	} {
		var fields map[string]any
		if err := json.Unmarshal([]byte(`{"spec": `+text+`}`), &fields); err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(compiled.Admit(fields)); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestPreservedProblems(t *testing.T) {
	for text, want := range map[string]string{
		`{rules: [{enforce: {action: deny}}]}`:  "",
		`{rules: [{enforce: {action: maybe}}]}`: "preserved.spec.rules[0].enforce.action",
	} {
		var tenant v1beta2.Tenant
		if err := yaml.UnmarshalStrict([]byte("{metadata: {name: oil}, spec: "+text+"}"), &tenant); err != nil {
			t.Fatal(err)
		}
		_, problems, err := AdmitConverted(&tenant)
		got := ""
		for _, problem := range problems {
			got += problem.Field
		}
		if got != want || err != nil {
			t.Errorf("%s: got %v and %v, want a problem at %q", text, problems, err, want)
		}
	}
}
