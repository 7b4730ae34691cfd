package model

import (
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	tenure "github.com/tenure-project/tenure/api/tenure/v1alpha1"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/class"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// checkTenant lets a Tenant wait for a class that does not exist yet.
func checkTenant(object *v1beta2.Tenant, in Environment) tenancy.Findings {
	tenant := tenancy.CompileTenant(object, in.Classes...)
	findings := tenant.AsWritten(findingsOf(tenant, in), false)
	if tenant.Err != nil && !errors.Is(tenant.Err, class.ErrMissing) {
		findings.Problems = append(findings.Problems,
			field.Invalid(field.NewPath("spec", "className"), object.Spec.ClassName, tenant.Err.Error()))
	}
	return findings
}

func findingsOf(tenant *tenancy.Tenant, in Environment) tenancy.Findings {
	ofRules := tenant.CheckRulesIn(in.Configuration, in.Served)
	return tenancy.Findings{
		Problems: slices.Concat(tenant.Problems, ofRules.Problems),
		Warnings: slices.Concat(tenant.Warnings, access.Warnings(access.TenantDeclarations(tenant)), ofRules.Warnings),
	}
}

func checkClass(object *tenure.TenantClass, in Environment) (findings tenancy.Findings) {
	sample, complete, problems := class.Sample(object)
	if findings.Problems = problems; len(problems) == 0 {
		tenant := tenancy.CompileSample(sample)
		findings = tenant.AsWritten(findingsOf(tenant, in), true)
	}
	if !complete && len(problems) == 0 {
		// What is wrong may come of the values that are left out. Each Tenant is checked with its own.
		findings.Problems = nil
	}
	for _, other := range in.Classes {
		if object.Spec.Default && other.Spec.Default && other.Name != object.Name {
			findings.Problems = append(findings.Problems,
				field.Forbidden(field.NewPath("spec", "default"), "the TenantClass "+other.Name+" is the default already"))
		}
	}
	return findings
}
