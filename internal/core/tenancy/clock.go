package tenancy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// This file is about the rights that end by themselves. The model reads no clock: it is told the time.

// Expiry is a declared right with an end.
type Expiry struct {
	v1beta2.Expiration

	// Tenant is empty for a global grant.
	Tenant      string `json:"tenant,omitempty"`
	Declaration string `json:"declaration"`
}

// timer has the times at which something must be derived anew.
type timer struct {
	times    []time.Time
	expiries []Expiry
	refresh  func()
}

// Now returns the time that the model was last told.
func (m *Model) Now() time.Time { return m.now }

// Passed reports whether a time, which may be nil, has come.
func (m *Model) Passed(deadline *metav1.Time) bool {
	return deadline != nil && !m.now.Before(deadline.Time)
}

// SetTime moves the model to a time, in either direction. It reports whether that changed anything.
func (m *Model) SetTime(now time.Time) (changed bool) {
	previous := m.now
	if m.now = now; !now.Before(previous) && (m.next.IsZero() || now.Before(m.next)) {
		return false
	}
	m.next = time.Time{}
	// A refresh replaces timers.
	for _, due := range slices.Collect(maps.Values(m.timers)) {
		m.await(due.times)
		if slices.ContainsFunc(due.times, func(at time.Time) bool { return previous.Before(at) != now.Before(at) }) {
			due.refresh()
			changed = true
		}
	}
	return changed
}

// NextChange returns a time before which SetTime changes nothing, or zero if it never will.
func (m *Model) NextChange() time.Time { return m.next }

func (m *Model) await(times []time.Time) {
	for _, at := range times {
		if m.now.Before(at) && (m.next.IsZero() || at.Before(m.next)) {
			m.next = at
		}
	}
}

// SetTimer has refresh called whenever the time crosses one of an object's expiries or further times.
func (m *Model) SetTimer(of Referrer, refresh func(), expiries []Expiry, further ...*metav1.Time) {
	set := timer{expiries: expiries, refresh: refresh}
	for _, expiry := range expiries {
		set.times = append(set.times, expiry.ExpiresAt.Time)
	}
	for _, at := range further {
		if at != nil {
			set.times = append(set.times, at.Time)
		}
	}
	if delete(m.timers, of); len(set.times) > 0 {
		m.timers[of] = set
		m.await(set.times)
	}
}

// Expiries returns all that are yet to come, the soonest first.
func (m *Model) Expiries() (coming []Expiry) {
	for _, set := range m.timers {
		coming = append(coming, set.expiries...)
	}
	return m.coming(coming)
}

// Expirations returns the first of those that a Tenant and its TenantOwners declare, as its status lists them.
func (m *Model) Expirations(tenant string) (first []v1beta2.Expiration) {
	const most = 50
	coming := m.coming(slices.Clone(m.timers[Referrer{Kind: tenantKind, Name: tenant}].expiries))
	for _, expiry := range coming[:min(len(coming), most)] {
		first = append(first, expiry.Expiration)
	}
	return first
}

func (m *Model) coming(all []Expiry) []Expiry {
	slices.SortFunc(all, func(a, b Expiry) int {
		return cmp.Or(a.ExpiresAt.Compare(b.ExpiresAt.Time), cmp.Compare(a.Tenant, b.Tenant), CompareSubjects(a.Subject, b.Subject),
			cmp.Compare(a.Declaration, b.Declaration))
	})
	return slices.DeleteFunc(all, func(expiry Expiry) bool { return m.Passed(&expiry.ExpiresAt) })
}

// Expiring gathers the expiries of one object.
type Expiring struct {
	Tenant string
	All    []Expiry
}

// Add does nothing for a right without an end.
func (e *Expiring) Add(at *metav1.Time, subject v1beta2.Subject, right, declaration string) {
	if at != nil {
		e.All = append(e.All, Expiry{v1beta2.Expiration{Subject: subject, Right: right, ExpiresAt: metav1.NewTime(at.UTC())}, e.Tenant, declaration})
	}
}

