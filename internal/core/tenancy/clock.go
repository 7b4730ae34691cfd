package tenancy

import (
	"cmp"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// The model reads no clock: it is told the time.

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
	delete(m.timers, of)
	if len(set.times) > 0 {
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
