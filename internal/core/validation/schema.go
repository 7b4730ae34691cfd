package validation

import (
	"context"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// Schema is one version of a CRD, compiled by the API server's own libraries.
type Schema struct {
	structural *structuralschema.Structural
	validator  validation.SchemaValidator
	// rules is nil if the schema has no CEL rule.
	rules         *cel.Validator
	ignoresStatus bool
}

func compile(version apiextensionsv1.CustomResourceDefinitionVersion) (*Schema, error) {
	var props apiextensions.JSONSchemaProps
	err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(version.Schema.OpenAPIV3Schema, &props, nil)
	if err != nil {
		return nil, err
	}
	structural, err := structuralschema.NewStructural(&props)
	if err != nil {
		return nil, err
	}
	validator, _, err := validation.NewSchemaValidator(&props)
	if err != nil {
		return nil, err
	}
	return &Schema{
		structural:    structural,
		validator:     validator,
		rules:         cel.NewValidator(structural, true, celconfig.PerCallLimit),
		ignoresStatus: version.Subresources != nil && version.Subresources.Status != nil,
	}, nil
}

// Admit prunes and defaults the fields in place and validates them, as a create does. It returns the paths that it pruned.
func (s *Schema) Admit(fields map[string]any) (unknown []string, invalid field.ErrorList) {
	if s.ignoresStatus {
		delete(fields, "status")
	}
	unknown = pruning.PruneWithOptions(fields, s.structural, true, structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})
	defaulting.PruneNonNullableNullsWithoutDefaults(fields, s.structural)
	defaulting.Default(fields, s.structural)

	invalid = validation.ValidateCustomResource(nil, fields, s.validator)
	invalid = append(invalid, listtype.ValidateListSetsAndMaps(nil, s.structural, fields)...)
	// CEL rules assume that the object fits the schema.
	if len(invalid) == 0 && s.rules != nil {
		invalid, _ = s.rules.Validate(context.Background(), nil, s.structural, fields, nil, celconfig.RuntimeCELCostBudget)
	}
	return unknown, invalid
}

// AdmitConverted validates a Tenant that was written as v1beta1 against the schema of v1beta2, which the API server
// does not apply to it, and returns its fields with that schema's defaults. Only the fields that came in `preserved`
// can fail, so the paths of problems start there.
func AdmitConverted(tenant *v1beta2.Tenant) (map[string]any, field.ErrorList, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(tenant)
	if err != nil {
		return nil, nil, err
	}
	gvk := v1beta2.GroupVersion.WithKind("Tenant")
	fields["apiVersion"], fields["kind"] = gvk.ToAPIVersionAndKind()
	_, invalid := SchemaOf(gvk).Admit(fields)
	for _, problem := range invalid {
		problem.Field = "preserved." + problem.Field
	}
	return fields, invalid, nil
}

// Field returns the part of the schema that describes a top-level field. It must not be changed.
func (s *Schema) Field(name string) structuralschema.Structural { return s.structural.Properties[name] }
