// Package self works out what a caller may know about itself: its Tenants, its namespaces, and the rules that bind it there.
// It is pure: no client and no I/O.
package self

import (
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/guardrail"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/temporary"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/core/usage"
)

// Path is where the proxy serves a Report.
const Path = "/tenure/v1/self"

// Report is about one caller.
type Report struct {
	User   string   `json:"user"`
	Groups []string `json:"groups"`
	// TenantUser says that the caller can create namespaces in the Tenants that it owns. An administrator can too.
	TenantUser    bool `json:"tenantUser"`
	Administrator bool `json:"administrator"`
	// Advice says what an owner who is not a tenant user needs.
	Advice  string   `json:"advice,omitempty"`
	Tenants []Tenant `json:"tenants"`
	// Expiring are the caller's rights that end by themselves, those of its AccessRequests included.
	Expiring []v1beta2.Expiration `json:"expiring,omitempty"`
}

// Tenant is the caller's share of one.
type Tenant struct {
	Name  string `json:"name"`
	Class string `json:"class,omitempty"`
	Owner bool   `json:"owner"`
	// Frozen says why the Tenant admits no write of its members.
	Frozen     string       `json:"frozen,omitempty"`
	Namespaces []Namespace  `json:"namespaces"`
	Budgets    []usage.Line `json:"budgets"`
}

// Namespace is one that the caller sees.
type Namespace struct {
	Name string `json:"name"`
	// Roles are the ClusterRoles that the Tenant, or a request, gives the caller here.
	Roles []string `json:"roles"`
	// Frozen says why the namespace admits no write of its members.
	Frozen string   `json:"frozen,omitempty"`
	Rules  []string `json:"rules"`
}

// Identify returns a report without Tenants, and the names of those that it may have.
func Identify(m *model.Model, caller tenancy.Caller) (_ Report, tenants []string) {
	class := m.Classify(caller)
	report := Report{
		User: caller.Name, Groups: sets.List(sets.New(caller.Groups...)), Tenants: []Tenant{},
		TenantUser: class == tenancy.TenantUser, Administrator: class == tenancy.Administrator,
	}
	if LacksUserEntry(m, caller) {
		report.Advice = tenancy.UserAdvice
	}
	report.Expiring = expiring(m, caller)
	names := owned(m, caller)
	for _, namespace := range m.Candidates(withRequests(m, caller), access.Namespaces) {
		if tenant := m.TenantOf(namespace); tenant != nil {
			names.Insert(tenant.Name)
		}
	}
	return report, sets.List(names)
}

// withRequests returns the caller as the proxy lists namespaces for it.
func withRequests(m *model.Model, caller tenancy.Caller) tenancy.Caller {
	for _, request := range m.RequestsHeldBy(caller) {
		caller.Groups = append(slices.Clip(caller.Groups), temporary.GroupOf(request))
	}
	return caller
}

func expiring(m *model.Model, caller tenancy.Caller) (all []v1beta2.Expiration) {
	for _, request := range m.RequestsHeldBy(caller) {
		right := fmt.Sprintf("%s in %s, by the request %s", strings.Join(request.Status.ClusterRoles, ", "), request.Spec.Namespace, request.Name)
		all = append(all, v1beta2.Expiration{Subject: tenancy.Account(caller.Name), Right: right, ExpiresAt: *request.Status.ExpiresAt})
	}
	for _, expiry := range m.Expiries() {
		if expiry.Tenant != "" {
			expiry.Right += " in the Tenant " + expiry.Tenant
		}
		if caller.Is(expiry.Subject) {
			all = append(all, expiry.Expiration)
		}
	}
	return all
}

// LacksUserEntry reports whether the caller is an owner whom an entry in the configuration's users would make a tenant user.
func LacksUserEntry(m *model.Model, caller tenancy.Caller) bool {
	excluded := sets.New(m.Configuration().Spec.IgnoreUserWithGroups...).Insert(tenancy.KubeSystemAccounts)
	return m.Classify(caller) == tenancy.Outsider && !excluded.HasAny(caller.Groups...) && len(owned(m, caller)) > 0
}

func owned(m *model.Model, caller tenancy.Caller) sets.Set[string] {
	names := sets.New[string]()
	for _, subject := range caller.Subjects() {
		names.Insert(m.TenantsOwnedBy(subject)...)
	}
	return names
}

// Share is a Tenant that lacks its budgets, with the scope in which to find them.
type Share struct {
	Tenant Tenant
	Scope  usage.Scope
}

// ShareOf returns the caller's share of a Tenant, or nil if it neither owns it nor sees any of its namespaces.
func ShareOf(m *model.Model, caller tenancy.Caller, name string) *Share {
	tenant := m.Tenant(name)
	if tenant == nil {
		return nil
	}
	share := &Share{
		Tenant: Tenant{
			Name: name, Class: tenant.Spec.ClassName, Frozen: whyFrozen(tenant), Namespaces: []Namespace{}, Budgets: []usage.Line{},
			Owner: slices.ContainsFunc(m.Owners(name), func(owner tenancy.Owner) bool { return caller.Is(owner.Subject) }),
		},
		Scope: usage.Scope{Tenant: tenant, Members: sets.New(m.Members(tenant)...), Visible: sets.New[string]()},
	}
	if tenant.Class != nil {
		share.Tenant.Class = tenant.Class.Name
	}
	view, _ := m.ClusterView(withRequests(m, caller), access.Namespaces.WithVersion("v1"), access.List)
	for _, member := range sets.List(share.Scope.Members) {
		namespace := m.Namespace(member)
		if !view.Shows(namespace) {
			continue
		}
		var profile guardrail.Profile
		profile.AddTenant(m.Model.Model, tenant, namespace)
		seen := Namespace{Name: member, Roles: rolesIn(m, caller, tenant, member), Rules: rulesOf(&profile)}
		if tenancy.IsCordoned(namespace) && share.Tenant.Frozen == "" {
			seen.Frozen = "the namespace is cordoned"
		}
		share.Scope.Visible.Insert(member)
		share.Tenant.Namespaces = append(share.Tenant.Namespaces, seen)
	}
	if !share.Tenant.Owner && len(share.Scope.Visible) == 0 {
		return nil
	}
	return share
}

func rulesOf(profile *guardrail.Profile) []string {
	return append([]string{}, profile.Describe(guardrail.Policy, guardrail.Isolation)...)
}

// whyFrozen leaves out the error of a class, which can name other classes and quote the Tenant's data.
func whyFrozen(tenant *tenancy.Tenant) string {
	switch {
	case tenant.Err != nil:
		return "its TenantClass is missing or broken, which an administrator must fix"
	case tenant.Terminating:
		return "the Tenant is being deleted"
	case tenant.Spec.Cordoned:
		return "the Tenant is cordoned"
	}
	return ""
}

func rolesIn(m *model.Model, caller tenancy.Caller, tenant *tenancy.Tenant, namespace string) []string {
	roles := sets.New[string]()
	for _, binding := range m.RoleBindingsIn(tenant, namespace) {
		if slices.ContainsFunc(binding.Subjects, func(subject rbacv1.Subject) bool { return caller.Is(tenancy.SubjectOf(subject, namespace)) }) {
			roles.Insert(binding.RoleRef.Name)
		}
	}
	for _, request := range m.RequestsHeldBy(caller) {
		if request.Spec.Namespace == namespace {
			roles.Insert(request.Status.ClusterRoles...)
		}
	}
	return sets.List(roles)
}
