package self

import (
	"errors"
	"fmt"

	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/provenance"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// SpecPath and the name of a Tenant make the path at which the proxy serves its provenance.Spec.
const SpecPath = Path + "/specs/"

// SpecOf returns the effective spec of a Tenant to its owners. Anyone else gets the same error whether or not it exists.
func SpecOf(m *model.Model, caller tenancy.Caller, name string) (*provenance.Spec, error) {
	tenant := m.Tenant(name)
	switch {
	case tenant == nil || !owned(m, caller).Has(name):
		return nil, fmt.Errorf("you own no Tenant %q, and only its owners may read a Tenant's spec", name)
	case tenant.Err != nil:
		return nil, errors.New("the Tenant has no effective spec: " + whyFrozen(tenant))
	}
	return provenance.Of(tenant.Effective)
}
