package query

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// Admission looks at a user's name and groups together, but a permit is for one subject. So this file tries each
// subject alone, and then as a tenant user, and narrows the permit by what admission says.

// tenantUsers has a group and a user that are declared tenant users. Each is "" if there is none.
type tenantUsers struct {
	group, user string
	// configuredGroup is one that the configuration names. The audience CapsuleUser binds it, and not a TenantOwner's group.
	configuredGroup string
}

func findTenantUsers(s *snapshot.Snapshot) (found tenantUsers) {
	// The one that owns the fewest Tenants is best, since it is only there to make a caller a tenant user.
	fewest := map[v1beta2.OwnerKind]int{}
	for _, subject := range s.Users() {
		if subject.Kind == v1beta2.GroupOwner && found.configuredGroup == "" && s.IsConfiguredUser(callerOf(subject)) {
			found.configuredGroup = subject.Name
		}
		owned := len(s.TenantsOwnedBy(subject))
		if least, seen := fewest[subject.Kind]; (seen && least <= owned) || s.Classify(callerOf(subject)) != tenancy.TenantUser {
			continue
		}
		fewest[subject.Kind] = owned
		switch subject.Kind {
		case v1beta2.GroupOwner:
			found.group = subject.Name
		case v1beta2.UserOwner:
			found.user = subject.Name
		}
	}
	return found
}

// join returns a caller that is the subject and, if it can be, a tenant user. An account's groups are fixed.
func (u tenantUsers) join(subject v1beta2.Subject) tenancy.Caller {
	caller := callerOf(subject)
	switch {
	case subject.Kind == v1beta2.ServiceAccountOwner || subject.Name == u.group:
	case u.group != "":
		caller.Groups = append(caller.Groups, u.group)
	case subject.Kind == v1beta2.GroupOwner:
		caller.Name = u.user
	}
	return caller
}

// admitted returns what the webhooks leave of a permit. One that is cluster-wide is split if they treat the scope's namespaces differently.
func (a *asker) admitted(permit Permit, scope []string, users tenantUsers) (permits []Permit) {
	if !slices.Contains(writeVerbs, a.Verb) {
		return []Permit{permit}
	}
	if permit.Namespace != "" || scope == nil {
		scope = []string{permit.Namespace}
	}
	for _, namespace := range scope {
		if left, survives := a.about(namespace).admittedIn(permit, namespace, users); survives {
			left.Namespace = namespace
			permits = append(permits, left)
		}
	}
	differs := func(p Permit) bool { return p.Limit != permits[0].Limit }
	if len(permits) > 0 && len(permits) == len(scope) && !slices.ContainsFunc(permits, differs) {
		permits[0].Namespace = permit.Namespace
		return permits[:1]
	}
	return permits
}

func (a *asker) admittedIn(permit Permit, namespace string, users tenantUsers) (_ Permit, survives bool) {
	caller := callerOf(permit.Subject)
	var limit string
	exempt, privileged := a.Configuration().Spec.IgnoreUserWithGroups, slices.Contains(caller.Groups, user.SystemPrivilegedGroup)
	switch class := a.Classify(caller); {
	case a.denies(caller, namespace):
		caller.Groups = append(caller.Groups, exempt...)
		if permit.Subject.Kind == v1beta2.ServiceAccountOwner || a.denies(caller, namespace) {
			return permit, false
		}
		limit = "only if it is also in a group that admission ignores: " + policy.Enumerate(exempt)
	case class == tenancy.TenantUser && a.needsOwnership() && a.aboutOne() && a.Model.Namespace(namespace) == nil:
		limit = confinedToOwned
	case class == tenancy.Outsider && !privileged && a.denies(users.join(permit.Subject), namespace):
		limit = "unless it is also a tenant user, whom admission may refuse"
	case users.configuredGroup != "" && !a.IsConfiguredUser(caller) && !privileged &&
		a.denies(tenantUsers{group: users.configuredGroup}.join(permit.Subject), namespace):
		limit = "unless it is also in the group " + users.configuredGroup + ", which admission refuses"
	default:
		return permit, true
	}
	permit.Limit = strings.TrimPrefix(permit.Limit+"; "+limit, "; ")
	if permit.Access == Full {
		permit.Access = Filtered
	}
	return permit, true
}

// ownerPermits covers the usual way to create or change a namespace: RBAC names a group of tenant
// users, and admission asks for an owner, so neither subject can alone.
func (a *asker) ownerPermits(subject v1beta2.Subject, scope []string, users tenantUsers) []Permit {
	caller := users.join(subject)
	namespace := cmp.Or(scope...)
	var tenants []string
	for _, name := range a.TenantsOwnedBy(subject) {
		q := a.Question
		if tenant := a.TenantOf(namespace); (q.Tenant != "" && q.Tenant != name) || (scope != nil && (tenant == nil || tenant.Name != name)) {
			continue
		}
		if q.Name == "" {
			q.Tenant = name
		}
		e := newAsker(a.Snapshot, q).explainer(caller)
		if e.byOwnRights(namespace) != Full {
			continue
		}
		// The group that makes it a tenant user may own other Tenants, and a new namespace may join one of those.
		if joined := e.admit(caller, namespace).Tenant; joined == nil || joined.Name == name {
			tenants = append(tenants, "Tenant/"+name)
		}
	}
	if len(tenants) == 0 {
		return nil
	}
	permit := Permit{Subject: subject, Access: Filtered, Via: viaRBAC, Through: "ownership of " + policy.Enumerate(tenants)}
	permit.Limit = "if a group or the configuration makes it a tenant user"
	return []Permit{permit}
}
