package reconciler

import (
	"slices"

	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// ActiveMembers returns a Tenant, or nil, and those of its namespaces that are not terminating.
func ActiveMembers(state model.Reader, name string) (tenant *tenancy.Tenant, namespaces []string) {
	state.Read(func(m *model.Model) {
		if tenant = m.Tenant(name); tenant != nil {
			namespaces = slices.DeleteFunc(m.Members(tenant), func(member string) bool { return m.Namespace(member).DeletionTimestamp != nil })
		}
	})
	return tenant, namespaces
}
