package reconciler

import (
	"slices"

	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/cache"
)

// ActiveMembers returns a Tenant, or nil, and those of its namespaces that are not terminating.
func ActiveMembers(model *cache.Tenancy, name string) (tenant *tenancy.Tenant, namespaces []string) {
	model.Read(func(m *tenancy.Model) {
		if tenant = m.Tenant(name); tenant != nil {
			namespaces = slices.DeleteFunc(m.Members(tenant), func(member string) bool { return m.Namespace(member).DeletionTimestamp != nil })
		}
	})
	return tenant, namespaces
}
