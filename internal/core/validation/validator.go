package validation

import (
	"fmt"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
)

// keptItems bounds how many items of a list keep their validator.
const keptItems = 8

// reusingValidator is the API server's validator, but keeps the validators of fields between objects. The stock
// one builds them again for every declared field of every object, which makes reading Tenants about 40% slower.
type reusingValidator struct{ root validate.ValueValidator }

// Validate implements validation.SchemaCreateValidator.
func (v reusingValidator) Validate(value any, _ ...validation.ValidationOption) *validate.Result {
	return v.root.Validate(value)
}

func newReusingValidator(schema *spec.Schema) reusingValidator {
	return reusingValidator{root: validatorAt("", *schema)}
}

func validatorAt(path string, schema spec.Schema) validate.ValueValidator {
	later := func(path string, schema spec.Schema) func() validate.ValueValidator {
		return sync.OnceValue(func() validate.ValueValidator { return validatorAt(path, schema) })
	}
	fields := map[string]func() validate.ValueValidator{}
	if len(schema.Properties) > 0 && schema.AdditionalProperties == nil {
		for name, field := range schema.Properties {
			fields[name] = later(strings.TrimPrefix(path+"."+name, "."), field)
		}
		// As a map, an object has only the fields visited that it holds.
		schema.Properties, schema.AdditionalProperties = nil, &spec.SchemaOrBool{Allows: true, Schema: &spec.Schema{}}
	}
	var items []func() validate.ValueValidator
	if schema.Items != nil && schema.Items.Schema != nil {
		for i := range keptItems {
			items = append(items, later(fmt.Sprintf("%s[%d]", path, i), *schema.Items.Schema))
		}
	}

	return validate.NewSchemaValidator(&schema, nil, path, strfmt.Default, func(options *validate.SchemaValidatorOptions) {
		options.NewValidatorForField = func(
			name string, field *spec.Schema, root any, path string, formats strfmt.Registry, _ ...validate.Option,
		) validate.ValueValidator {
			if kept := fields[name]; kept != nil {
				return kept()
			}
			return validate.NewSchemaValidator(field, root, path, formats)
		}
		options.NewValidatorForIndex = func(
			index int, item *spec.Schema, root any, path string, formats strfmt.Registry, _ ...validate.Option,
		) validate.ValueValidator {
			if index < len(items) {
				return items[index]()
			}
			return validate.NewSchemaValidator(item, root, path, formats)
		}
	})
}
