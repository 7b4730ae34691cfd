package query

import (
	"cmp"
	"slices"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// Source is a place that gives a role or a grant.
type Source struct {
	// Kind is owner, additional binding, rule binding, rule promotion, TenantOwner, promotion, administrator,
	// replication or setting.
	Kind string `json:"kind"`
	// Declaration names the object, and the field in it.
	Declaration string `json:"declaration"`
	// selected says that it gives its role in only some of the Tenant's namespaces.
	selected bool
}

func (s Source) String() string { return s.Declaration }

// RoleHolder is a subject with a ClusterRole in each namespace of a Tenant, or in those that its sources select.
type RoleHolder struct {
	Tenant  string          `json:"tenant"`
	Role    string          `json:"role"`
	Subject v1beta2.Subject `json:"subject"`
	Sources []Source        `json:"sources"`
	// RoleUnknown says that the role is neither built in nor among what was read.
	RoleUnknown bool `json:"roleUnknown,omitempty"`
}

// GrantHolder is a subject with a cluster-wide grant.
type GrantHolder struct {
	// Tenant is empty for GlobalProxySettings.
	Tenant  string          `json:"tenant,omitempty"`
	Subject v1beta2.Subject `json:"subject"`
	Grant   string          `json:"grant"`
	Source  Source          `json:"source"`
}

// Holdings is who holds what, sorted by Tenant.
type Holdings struct {
	Tenants []string      `json:"tenants"`
	Roles   []RoleHolder  `json:"roles"`
	Grants  []GrantHolder `json:"grants"`
}

// ListHoldings returns the holdings in one Tenant, with the global grants of its subjects, or in all if that is "".
func ListHoldings(w *snapshot.Snapshot, only string, ignore []v1beta2.OwnerKind) Holdings {
	all := Holdings{Tenants: append([]string{}, w.TenantNames()...), Roles: []RoleHolder{}, Grants: []GrantHolder{}}
	if only != "" {
		all.Tenants = []string{only}
	}
	involved := map[v1beta2.Subject]bool{}
	for _, name := range all.Tenants {
		for _, held := range holdersOf(w, w.Tenant(name)) {
			if involved[held.Subject] = true; !slices.Contains(ignore, held.Subject.Kind) {
				all.Roles = append(all.Roles, held)
			}
		}
	}
	for _, held := range grantHolders(w) {
		involved[held.Subject] = involved[held.Subject] || held.Tenant == only
		if !slices.Contains(ignore, held.Subject.Kind) && (only == "" || held.Tenant == only || (held.Tenant == "" && involved[held.Subject])) {
			all.Grants = append(all.Grants, held)
		}
	}
	return all
}

// canonical gives a User with a ServiceAccount's name the kind ServiceAccount, as RBAC does.
func canonical(subject v1beta2.Subject) v1beta2.Subject {
	if subject.Kind == v1beta2.UserOwner {
		return tenancy.Account(subject.Name)
	}
	return subject
}

func grantHolders(w *snapshot.Snapshot) []GrantHolder {
	var holders []GrantHolder
	resources := w.Resources
	for _, subject := range w.Holders() {
		inherent := map[string][]access.Entitlement{}
		for _, grant := range w.GrantsOf(subject) {
			if grant.Inherent() {
				inherent[grant.Tenant] = append(inherent[grant.Tenant], grant.Entitlements(resources)...)
				continue
			}
			source := Source{Kind: "setting", Declaration: grant.Origin()}
			if !grant.Delegated() && grant.Tenant != "" && isOwner(w, grant.Tenant, subject) {
				source.Kind = "owner"
			}
			for _, entitlement := range access.Beyond(grant.Entitlements(resources), inherent[grant.Tenant]) {
				holders = append(holders, GrantHolder{Tenant: grant.Tenant, Subject: subject, Grant: entitlement.String(), Source: source})
			}
		}
	}
	holders = append(holders, bareMembers(w)...)
	// Global grants come last.
	order := func(held GrantHolder) string { return cmp.Or(held.Tenant, "~") }
	slices.SortStableFunc(holders, func(a, b GrantHolder) int {
		return cmp.Or(cmp.Compare(order(a), order(b)), tenancy.CompareSubjects(a.Subject, b.Subject), cmp.Compare(a.Grant, b.Grant))
	})
	return holders
}

// bareMembers returns the members whom no role would show: those of a ProxySetting, and owners with no role.
func bareMembers(w *snapshot.Snapshot) (members []GrantHolder) {
	for _, d := range w.Declarations() {
		if d.Source.Kind == access.SettingKind && !access.MatchesNoCaller(d.Subjects[0]) {
			source := Source{Kind: "setting", Declaration: d.Source.String() + " " + d.Path}
			members = append(members, GrantHolder{w.TenantOf(d.Source.Namespace).Name, d.Subjects[0], membership, source})
		}
	}
	for _, name := range w.TenantNames() {
		for _, owner := range w.Owners(name) {
			if len(owner.ClusterRoles) == 0 && !access.MatchesNoCaller(owner.Subject) {
				members = append(members, GrantHolder{name, owner.Subject, membership, Source{Kind: "owner", Declaration: "Tenant/" + name}})
			}
		}
	}
	return members
}

const membership = "list the Tenant and its namespaces"

func isOwner(w *snapshot.Snapshot, tenant string, subject v1beta2.Subject) bool {
	_, found := slices.BinarySearchFunc(w.Owners(tenant), subject, func(owner tenancy.Owner, wanted v1beta2.Subject) int {
		return tenancy.CompareSubjects(owner.Subject, wanted)
	})
	return found
}

func realNamespaces(w *snapshot.Snapshot, tenant *tenancy.Tenant) []string {
	return slices.DeleteFunc(w.Members(tenant), snapshot.IsPlaceholder)
}