// AddGrants takes the declaration of a field that holds the grants.
func (e *Expiring) AddGrants(grants v1beta2.ProxyGrants, subject v1beta2.Subject, declaration func(field string) string) {
	for i, entry := range grants.ClusterResources {
		if entry.ExpiresAt != nil {
			right := fmt.Sprintf("sight of %s with %s", strings.Join(entry.Resources, ", "), metav1.FormatLabelSelector(entry.Selector))
			e.Add(entry.ExpiresAt, subject, right, declaration(fmt.Sprintf(".clusterResources[%d]", i)))
		}
	}
	for i, entry := range grants.ProxySettings {
		if entry.ExpiresAt != nil {
			e.Add(entry.ExpiresAt, subject, "sight of "+string(entry.Kind), declaration(fmt.Sprintf(".proxySettings[%d]", i)))
		}
	}
}

// EachNamespace stands for the binding's own namespace, in the name of a ServiceAccount that gives none.
const EachNamespace = "*"

func (e *Expiring) addBindings(tenant *Tenant, path string, bindings []v1beta2.AdditionalRoleBinding) {
	for i, binding := range bindings {
		if binding.ExpiresAt == nil {
			continue
		}
		for _, subject := range binding.Subjects {
			e.Add(binding.ExpiresAt, SubjectOf(subject, EachNamespace), "the role "+binding.ClusterRoleName,
				tenant.Declaration(fmt.Sprintf("%s[%d]", path, i)))
		}
	}
}

func ownership(roles []string) string {
	return "ownership, with the roles [" + strings.Join(roles, ", ") + "]"
}

// refreshExpiries sets the timer of a Tenant.
func (m *Model) refreshExpiries(name string) {
	found := Expiring{Tenant: name}
	if tenant := m.tenants[name]; tenant != nil {
		found.All = slices.Clip(tenant.expiries)
		for _, joined := range m.joining(tenant) {
			if owner := m.tenantOwners[joined].Spec; owner.ExpiresAt != nil {
				found.Add(owner.ExpiresAt, owner.Subject, ownership(owner.ClusterRoles), tenantOwnerKind+"/"+joined)
			}
		}
	}
	m.SetTimer(Referrer{Kind: tenantKind, Name: name}, func() {
		change := Change{Tenants: []string{name}}
		for _, expiry := range found.All {
			subject := Canonical(expiry.Subject)
			if strings.Contains(subject.Name, ":"+EachNamespace+":") {
				subject = v1beta2.Subject{Kind: v1beta2.GroupOwner, Name: serviceaccount.AllServiceAccountsGroup}
			}
			change.Subjects = append(change.Subjects, subject)
		}
		m.changed(change)
	}, found.All)
}

func (t *Tenant) compileExpiries() []Expiry {
	found := Expiring{Tenant: t.Name}
	for i, owner := range t.Spec.Owners {
		declaration := func(field string) string { return t.Declaration(fmt.Sprintf("spec.owners[%d]%s", i, field)) }
		if found.AddGrants(owner.ProxyGrants, owner.Subject, declaration); owner.ExpiresAt != nil {
			found.Add(owner.ExpiresAt, owner.Subject, ownership(owner.ClusterRoles), declaration(""))
		}
	}
	found.addBindings(t, "spec.additionalRoleBindings", t.Spec.AdditionalRoleBindings)
	for _, block := range t.permissions {
		found.addBindings(t, block.path.Child("bindings").String(), block.Bindings)
	}
	return found.All
}

// HasExpiredIn reports whether a right that the Tenant of a namespace gave the caller has expired.
func (m *Model) HasExpiredIn(namespace string, caller Caller) bool {
	if len(m.timers) == 0 {
		return false
	}
	tenant := m.TenantOf(namespace)
	return tenant != nil && slices.ContainsFunc(m.timers[Referrer{Kind: tenantKind, Name: tenant.Name}].expiries, func(expiry Expiry) bool {
		expiry.Name = strings.Replace(expiry.Name, ":"+EachNamespace+":", ":"+namespace+":", 1)
		return m.Passed(&expiry.ExpiresAt) && caller.Is(expiry.Subject)
	})
}

// GivesRole reports whether the Tenant of a namespace gives a subject a role in it now.
func (m *Model) GivesRole(namespace string, subject v1beta2.Subject, role string) bool {
	for _, binding := range m.RoleBindingsIn(m.TenantOf(namespace), namespace) {
		names := func(named rbacv1.Subject) bool { return SubjectOf(named, namespace) == subject }
		if binding.RoleRef.Name == role && slices.ContainsFunc(binding.Subjects, names) {
			return true
		}
	}
	return false
}
