package templating

import (
	"maps"
	"slices"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// RolesBySubject is what templates see as .tenant.rbac.
func RolesBySubject(owners []v1beta2.Owner, additional []v1beta2.AdditionalRoleBinding) []any {
	// Every owner counts here, not only those of the spec.
	bindings := &v1beta2.Tenant{Spec: v1beta2.TenantSpec{AdditionalRoleBindings: additional}}
	for _, owner := range owners {
		bindings.Spec.Owners = append(bindings.Spec.Owners, v1beta2.OwnerSpec{Owner: owner})
	}
	subjects, byKind := []any{}, bindings.GetClusterRolesBySubject(nil)
	for _, kind := range slices.Sorted(maps.Keys(byKind)) {
		for _, name := range slices.Sorted(maps.Keys(byKind[kind])) {
			roles := slices.Sorted(slices.Values(byKind[kind][name].ClusterRoles))
			subjects = append(subjects, map[string]any{"Kind": kind, "Name": name, "Roles": roles})
		}
	}
	return subjects
}
