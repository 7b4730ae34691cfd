// Package classic compiles the policies that a Tenant has as fields of its spec. They bind every
// caller, and no rule can allow what they deny.
package classic

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

var specPath = field.NewPath("spec")

// source is what checks are compiled from.
type source struct {
	*policy.Compiler
	*v1beta2.TenantSpec
	tenant  string
	classes map[schema.GroupResource]*policy.Class
}

// compilers each return the checks for one policy, or none if the Tenant lacks it. Violations are reported in this order.
var compilers = []func(source) policy.Checks{
	registries, pullPolicies, priorityClasses, runtimeClasses, podMetadata,
	storageClasses, volumeOwnership,
	ingressClasses, hostnames, wildcards, gatewayClasses,
	deviceClasses,
	serviceTypes, serviceMetadata, externalIPs,
}

// Compile returns a Tenant's checks, given its compiled classes.
func Compile(c *policy.Compiler, tenant *v1beta2.Tenant, classes map[schema.GroupResource]*policy.Class) (checks policy.Checks) {
	for _, compile := range compilers {
		checks = append(checks, compile(source{c, &tenant.Spec, tenant.Name, classes})...)
	}
	return checks
}

// onCreate skips updates, for checks of fields that cannot change.
func onCreate(checks ...policy.Check) policy.Checks {
	for i, check := range checks {
		if check.Mutate != nil {
			checks[i].Mutate = func(r *policy.Request) {
				if r.Old == nil {
					check.Mutate(r)
				}
			}
		}
		if check.Validate != nil {
			checks[i].Validate = func(r *policy.Request, outcome *policy.Outcome) {
				if r.Old == nil {
					check.Validate(r, outcome)
				}
			}
		}
	}
	return checks
}

// ifSet returns one value, or none if its text is empty.
func ifSet(path, text string) []policy.Value {
	if text == "" {
		return nil
	}
	return []policy.Value{{Field: path, Text: text}}
}
