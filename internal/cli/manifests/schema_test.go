package manifests

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"sigs.k8s.io/yaml"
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

func TestAKindNeedsOnlyItsCRD(t *testing.T) {
	var crd apiextensionsv1.CustomResourceDefinition
	definition := "spec:\n group: netbird.io\n names: {kind: Range}\n versions:\n - name: v1\n   served: true\n   schema:\n    openAPIV3Schema:" +
		strings.ReplaceAll(rangeSchema, "\n", "\n     ")
	if err := yaml.Unmarshal([]byte(definition), &crd); err != nil {
		t.Fatal(err)
	}
	for fields, want := range map[string]string{
		"{to: 5}":        "[]",
		"{to: 4}":        "[spec: Invalid value: from is past to]",
		"{tags: [a, a]}": `[spec.tags[1]: Duplicate value: "a"]`,
	} {
		r := reader{kinds: newKinds([]*apiextensionsv1.CustomResourceDefinition{&crd})}
		if _, err := r.readDocuments("a.yaml", []byte("{apiVersion: netbird.io/v1, kind: Range, metadata: {name: r}, spec: "+fields+"}")); err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(r.documents[0].Problems); got != want {
			t.Errorf("%s: got %s, want %s", fields, got, want)
		}
	}
}

func TestReusingValidatorAgreesWithTheAPIServers(t *testing.T) {
	var schema spec.Schema
	if err := yaml.Unmarshal([]byte(rangeSchema), &schema); err != nil {
		t.Fatal(err)
	}
	reusing, plain := newReusingValidator(&schema), validation.NewSchemaValidatorFromOpenAPI(&schema)
	for text, valid := range map[string]bool{
		`{"spec": {"to": 1, "size": "1Mi", "extra": {"free": null}}}`: true,
		`{}`:           false,
		`{"spec": []}`: false,
		`{"spec": {"to": 10, "from": "x", "size": "much"}}`:                        false,
		`{"spec": {"size": true, "extra": {"id": 1}}}`:                             false,
		`{"spec": {"tags": ["c", "a", "a", "a", "a", "a", "a", "a", "a", null]}}`:  false,
		`{"spec": {"byName": {"a.b": {}, "c": {"id": 1}}}}`:                        false,
		`{"spec": {"a": 1, "b": 1, "c": 1, "d": 1, "e": 1, "f": 1, "g": "seven"}}`: false,
	} {
		var fields object
		if err := json.Unmarshal([]byte(text), &fields); err != nil {
			t.Fatal(err)
		}
		messages := func(validator validation.SchemaCreateValidator) (all []string) {
			for _, err := range validation.ValidateCustomResource(nil, fields, validator) {
				all = append(all, err.Error())
			}
			return slices.Sorted(slices.Values(all))
		}
		got := messages(reusing)
		if diff := cmp.Diff(messages(plain), got); diff != "" || valid != (len(got) == 0) {
			t.Errorf("%s: got %q\n%s", text, got, diff)
		}
	}
}
