package query

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apiserver/pkg/authentication/user"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// Source is a place that gives a role or a grant.
type Source struct {
	// Kind is owner, additional binding, rule binding, rule promotion, TenantOwner, promotion, administrator,
	// replication, binding, request or setting.
	Kind string `json:"kind"`
	// Declaration names the object, and the field in it.
	Declaration string `json:"declaration"`
	// ExpiresAt is empty for what lasts.
	ExpiresAt string `json:"expiresAt,omitempty"`
	// selected says that it gives its role in only some of the Tenant's namespaces, which namespaces has with commas between.
	selected   bool
	namespaces string
}

func (s Source) String() string { return s.Declaration }

// RoleHolder is a subject with a ClusterRole in each namespace of a Tenant, or in those that its sources select.
type RoleHolder struct {
	Tenant  string          `json:"tenant"`
	Role    string          `json:"role"`
	Subject v1beta2.Subject `json:"subject"`
	Sources []Source        `json:"sources"`
	// Everywhere says that the role holds in all of the Tenant's namespaces. Namespaces are those in which it holds now.
	Everywhere bool     `json:"everywhere"`
	Namespaces []string `json:"namespaces"`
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
	// Bindings are those outside the Tenants.
	Bindings []OutsideBinding `json:"bindings"`
	// OnRequest is who could ask for a role, and Expiring what is about to end.
	OnRequest []Offer          `json:"onRequest,omitempty"`
	Expiring  []tenancy.Expiry `json:"expiring,omitempty"`
	// Namespaces has those of each Tenant.
	Namespaces map[string][]string `json:"namespaces"`
}

// OutsideBinding is a role that a subject holds cluster-wide, or in a namespace of no Tenant.
type OutsideBinding struct {
	Subject   v1beta2.Subject `json:"subject"`
	Role      string          `json:"role"`
	Namespace string          `json:"namespace,omitempty"`
	Source    Source          `json:"source"`
}

// Selection says which holdings to list. The zero value lists all.
type Selection struct {
	// Tenant narrows them to that one, and to the global grants of its subjects.
	Tenant string
	Ignore []v1beta2.OwnerKind
	// Callers narrow them to what any of them holds, by name or through a group.
	Callers []tenancy.Caller
}

func (o Selection) takes(subject v1beta2.Subject) bool {
	return !slices.Contains(o.Ignore, subject.Kind) &&
		(len(o.Callers) == 0 || slices.ContainsFunc(o.Callers, func(caller tenancy.Caller) bool {
			return caller.Is(subject)
		}))
}

// ListHoldings returns the selected holdings.
func ListHoldings(s *snapshot.Snapshot, selection Selection) Holdings {
	only := selection.Tenant
	all := Holdings{
		Tenants: append([]string{}, s.TenantNames()...), Roles: []RoleHolder{}, Grants: []GrantHolder{},
		Bindings: outsideBindings(s, selection), Namespaces: map[string][]string{},
	}
	if only != "" {
		all.Tenants = []string{only}
	}
	involved := map[v1beta2.Subject]bool{}
	for _, name := range all.Tenants {
		all.Namespaces[name] = realMembers(s, s.Tenant(name))
		all.OnRequest = append(all.OnRequest, slices.DeleteFunc(offersIn(s, s.Tenant(name)), func(offer Offer) bool {
			return !selection.takes(offer.Subject)
		})...)
		for _, held := range holdersOf(s, s.Tenant(name), true) {
			involved[held.Subject] = true
			if selection.takes(held.Subject) {
				all.Roles = append(all.Roles, held)
			} else if own, is := held.forAccount(selection); is {
				all.Roles = append(all.Roles, own)
			}
		}
	}
	for _, held := range grantHolders(s) {
		involved[held.Subject] = involved[held.Subject] || held.Tenant == only
		if selection.takes(held.Subject) && (only == "" || held.Tenant == only || (held.Tenant == "" && involved[held.Subject])) {
			all.Grants = append(all.Grants, held)
		}
	}
	all.Expiring = slices.DeleteFunc(s.Expiries(), func(expiry tenancy.Expiry) bool {
		return !selection.takes(expiry.Subject) || only != "" && expiry.Tenant != only && (expiry.Tenant != "" || !involved[expiry.Subject])
	})
	return all
}

