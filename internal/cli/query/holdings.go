package query

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/replication"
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
func ListHoldings(s *snapshot.Snapshot, only string, ignore []v1beta2.OwnerKind) Holdings {
	all := Holdings{Tenants: append([]string{}, s.TenantNames()...), Roles: []RoleHolder{}, Grants: []GrantHolder{}}
	if only != "" {
		all.Tenants = []string{only}
	}
	involved := map[v1beta2.Subject]bool{}
	for _, name := range all.Tenants {
		for _, held := range holdersOf(s, s.Tenant(name)) {
			involved[held.Subject] = true
			if !slices.Contains(ignore, held.Subject.Kind) {
				all.Roles = append(all.Roles, held)
			}
		}
	}
	for _, held := range grantHolders(s) {
		involved[held.Subject] = involved[held.Subject] || held.Tenant == only
		if !slices.Contains(ignore, held.Subject.Kind) && (only == "" || held.Tenant == only || (held.Tenant == "" && involved[held.Subject])) {
			all.Grants = append(all.Grants, held)
		}
	}
	return all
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

// eachNamespace stands for the binding's own namespace, in the name of a ServiceAccount that gives none.
const eachNamespace = "*"

// roleHolders gathers the sources of each role and subject in one Tenant.
type roleHolders struct {
	*snapshot.Snapshot
	tenant *tenancy.Tenant
	found  map[holding][]Source
}

type holding struct {
	role    string
	subject v1beta2.Subject
}

// holdersOf returns a Tenant's holders, sorted by role and subject.
func holdersOf(s *snapshot.Snapshot, tenant *tenancy.Tenant) (holders []RoleHolder) {
	h := roleHolders{s, tenant, map[holding][]Source{}}
	h.addOwners()
	h.addBindings()
	h.addReplicated()
	for held, sources := range h.found {
		holders = append(holders, RoleHolder{
			Tenant: tenant.Name, Role: held.role, Subject: held.subject, Sources: sources,
			RoleUnknown: !strings.Contains(held.role, "/") && !s.HasRole(types.NamespacedName{Name: held.role}),
		})
	}
	slices.SortFunc(holders, func(a, b RoleHolder) int {
		return cmp.Or(cmp.Compare(a.Role, b.Role), tenancy.CompareSubjects(a.Subject, b.Subject))
	})
	return holders
}

func (h roleHolders) add(subject v1beta2.Subject, source Source, roles ...string) {
	for _, role := range roles {
		if held := (holding{role, tenancy.Canonical(subject)}); !slices.Contains(h.found[held], source) {
			h.found[held] = append(h.found[held], source)
		}
	}
}

// onlyIn narrows a source to some of the Tenant's namespaces.
func (s Source) onlyIn(namespaces []string) Source {
	return Source{s.Kind + " in selected namespaces", s.Declaration + " (now in: " + policy.Enumerate(namespaces) + ")", true}
}

func (h roleHolders) declared(kind, field string) Source {
	return Source{Kind: kind, Declaration: "Tenant/" + h.tenant.Name + " " + field}
}

// withEditor adds the role that an owner has whatever its list says.
func withEditor(roles []string) []string { return append(slices.Clone(roles), tenancy.EditorRole) }

func (h roleHolders) addOwners() {
	for i, owner := range h.tenant.Spec.Owners {
		h.add(owner.Subject, h.declared("owner", fmt.Sprintf("spec.owners[%d]", i)), withEditor(owner.ClusterRoles)...)
	}
	config := h.Configuration()
	for _, owner := range h.Owners(h.tenant.Name) {
		for _, route := range owner.Routes {
			switch route.Kind {
			case tenancy.Promoted:
				source := Source{Kind: "promotion", Declaration: "the label " + v1beta2.OwnerPromotionLabel}
				h.add(owner.Subject, source, withEditor(config.Spec.RBAC.PromotionClusterRoles)...)
			case tenancy.Administering:
				source := Source{Kind: "administrator", Declaration: "CapsuleConfiguration/" + config.Name + " spec.administrators"}
				h.add(owner.Subject, source, config.Spec.RBAC.AdministrationClusterRoles...)
			case tenancy.Joined:
				source := Source{Kind: "TenantOwner", Declaration: "TenantOwner/" + route.TenantOwner}
				h.add(owner.Subject, source, withEditor(h.TenantOwner(route.TenantOwner).Spec.ClusterRoles)...)
			case tenancy.Listed:
			}
		}
	}
}

func (h roleHolders) addBindings() {
	add := func(binding v1beta2.AdditionalRoleBinding, source Source) {
		for _, subject := range binding.Subjects {
			h.add(tenancy.SubjectOf(subject, eachNamespace), source, binding.ClusterRoleName)
		}
	}
	for i, binding := range h.tenant.Spec.AdditionalRoleBindings {
		add(binding, h.declared("additional binding", fmt.Sprintf("spec.additionalRoleBindings[%d]", i)))
	}
	for _, grant := range h.RuleGrants(h.tenant) {
		source := h.declared("rule binding", grant.Path.String())
		if grant.Promotion {
			source.Kind = "rule promotion"
		}
		if !grant.Everywhere {
			source = source.onlyIn(grant.Namespaces)
		}
		add(grant.AdditionalRoleBinding, source)
	}
}

// addReplicated adds the RoleBindings that replications create. A Role, which is each namespace's own, is spelled Role/NAME.
func (h roleHolders) addReplicated() {
	type given struct {
		holding
		by string
	}
	places, members := map[given][]string{}, h.Members(h.tenant)
	var order []given
	for _, namespace := range members {
		for _, name := range h.BindingsIn(namespace) {
			binding := h.StoredBinding(types.NamespacedName{Namespace: namespace, Name: name}).(*rbacv1.RoleBinding)
			by, replicated := replicationOf(h.Snapshot, binding)
			for i := 0; replicated && i < len(binding.Subjects); i++ {
				role := strings.TrimPrefix(binding.RoleRef.Kind+"/"+binding.RoleRef.Name, "ClusterRole/")
				key := given{holding{role, tenancy.SubjectOf(binding.Subjects[i], eachNamespace)}, by}
				order, places[key] = append(order, key), slices.Compact(append(places[key], namespace))
			}
		}
	}
	for _, key := range order {
		source := Source{Kind: "replication", Declaration: key.by}
		if len(places[key]) < len(members) || strings.Contains(key.role, "/") {
			source = source.onlyIn(places[key])
		}
		h.add(key.subject, source, key.role)
	}
}

// replicationOf names the replication that manages an object.
func replicationOf(s *snapshot.Snapshot, object client.Object) (name string, replicated bool) {
	if object.GetLabels()[v1beta2.ManagedByLabel] != v1beta2.ByReplications {
		return "", false
	}
	for _, r := range s.Trackers(snapshot.KeyOf(object)) {
		if r.Global != nil {
			return replication.GlobalKind + "/" + r.Name, true
		}
		name = replication.LocalKind + "/" + r.Namespace + "/" + r.Name
	}
	return name, name != ""
}
