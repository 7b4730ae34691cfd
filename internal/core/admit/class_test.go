package admit_test

import "testing"

func TestAClassCannotLeaveOrBreakItsTenants(t *testing.T) {
	const byDefault, byName = `TenantClass standard {spec: {default: true}}`, `TenantClass standard {spec: {default: false}}`
	named := []string{byDefault, tenant(`className: standard`), `Tenant gas {spec: {className: standard}}`}
	definition := `CustomResourceDefinition tenantclasses.tenure-project.github.io {}`
	run(t, map[string]test{
		"deleted while in use":       {user: admin, cluster: named, old: byDefault, denied: "is in use by gas, oil"},
		"deleted while unused":       {user: admin, cluster: []string{byName}, old: byName},
		"its CRD, while in use":      {user: admin, cluster: named, old: definition, denied: "is in use by gas, oil"},
		"its CRD, while unused":      {user: admin, cluster: []string{byName}, old: definition},
		"no longer the default":      {user: admin, cluster: []string{byDefault}, old: byDefault, new: byName, denied: "gas, oil would lose all"},
		"the same, once all name it": {user: admin, cluster: named, old: byDefault, new: byName},
		"a second default":           {user: admin, cluster: named, new: `TenantClass other {spec: {default: true}}`, denied: "is the default already"},
		"needs data that a Tenant lacks": {
			user: admin, cluster: named, old: byDefault, denied: `would break the Tenant "gas"`,
			new: `TenantClass standard {spec: {default: true, template: {nodeSelector: {zone: "{{ tenant.data.zone }}"}}}}`,
		},
	})
}
