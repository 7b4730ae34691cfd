package inquiry

import (
	"cmp"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/tenancy"
	"github.com/tenure-project/tenure/internal/world"
)

// Fact is one piece of access, in the one spelling that it has however it was declared.
type Fact struct {
	// Subject is empty for what concerns everyone in the Tenant.
	Subject v1beta2.Subject `json:"subject,omitzero"`
	// With neither Tenant nor Namespace, it holds cluster-wide.
	Tenant    string `json:"tenant,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	// Kind is standing, role, rule, grant, object, namespace, cordon or network.
	Kind   string `json:"kind"`
	Access string `json:"access"`
}

// Change is a fact that holds on one side only.
type Change struct {
	Fact
	// Source is a declaration that makes it hold on that side.
	Source string `json:"source,omitempty"`
}

// Difference is what a change of manifests does to access.
type Difference struct {
	Added   []Change `json:"added"`
	Removed []Change `json:"removed"`
}

// Diff compares two worlds.
func Diff(before, after *world.World) Difference {
	old, updated := survey(before), survey(after)
	return Difference{Added: updated.beyond(old), Removed: old.beyond(updated)}
}

// side is one world with its facts.
type side struct {
	*world.World
	facts map[Fact]string
	// roles holds the role behind each fact of that kind.
	roles map[Fact]roleKey
}

// beyond returns the access that this side has and the other lacks.
func (s side) beyond(other side) []Change {
	changes := slices.Concat([]Change{}, s.rulesBeyond(other), s.grantsBeyond(other), s.objectsBeyond(other))
	for fact, source := range s.facts {
		if !other.has(fact) && !s.goesWithoutSaying(fact, other) {
			changes = append(changes, Change{fact, source})
		}
	}
	slices.SortFunc(changes, func(a, b Change) int { return CompareFacts(a.Fact, b.Fact) })
	return append([]Change{}, changes...)
}

// CompareFacts orders facts by subject, then by place.
func CompareFacts(a, b Fact) int {
	return cmp.Or(tenancy.CompareSubjects(a.Subject, b.Subject), cmp.Compare(a.Tenant, b.Tenant), cmp.Compare(a.Namespace, b.Namespace),
		cmp.Compare(b.Kind, a.Kind), cmp.Compare(a.Access, b.Access))
}

const (
	standingKind = "standing"
	roleKind     = "role"
	ownership    = "owner"
	uncordoned   = "writes by tenant users, which a cordon stops"
)

// has also finds a role in a namespace that the subject holds in all of that one's Tenant.
func (s side) has(fact Fact) bool {
	if _, holds := s.facts[fact]; holds || fact.Kind != roleKind || fact.Namespace == "" || s.TenantOf(fact.Namespace) == nil {
		return holds
	}
	fact.Tenant, fact.Namespace = s.TenantOf(fact.Namespace).Name, ""
	_, holds := s.facts[fact]
	return holds
}

// goesWithoutSaying is true of a new owner's membership, and of the missing cordon of a Tenant that one side lacks.
func (s side) goesWithoutSaying(fact Fact, other side) bool {
	switch fact.Access {
	case membership:
		fact.Access = ownership
		return s.has(fact) && !other.has(fact)
	case uncordoned:
		return other.Tenant(fact.Tenant) == nil
	}
	return false
}

func survey(w *world.World) side {
	s := side{World: w, facts: map[Fact]string{}, roles: map[Fact]roleKey{}}
	s.surveyStanding()
	for _, name := range w.TenantNames() {
		s.surveyTenant(w.Tenant(name))
	}
	s.surveyBindings()
	return s
}

// note keeps the first source of a fact.
func (s side) note(fact Fact, source string) {
	if fact.Subject.Kind == v1beta2.UserOwner {
		fact.Subject = tenancy.Account(fact.Subject.Name)
	}
	if _, known := s.facts[fact]; !known {
		s.facts[fact] = source
	}
}

func (s side) surveyStanding() {
	config := s.Configuration()
	source := "CapsuleConfiguration/" + config.Name
	for _, subject := range s.Users() {
		s.note(Fact{Subject: subject, Kind: standingKind, Access: "tenant user, who may create namespaces in the Tenants that it owns"}, "")
	}
	for _, subject := range config.Spec.Administrators {
		s.note(Fact{Subject: subject, Kind: standingKind, Access: "administrator of every Tenant"}, source+" spec.administrators")
	}
	for _, name := range config.Spec.IgnoreUserWithGroups {
		group := v1beta2.Subject{Kind: v1beta2.GroupOwner, Name: name}
		s.note(Fact{Subject: group, Kind: standingKind, Access: "exempt from the rules for tenant users"}, source+" spec.ignoreUserWithGroups")
	}
	for _, subject := range s.Holders() {
		for _, grant := range s.GrantsOf(subject) {
			if grant.Inherent() {
				s.note(Fact{Subject: subject, Tenant: grant.Tenant, Kind: standingKind, Access: membership}, "")
			}
		}
	}
}

func (s side) surveyTenant(tenant *tenancy.Tenant) {
	for _, owner := range s.Owners(tenant.Name) {
		s.note(Fact{Subject: owner.Subject, Tenant: tenant.Name, Kind: standingKind, Access: ownership}, "")
	}
	for _, held := range holdersOf(s.World, tenant) {
		s.noteRole(Fact{Subject: held.Subject, Tenant: tenant.Name}, roleKey{Name: held.Role}, held.Sources[0].Declaration)
	}
	for _, namespace := range realNamespaces(s.World, tenant) {
		s.note(Fact{Tenant: tenant.Name, Kind: "namespace", Access: "the Tenant's roles in the namespace " + namespace}, "Namespace/"+namespace)
	}
	if !tenant.Spec.Cordoned {
		s.note(Fact{Tenant: tenant.Name, Kind: "cordon", Access: uncordoned}, "Tenant/"+tenant.Name+" spec.cordoned")
	}
	if s.AllowsPromotion(tenant) {
		s.note(Fact{Tenant: tenant.Name, Kind: standingKind, Access: "owners may promote ServiceAccounts to owners"}, "Tenant/"+tenant.Name+" spec.permissions")
	}
}

// surveyBindings notes the bindings that the manager does not make.
func (s side) surveyBindings() {
	written := sets.New[roleKey]()
	for _, binding := range world.All[*rbacv1.RoleBinding](s.Objects) {
		written.Insert(roleKey{Namespace: cmp.Or(binding.Namespace, "default"), Name: binding.Name})
	}
	for _, binding := range world.All[*rbacv1.ClusterRoleBinding](s.Objects) {
		written.Insert(roleKey{Name: binding.Name})
	}
	if len(written) == 0 {
		return
	}
	for _, binding := range s.BindingsOf(s.BoundSubjects()...) {
		if written.Has(binding.NamespacedName) {
			s.noteRole(Fact{Subject: binding.Subject, Namespace: binding.Namespace}, binding.Role, bindingName(binding.NamespacedName))
		}
	}
}

func (s side) noteRole(fact Fact, role roleKey, source string) {
	fact.Kind, fact.Access = roleKind, roleName(role)
	if !s.KnowsRole(role) {
		source += "; the role's rules are unknown"
	}
	s.note(fact, source)
	s.roles[fact] = role
}
