package configuration

import (
	"time"

	"github.com/tenure-project/tenure/internal/core/model"
)

// adoptionRecheck is how often the namespaces are looked at until all are labelled.
const adoptionRecheck = time.Second

// noteAdoption ends, for as long as this replica leads, the time in which every write in a Tenant reaches the
// webhooks. Capsule's namespaces lack the labels that route writes, and its dead webhooks keep those from being added first.
func (r *Reconciler) noteAdoption() {
	r.adopted = r.adopted || model.Ask(r.Model, allLabelled)
}

func allLabelled(m *model.Model) bool {
	for _, name := range m.TenantNames() {
		tenant := m.Tenant(name)
		for _, member := range m.Members(tenant) {
			if namespace := m.Namespace(member); namespace.DeletionTimestamp == nil && !tenant.Routes(namespace) {
				return false
			}
		}
	}
	return true
}
