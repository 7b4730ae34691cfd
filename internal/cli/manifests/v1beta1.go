package manifests

import (
	"maps"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta1"
	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/conversion"
	"github.com/tenure-project/tenure/internal/core/validation"
)

var (
	v1beta1Tenant = v1beta1.GroupVersion.WithKind(conversion.Kind)
	v1beta2Tenant = v1beta2.GroupVersion.WithKind(conversion.Kind)
)

// decodeV1beta1Tenant returns a v1beta1 Tenant as a cluster would store it, so that nothing else needs to know that version.
func decodeV1beta1Tenant(fields object) (client.Object, []Problem) {
	// The CRD asks for this field, which the mutating webhook would set.
	if fields["preserved"] == nil {
		fields["preserved"] = object{}
	}
	if preserved, isObject := fields["preserved"].(object); isObject {
		preserved["unsaved"] = true
	}
	old := &v1beta1.Tenant{}
	_, problems := strictKinds()[v1beta1Tenant].decode(v1beta1Tenant, old, fields)
	tenant, errs := conversion.ToV1beta2(old)
	problems = append(problems, problemsOf(errs)...)

	// Any further problem would repeat one that the first schema found.
	invalid := slices.ContainsFunc(problems, func(problem Problem) bool { return !problem.Unknown })
	converted, further, err := validation.AdmitConverted(tenant)
	stored := newObject(v1beta2Tenant)
	if err == nil {
		clear(fields)
		maps.Copy(fields, converted)
		_, err = unmarshal(fields, stored)
	}
	if err != nil {
		return tenant, append(problems, Problem{Field: "preserved", Detail: err.Error()})
	}
	if !invalid {
		problems = append(problems, problemsOf(further)...)
	}
	return stored, problems
}
