package access

import (
	"slices"
	"strings"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/temporary"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

func (m *Model) ended(d Declaration) bool { return m.Passed(d.ExpiresAt) }

// expireBy has refresh called whenever one of a source's declarations or entries expires.
func (m *Model) expireBy(source Source, declarations []Declaration, refresh func()) {
	found := tenancy.Expiring{Tenant: m.HolderOf(source.Namespace)}
	for _, d := range declarations {
		for _, subject := range d.Subjects {
			found.Add(d.ExpiresAt, subject, "its grants", d.origin(d.Path))
			found.AddGrants(d.ProxyGrants, subject, func(field string) string { return d.origin(d.Path + field) })
		}
	}
	m.SetTimer(tenancy.Referrer(source), refresh, found.All)
}

// Expired reports whether RBAC allows a request in a namespace only by RoleBindings whose time is up. Those stay while no manager runs.
func (m *Model) Expired(caller tenancy.Caller, namespace string, request Request) bool {
	declared := m.HasExpiredIn(namespace, caller)
	if !declared && !slices.ContainsFunc(caller.Groups, temporary.IsGroup) {
		return false
	}
	outlives := func(bound *binding, subject v1beta2.Subject) bool {
		if temporary.IsGroup(subject.Name) {
			return m.heldBy(subject.Name) == nil
		}
		return declared && bound.namespace != "" && strings.HasPrefix(bound.name, tenancy.BindingPrefix) &&
			m.HasExpired(namespace, subject, bound.role.Name)
	}
	expired := false
	for _, subject := range caller.Subjects() {
		for bound := range m.rbac.bySubject[subject] {
			if bound.namespace != "" && bound.namespace != namespace || !m.RoleAllows(bound.role, request) {
				continue
			}
			if expired = outlives(bound, subject); !expired {
				return false
			}
		}
	}
	return expired
}
