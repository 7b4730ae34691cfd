package desired

import (
	"maps"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/tenure-project/tenure/internal/core/quota"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// Objects are the generated objects of one namespace, by kind.
type Objects map[*Kind][]Object

// Generator computes once what all the namespaces of a Tenant have in common.
type Generator struct {
	tenant                       *tenancy.Tenant
	shared                       []quota.Shared
	limitRanges, networkPolicies []Object
}

// NewGenerator takes the generated ResourceQuotas that are stored in all of the Tenant's namespaces.
// Without them, each quota has the full limit that the Tenant declares.
func NewGenerator(tenant *tenancy.Tenant, storedQuotas []Object) Generator {
	return Generator{
		tenant: tenant, shared: SharedQuotas(tenant.Name, tenant.Spec.ResourceQuotas, storedQuotas),
		limitRanges: LimitRanges(tenant), networkPolicies: NetworkPolicies(tenant),
	}
}

// ForNamespace returns every object that the Tenant generates in one of its namespaces, given the model's
// RoleBindings for that namespace and the ResourceQuotas stored in it. The objects have no namespace
// and are shared between calls, so copy one before changing it.
func (g Generator) ForNamespace(bindings map[string]*rbacv1.RoleBinding, storedQuotas []Object) Objects {
	objects := Objects{LimitRange: g.limitRanges, NetworkPolicy: g.networkPolicies, ResourceQuota: ResourceQuotas(g.tenant, g.shared, storedQuotas)}
	for _, name := range slices.Sorted(maps.Keys(bindings)) {
		objects[RoleBinding] = append(objects[RoleBinding], bindings[name])
	}
	return objects
}
