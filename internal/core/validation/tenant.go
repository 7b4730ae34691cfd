package validation

import (
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// PreservedProblems validates a Tenant that was written as v1beta1 against the schema of v1beta2, which
// the API server does not apply to it. Only the fields that came in `preserved` can fail, so paths start there.
func PreservedProblems(tenant *v1beta2.Tenant) (field.ErrorList, error) {
	_, invalid, err := AdmitConverted(tenant)
	return invalid, err
}

// AdmitConverted is PreservedProblems, and also returns the Tenant's fields with the defaults of v1beta2.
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
