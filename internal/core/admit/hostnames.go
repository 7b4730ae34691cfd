package admit

import (
	"path"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/hostname"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// validateHostnames denies the hostnames that a write brings in and that are in use outside the Tenant, and reserves the others.
// allowed are those that a policy of the Tenant lists.
func (a *admission) validateHostnames(tenant *tenancy.Tenant, allowed []string) {
	before, after := hostname.NamesOf(a.oldObject), hostname.NamesOf(a.newObject)
	if len(before)+len(after) == 0 {
		return
	}
	claim := &hostname.Claim{
		View:   hostname.View{Overlapping: a.cluster.Hostnames, TenantOf: model.TenantNames(a.state)},
		Tenant: tenant.Name, Object: path.Join(a.Resource.String(), a.Namespace, a.Object().Name), Shareable: sets.New[string](),
	}
	var config *tenancy.Configuration
	a.state.Read(func(m *model.Model) {
		config = m.Configuration()
		claim.Shareable.Insert(hostname.Shared(m.Namespace(a.Namespace))...)
	})
	for _, host := range allowed {
		claim.Shareable.Insert(hostname.Normalize(host))
	}
	had, has := textsOf(before), textsOf(after)
	claim.Dropped = sets.List(had.Difference(has))
	if tenant.Allows(v1beta2.AllowSharedHostnames) {
		claim.Shareable = has
	}
	for _, name := range after {
		if had.Has(name.Text) {
			continue
		}
		switch own, foreign := claim.Standing(tenant.Name, name.Text); {
		case own:
		case foreign && !claim.Shareable.Has(name.Text):
			a.result.Violations = append(a.result.Violations, hostname.Taken(name))
		default:
			claim.Added = append(claim.Added, name)
		}
	}
	if len(claim.Added)+len(claim.Dropped) > 0 {
		a.result.Reservations = append(a.result.Reservations, budget.ReserveHostnames(config, claim))
	}
}

func textsOf(names []hostname.Name) sets.Set[string] {
	texts := sets.New[string]()
	for _, name := range names {
		texts.Insert(name.Text)
	}
	return texts
}
