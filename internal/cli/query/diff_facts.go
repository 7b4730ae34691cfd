package query

import (
	"fmt"
	"slices"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

const (
	ownership      = "owner"
	administration = "administrator of every Tenant"
	sight          = "list the namespaces in which it has a role"
)

// side is one snapshot, spelled as facts. Each has the declaration behind it.
type side struct {
	*snapshot.Snapshot
	facts map[Fact]string
	// denied are facts that hold unless a declaration stops them.
	denied map[Fact]string
	roles  map[roleScope]map[roleKey]string
	// offered are the roles of the AccessPolicies.
	offered map[roleKey]string
}

func collect(snap *snapshot.Snapshot) side {
	s := side{Snapshot: snap, facts: map[Fact]string{}, denied: map[Fact]string{}, roles: map[roleScope]map[roleKey]string{}}
	s.offered = map[roleKey]string{}
	s.collectStanding()
	for _, name := range s.TenantNames() {
		s.collectTenant(s.Tenant(name))
		s.collectLimits(s.Tenant(name))
		s.collectOffers(s.Tenant(name))
	}
	s.collectBindings()
	s.collectNetwork()
	s.collectRequests()
	if s.Settings.Proxy.Reflection {
		s.collectReflection()
	}
	return s
}

func (s side) addStanding(subject v1beta2.Subject, tenant, standing, source string) {
	s.facts[Fact{Subject: tenancy.Canonical(subject), Tenant: tenant, Kind: standingKind, Access: standing}] = source
}

func (s side) collectStanding() {
	config := s.Configuration()
	source := "CapsuleConfiguration/" + config.Name
	for _, subject := range config.Spec.Administrators {
		s.addStanding(subject, "", administration, source+" spec.administrators")
	}
	for _, subject := range slices.Concat(s.Users(), s.Provisioners()) {
		if !s.has(Fact{Subject: subject, Kind: standingKind, Access: administration}) {
			s.addStanding(subject, "", "tenant user, who may create namespaces in the Tenants that it owns", "")
		}
	}
	for _, subject := range config.Spec.NamespaceAppliers {
		s.addStanding(subject, "", "namespace applier, who can read every Namespace", source+" spec.namespaceAppliers")
	}
	for _, name := range config.Spec.IgnoreUserWithGroups {
		group := v1beta2.Subject{Kind: v1beta2.GroupOwner, Name: name}
		s.addStanding(group, "", "exempt from the rules for tenant users", source+" spec.ignoreUserWithGroups")
	}
	if pattern := config.Spec.ProtectedNamespaceRegex; pattern != "" {
		fact := Fact{Kind: limitKind, Access: fmt.Sprintf("new namespaces whose names match %q", pattern)}
		s.denied[fact] = source + " spec.protectedNamespaceRegex"
	}
	for _, subject := range s.Holders() {
		for _, grant := range s.GrantsOf(subject) {
			if grant.ByRole() {
				s.addStanding(subject, grant.Tenant, sight, "")
			} else if grant.Inherent() {
				s.addStanding(subject, grant.Tenant, membership, "")
			}
		}
	}
}

func (s side) collectTenant(tenant *tenancy.Tenant) {
	for _, owner := range s.Owners(tenant.Name) {
		s.addStanding(owner.Subject, tenant.Name, ownership, "")
	}
	for _, held := range holdersOf(s.Snapshot, tenant, false) {
		for _, source := range held.Sources {
			if !source.selected {
				s.addRole(roleScope{Subject: held.Subject, Tenant: tenant.Name}, roleKey{Name: held.Role}, source.Declaration)
			}
		}
	}
	s.collectSelectedRoles(tenant)
	for _, namespace := range realMembers(s.Snapshot, tenant) {
		fact := Fact{Tenant: tenant.Name, Kind: namespaceKind, Access: "the Tenant's roles in the namespace " + namespace}
		s.facts[fact] = "Namespace/" + namespace
	}
	if s.AllowsPromotion(tenant) {
		s.addStanding(v1beta2.Subject{}, tenant.Name, "owners may promote ServiceAccounts to owners", tenant.Declaration("spec.permissions"))
	}
}

// collectSelectedRoles adds the roles of a rule with a selector, in the namespaces that it selects now and in any that it would.
func (s side) collectSelectedRoles(tenant *tenancy.Tenant) {
	for _, grant := range s.RuleGrants(tenant) {
		selector, err := policy.ParseSelector(grant.Selector)
		if grant.Everywhere || err != nil {
			continue
		}
		namespaces := slices.DeleteFunc(slices.Clone(grant.Namespaces), snapshot.IsPlaceholder)
		for _, terms := range access.Spellings(selector) {
			namespaces = append(namespaces, tenant.Name+"/* with "+terms)
		}
		for _, subject := range grant.Subjects {
			for _, namespace := range namespaces {
				at := roleScope{Subject: tenancy.SubjectOf(subject, eachNamespace), Tenant: tenant.Name, Namespace: namespace}
				s.addRole(at, roleKey{Name: grant.ClusterRoleName}, tenant.Declaration(grant.Path.String()))
			}
		}
	}
}

// collectBindings notes the bindings that are not derived from a Tenant, less those that count for all of one.
func (s side) collectBindings() {
	for _, subject := range s.BoundSubjects() {
		for _, binding := range s.BindingsOf(subject) {
			source, stored := bindingName(binding), s.StoredBinding(binding.NamespacedName)
			if r, replicated := replicationOf(s.Snapshot, stored); replicated {
				source = r
				tenant := s.TenantOf(binding.Namespace)
				if tenant != nil && s.roles[roleScope{Subject: subject, Tenant: tenant.Name}][binding.Role] != "" {
					continue
				}
			}
			if !snapshot.IsGenerated(stored) {
				s.addRole(roleScope{Subject: subject, Namespace: binding.Namespace}, binding.Role, source)
			}
		}
	}
}

// collectReflection notes what RoleBindings give beyond their roles, other than to members, who have it anyway.
func (s side) collectReflection() {
	for _, subject := range s.BoundSubjects() {
		for _, binding := range s.BindingsOf(subject) {
			tenant := s.TenantOf(binding.Namespace)
			member := tenant != nil && s.has(Fact{Subject: subject, Tenant: tenant.Name, Kind: standingKind, Access: membership})
			if !access.ShowsNamespace(binding.NamespacedName) || member {
				continue
			}
			fact := Fact{Subject: subject, Namespace: binding.Namespace, Kind: namespaceKind, Access: "sight of the namespace, by reflection"}
			s.facts[fact] = bindingName(binding)
			if binding.Reflected && tenant != nil {
				fact.Access = "lists across namespaces, by reflection of " + roleName(binding.Role)
				s.facts[fact] = bindingName(binding)
			}
		}
	}
}
