package query

import (
	"slices"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// Permit is one way in which a subject can make a request.
type Permit struct {
	Subject v1beta2.Subject `json:"subject"`
	Access  Level           `json:"access"`
	// Namespace is the only one in which it holds, if any.
	Namespace string `json:"namespace,omitempty"`
	// Via is "rbac", "proxy" or "request".
	Via string `json:"via"`
	// Through names the binding or the grant.
	Through string `json:"through"`
	// Limit says to what the permit is confined.
	Limit string `json:"limit,omitempty"`
}

const (
	viaRBAC  = "rbac"
	viaProxy = "proxy"
)

// WhoCan returns the permits of every subject, each taken alone: nothing says which groups a user is in.
func WhoCan(s *snapshot.Snapshot, q Question) []Permit {
	a, permits := newAsker(s, q), []Permit{}
	scope, users := q.scope(s), findTenantUsers(s)
	subjects := slices.Concat(s.BoundSubjects(), s.Holders())
	slices.SortFunc(subjects, tenancy.CompareSubjects)
	for _, subject := range slices.Compact(subjects) {
		own := a.rbacPermits(subject, scope, users)
		permits = append(permits, own...)
		settled := func(p Permit) bool {
			return p.Access == Full && (p.Namespace == "" || (q.aboutNamespaces() && q.Name != ""))
		}
		switch {
		case q.needsOwnership() && !slices.ContainsFunc(own, func(p Permit) bool { return p.Access == Full }):
			permits = append(permits, a.ownerPermits(subject, scope, users)...)
		case q.reads() && !slices.ContainsFunc(own, settled) && !s.Settings.Proxy.Ignores(callerOf(subject)):
			permits = append(permits, a.proxyPermits(subject, scope)...)
		}
	}
	return append(permits, a.requestPermits(scope)...)
}

// callerOf returns a caller that is the subject, or has no trait but that group.
func callerOf(subject v1beta2.Subject) tenancy.Caller {
	if subject.Kind == v1beta2.GroupOwner {
		return tenancy.Caller{Groups: []string{subject.Name}}
	}
	return Impersonated(subject.Name, nil)
}

func (a *asker) rbacPermits(subject v1beta2.Subject, scope []string, users tenantUsers) (permits []Permit) {
	for _, binding := range a.BindingsOf(subject) {
		if binding.Namespace != "" && (!a.placed() || !inScope(scope, binding.Namespace)) {
			continue
		}
		permit := Permit{Subject: subject, Access: Full, Namespace: binding.Namespace, Via: viaRBAC}
		switch {
		case a.roleAllows(binding.Role):
		case !a.KnowsRole(binding.Role):
			permit.Access, permit.Limit = Unknown, "the role's rules are unknown"
		case a.Name == "" && a.aboutOne() && len(a.namesAllowed(binding.Role)) > 0:
			permit.Access, permit.Limit = Filtered, "the names "+policy.Enumerate(a.namesAllowed(binding.Role))
		default:
			continue
		}
		permit.Through = a.through(binding)
		permits = append(permits, a.admitted(permit, scope, users)...)
	}
	return permits
}

func (a *asker) proxyPermits(subject v1beta2.Subject, scope []string) (permits []Permit) {
	if !slices.Contains(a.Resource.Verbs, a.Verb) {
		return nil
	}
	if a.Resource.Namespaced {
		return a.acrossPermits(subject, scope)
	}
	for _, grant := range a.GrantsOf(subject) {
		if level := a.grantLevelIn(grant, scope); level != None {
			permits = append(permits, Permit{subject, level, "", viaProxy, grant.Origin(), grant.Condition(a.resource(), a.Verb)})
		}
	}
	switch {
	case a.aboutNamespaces() && a.Settings.Proxy.Reflection && !a.Absent:
		return append(permits, a.reflectedPermits(subject, scope)...)
	case a.FollowsNodes(a.resource().GroupResource()):
		return append(permits, a.nodePermits(subject)...)
	}
	return permits
}

// grantLevelIn narrows to a Tenant: to its namespaces if the question is about those, and else to the grants held through it or globally.
func (a *asker) grantLevelIn(grant access.Grant, scope []string) Level {
	if scope == nil {
		if a.Tenant != "" && grant.Tenant != "" && grant.Tenant != a.Tenant {
			return None
		}
		return a.grantLevel(grant)
	}
	level := None
	for _, namespace := range scope {
		level = either(level, a.about(namespace).grantLevel(grant))
	}
	return level
}

// reflectedPermits returns the namespaces that the proxy shows because a binding in them names the subject.
func (a *asker) reflectedPermits(subject v1beta2.Subject, scope []string) (permits []Permit) {
	limit := ""
	if !a.WorksInTenants(callerOf(subject)) {
		limit = "if it is also a tenant user or a member of a Tenant"
	}
	for _, binding := range a.BindingsOf(subject) {
		if access.ShowsNamespace(binding.NamespacedName) && inScope(scope, binding.Namespace) && (a.Name == "" || a.Name == binding.Namespace) {
			permits = append(permits, Permit{subject, Filtered, binding.Namespace, viaProxy, "reflection of " + bindingName(binding), limit})
		}
	}
	return permits
}

// nodePermits returns the permits for nodes, which open their metrics too.
func (a *asker) nodePermits(subject v1beta2.Subject) []Permit {
	nodes := a.aboutNodes()
	permits := nodes.proxyPermits(subject, nil)
	if a.WorksInTenants(callerOf(subject)) {
		permits = append(permits, nodes.rbacPermits(subject, nil, tenantUsers{})...)
	}
	for i := range permits {
		permit := &permits[i]
		permit.Via, permit.Through = viaProxy, permit.Through+", for the nodes"
		if permit.Access == Full {
			permit.Access = Filtered
		}
	}
	return permits
}

// acrossPermits returns the permit for a list with no namespace, which the proxy puts together from those that RBAC allows.
func (a *asker) acrossPermits(subject v1beta2.Subject, scope []string) []Permit {
	if scope != nil {
		return nil
	}
	candidates := a.Candidates(callerOf(subject), a.resource().GroupResource())
	var namespaces []string
	for _, binding := range a.BindingsOf(subject) {
		if _, candidate := slices.BinarySearch(candidates, binding.Namespace); candidate && a.roleAllows(binding.Role) {
			namespaces = append(namespaces, binding.Namespace)
		}
	}
	if len(namespaces) == 0 {
		return nil
	}
	limit := policy.Enumerate(slices.Compact(namespaces))
	return []Permit{{Subject: subject, Access: Filtered, Via: viaProxy, Through: "its tenant namespaces, in one list", Limit: limit}}
}