// forAccount narrows a role of each namespace's own ServiceAccount to a selected one.
func (h RoleHolder) forAccount(selection Selection) (_ RoleHolder, selected bool) {
	for _, namespace := range h.Namespaces {
		account := h.Subject
		if account.Name = strings.Replace(account.Name, ":"+eachNamespace+":", ":"+namespace+":", 1); selection.takes(account) {
			h.Subject, h.Everywhere, h.Namespaces = account, false, []string{namespace}
			return h, true
		}
	}
	return h, false
}

func realMembers(s *snapshot.Snapshot, tenant *tenancy.Tenant) []string {
	return append([]string{}, slices.DeleteFunc(s.Members(tenant), snapshot.IsPlaceholder)...)
}

// outsideBindings has, for callers, all that names them. Otherwise it has the cluster-wide ones, less Kubernetes' and Tenure's own.
func outsideBindings(s *snapshot.Snapshot, selection Selection) []OutsideBinding {
	found := []OutsideBinding{}
	for _, subject := range s.BoundSubjects() {
		if !selection.takes(subject) {
			continue
		}
		for _, binding := range s.BindingsOf(subject) {
			stored := s.StoredBinding(binding.NamespacedName)
			stock := stored.GetLabels()["kubernetes.io/bootstrapping"] != "" || subject.Name == user.SystemPrivilegedGroup
			switch {
			case s.TenantOf(binding.Namespace) != nil, stock && (len(selection.Callers) == 0 || strings.HasSuffix(subject.Name, "authenticated")):
			case len(selection.Callers) > 0, binding.Namespace == "" && !snapshot.IsGenerated(stored):
				found = append(found, OutsideBinding{subject, shortRoleName(binding.Role), binding.Namespace, bindingSource(s, binding)})
			}
		}
	}
	return found
}

// shortRoleName spells a Role, which is each namespace's own, as Role/NAME.
func shortRoleName(role types.NamespacedName) string {
	if role.Namespace == "" {
		return role.Name
	}
	return "Role/" + role.Name
}

func bindingSource(s *snapshot.Snapshot, binding access.Binding) Source {
	if by, replicated := replicationOf(s, s.StoredBinding(binding.NamespacedName)); replicated {
		return Source{Kind: "replication", Declaration: by}
	}
	return Source{Kind: "binding", Declaration: bindingName(binding)}
}

func grantHolders(s *snapshot.Snapshot) []GrantHolder {
	var holders []GrantHolder
	for _, subject := range s.Holders() {
		inherent, owned := map[string][]access.Entitlement{}, sets.New(s.TenantsOwnedBy(subject)...)
		for _, grant := range s.GrantsOf(subject) {
			if grant.Inherent() {
				inherent[grant.Tenant] = append(inherent[grant.Tenant], grant.Entitlements(s.Resources)...)
				continue
			}
			source := Source{Kind: "setting", Declaration: grant.Origin()}
			if !grant.Delegated() && owned.Has(grant.Tenant) {
				source.Kind = "owner"
			}
			for _, entitlement := range access.Beyond(grant.Entitlements(s.Resources), inherent[grant.Tenant]) {
				holders = append(holders, GrantHolder{Tenant: grant.Tenant, Subject: subject, Grant: entitlement.String(), Source: source})
			}
		}
	}
	holders = append(holders, bareMembers(s)...)
	// Global grants come last.
	order := func(held GrantHolder) string { return cmp.Or(held.Tenant, "~") }
	slices.SortStableFunc(holders, func(a, b GrantHolder) int {
		return cmp.Or(cmp.Compare(order(a), order(b)), tenancy.CompareSubjects(a.Subject, b.Subject), cmp.Compare(a.Grant, b.Grant))
	})
	return holders
}

// bareMembers returns the members whom no role would show: those of a ProxySetting, and owners with no role.
func bareMembers(s *snapshot.Snapshot) (members []GrantHolder) {
	for _, d := range s.Declarations() {
		if d.Source.Kind == access.SettingKind && !access.MatchesNoCaller(d.Subjects[0]) {
			source := Source{Kind: "setting", Declaration: d.Source.String() + " " + d.Path}
			members = append(members, GrantHolder{s.TenantOf(d.Source.Namespace).Name, d.Subjects[0], membership, source})
		}
	}
	for _, name := range s.TenantNames() {
		for _, owner := range s.Owners(name) {
			if len(owner.ClusterRoles) == 0 && !access.MatchesNoCaller(owner.Subject) {
				members = append(members, GrantHolder{name, owner.Subject, membership, Source{Kind: "owner", Declaration: "Tenant/" + name}})
			}
		}
	}
	return members
}

const membership = "list the Tenant and its namespaces"
