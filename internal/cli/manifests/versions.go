package manifests

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta1"
	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/conversion"
)

var (
	oldTenantKind = v1beta1.GroupVersion.WithKind(conversion.Kind)
	tenantKind    = v1beta2.GroupVersion.WithKind(conversion.Kind)
)

// decodeOldTenant returns a v1beta1 Tenant as a cluster would store it, so that nothing else need know that version.
func (k *kinds) decodeOldTenant(fields object, written *source) (client.Object, []Problem) {
	// The CRD asks for this mark, which admission would set.
	if fields["preserved"] == nil {
		fields["preserved"] = object{}
	}
	if preserved, isObject := fields["preserved"].(object); isObject {
		preserved["unsaved"] = true
	}
	old := &v1beta1.Tenant{}
	_, problems := k.strict[oldTenantKind].decode(old, fields, written)
	tenant, faults := conversion.ToV1beta2(old)
	problems = append(problems, problemsOf(faults)...)

	// Any further problem would repeat one that the first schema found.
	invalid := slices.ContainsFunc(problems, func(problem Problem) bool { return !problem.Unknown })
	stored, further := k.admitTenant(tenant)
	if !invalid {
		problems = append(problems, further...)
	}
	return stored, problems
}

// admitTenant defaults and validates a converted Tenant. Only its preserved fields have not met a schema yet.
func (k *kinds) admitTenant(tenant *v1beta2.Tenant) (client.Object, []Problem) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(tenant)
	if err != nil {
		return tenant, []Problem{{Field: "preserved", Detail: err.Error()}}
	}
	stored, problems := k.strict[tenantKind].decode(k.newObject(tenantKind), fields, nil)
	for i := range problems {
		problems[i].Field = "preserved." + problems[i].Field
	}
	return stored, problems
}

// PreservedProblems returns the grounds on which the schema of v1beta2 refuses a Tenant that was written as v1beta1.
func PreservedProblems(tenant *v1beta2.Tenant) ([]Problem, error) {
	known, err := loadKinds()
	if err != nil {
		return nil, fmt.Errorf("loading Tenure's own schemas: %w", err)
	}
	_, problems := known.admitTenant(tenant)
	return problems, nil
}
