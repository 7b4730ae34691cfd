package rules

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

// quotaChecker validates the quota items of one object, whose names must differ across its rules.
type quotaChecker struct {
	// tenant is empty for a RuleStatus.
	tenant string
	names  []string
}

func (q *quotaChecker) check(c *policy.Compiler, path *field.Path, quotas []v1beta2.RuleQuota) {
	for i, quota := range quotas {
		name, hard := path.Index(i).Child("name"), path.Index(i).Child("hard")
		generated := q.tenant + "-" + quota.Name
		switch faults, generatedFaults := validation.IsDNS1123Label(quota.Name), validation.IsDNS1123Subdomain(generated); {
		case len(faults) > 0:
			c.Invalid(name, quota.Name, strings.Join(faults, "; "))
		case slices.Contains(q.names, quota.Name):
			c.Problems = append(c.Problems, field.Duplicate(name, quota.Name))
		case q.tenant != "" && len(generatedFaults) > 0:
			c.Invalid(name, quota.Name, "gives the quota the name "+generated+": "+strings.Join(generatedFaults, "; "))
		}
		q.names = append(q.names, quota.Name)

		if len(quota.Hard) == 0 {
			c.Problems = append(c.Problems, field.Required(hard, "limit at least one resource"))
		}
		for _, resource := range slices.Sorted(maps.Keys(quota.Hard)) {
			if amount := quota.Hard[resource]; amount.Sign() < 0 {
				c.Invalid(hard.Key(string(resource)), amount.String(), "must not be negative")
			}
		}
	}
}
