package query

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

const (
	ownership      = "owner"
	administration = "administrator of every Tenant"
	uncordoned     = "writes by tenant users, which a cordon stops"
)

// side is one world, spelled as facts. Each has the declaration behind it.
type side struct {
	*snapshot.Snapshot
	facts map[Fact]string
	// denied are facts that hold unless a declaration stops them.
	denied map[Fact]string
	roles  map[seat]map[roleKey]string
}

func survey(w *snapshot.Snapshot) side {
	s := side{Snapshot: w, facts: map[Fact]string{}, denied: map[Fact]string{}, roles: map[seat]map[roleKey]string{}}
	s.surveyStanding()
	for _, name := range w.TenantNames() {
		s.surveyTenant(w.Tenant(name))
		s.surveyLimits(w.Tenant(name))
	}
	s.surveyBindings()
	s.surveyNetwork()
	if w.Options.Reflection {
		s.surveyReflection()
	}
	return s
}

func (s side) stand(subject v1beta2.Subject, tenant, standing, source string) {
	s.facts[Fact{Subject: canonical(subject), Tenant: tenant, Kind: standingKind, Access: standing}] = source
}

func (s side) surveyStanding() {
	config := s.Configuration()
	source := "CapsuleConfiguration/" + config.Name
	for _, subject := range config.Spec.Administrators {
		s.stand(subject, "", administration, source+" spec.administrators")
	}
	for _, subject := range slices.Concat(s.Users(), s.Provisioners()) {
		if !s.has(Fact{Subject: subject, Kind: standingKind, Access: administration}) {
			s.stand(subject, "", "tenant user, who may create namespaces in the Tenants that it owns", "")
		}
	}
	for _, name := range config.Spec.IgnoreUserWithGroups {
		s.stand(v1beta2.Subject{Kind: v1beta2.GroupOwner, Name: name}, "", "exempt from the rules for tenant users", source+" spec.ignoreUserWithGroups")
	}
	if pattern := config.Spec.ProtectedNamespaceRegex; pattern != "" {
		s.denied[Fact{Kind: limitKind, Access: fmt.Sprintf("new namespaces whose names match %q", pattern)}] = source + " spec.protectedNamespaceRegex"
	}
	for _, subject := range s.Holders() {
		for _, grant := range s.GrantsOf(subject) {
			if grant.Inherent() {
				s.stand(subject, grant.Tenant, membership, "")
			}
		}
	}
}

func (s side) surveyTenant(tenant *tenancy.Tenant) {
	for _, owner := range s.Owners(tenant.Name) {
		s.stand(owner.Subject, tenant.Name, ownership, "")
	}
	for _, held := range holdersOf(s.Snapshot, tenant) {
		for _, source := range held.Sources {
			if !strings.HasSuffix(source.Kind, inSelected) {
				s.seat(seat{Subject: held.Subject, Tenant: tenant.Name}, roleKey{Name: held.Role}, source.Declaration)
			}
		}
	}
	s.surveySelectedRoles(tenant)
	for _, namespace := range realNamespaces(s.Snapshot, tenant) {
		s.facts[Fact{Tenant: tenant.Name, Kind: namespaceKind, Access: "the Tenant's roles in the namespace " + namespace}] = "Namespace/" + namespace
	}
	if s.AllowsPromotion(tenant) {
		s.stand(v1beta2.Subject{}, tenant.Name, "owners may promote ServiceAccounts to owners", "Tenant/"+tenant.Name+" spec.permissions")
	}
}

// surveySelectedRoles seats the subjects of a rule with a selector in the namespaces that it picks, and in those that it will.
func (s side) surveySelectedRoles(tenant *tenancy.Tenant) {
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
				at := seat{Subject: tenancy.SubjectOf(subject, eachNamespace), Tenant: tenant.Name, Namespace: namespace}
				s.seat(at, roleKey{Name: grant.ClusterRoleName}, "Tenant/"+tenant.Name+" "+grant.Path.String())
			}
		}
	}
}

// surveyLimits notes each declaration by which admission refuses a request that Explain can be asked about.
func (s side) surveyLimits(tenant *tenancy.Tenant) {
	self := "Tenant/" + tenant.Name
	limit := func(applies bool, denied, source string) {
		if applies {
			s.denied[Fact{Tenant: tenant.Name, Kind: limitKind, Access: denied}] = source
		}
	}
	limit(tenant.Spec.PreventDeletion, "deleting the Tenant", self+" spec.preventDeletion")
	limit(quotaRefusal(s.Snapshot, tenant) != "", "one more namespace, which a full quota stops", self+" spec.namespaceOptions.quota")
	limit(ptr.Deref(tenant.Spec.ForceTenantPrefix, s.Configuration().Spec.ForceTenantPrefix), "new namespaces without the Tenant's prefix", "forceTenantPrefix")
	required := ptr.Deref(ptr.Deref(tenant.Spec.NamespaceOptions, v1beta2.NamespaceOptions{}).RequiredMetadata, v1beta2.RequiredMetadata{})
	for what, patterns := range map[string]map[string]string{"label": required.Labels, "annotation": required.Annotations} {
		for key, pattern := range patterns {
			limit(true, fmt.Sprintf("namespaces without the %s %s matching %q", what, key, pattern), self+" spec.namespaceOptions.requiredMetadata")
		}
	}

	if tenant.Spec.Cordoned {
		s.denied[Fact{Tenant: tenant.Name, Kind: cordonKind, Access: uncordoned}] = self + " spec.cordoned"
		return
	}
	for _, namespace := range s.Members(tenant) {
		if s.Namespace(namespace).Labels[v1beta2.CordonedLabel] == "true" {
			fact := Fact{Tenant: tenant.Name, Namespace: namespace, Kind: cordonKind, Access: uncordoned}
			s.denied[fact] = "Namespace/" + namespace + " label " + v1beta2.CordonedLabel
		}
	}
}

// surveyBindings notes the bindings that the manager does not make.
func (s side) surveyBindings() {
	written := map[roleKey]bool{}
	for _, object := range s.Stored {
		if key := snapshot.KeyOf(object); (key.Kind == "RoleBinding" || key.Kind == "ClusterRoleBinding") && !snapshot.IsGenerated(object) {
			written[key.NamespacedName] = true
		}
	}
	for _, subject := range s.BoundSubjects() {
		for _, binding := range s.BindingsOf(subject) {
			if written[binding.NamespacedName] {
				s.seat(seat{Subject: subject, Namespace: binding.Namespace}, binding.Role, bindingName(binding.NamespacedName))
			}
		}
	}
}

// surveyReflection notes what RoleBindings give beyond their roles, other than to members, who have it anyway.
func (s side) surveyReflection() {
	for _, subject := range s.BoundSubjects() {
		for _, binding := range s.BindingsOf(subject) {
			tenant := s.TenantOf(binding.Namespace)
			if binding.Namespace == "" || (tenant != nil && s.has(Fact{Subject: subject, Tenant: tenant.Name, Kind: standingKind, Access: membership})) {
				continue
			}
			fact := Fact{Subject: subject, Namespace: binding.Namespace, Kind: namespaceKind, Access: "sight of the namespace, by reflection"}
			if s.facts[fact] = bindingName(binding.NamespacedName); binding.Reflected && tenant != nil {
				fact.Access = "lists across namespaces, by reflection of " + roleName(binding.Role)
				s.facts[fact] = bindingName(binding.NamespacedName)
			}
		}
	}
}
