package inquiry

import (
	"slices"
	"strings"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/access"
	"github.com/tenure-project/tenure/internal/policy"
	"github.com/tenure-project/tenure/internal/tenancy"
	"github.com/tenure-project/tenure/internal/world"
)

// Permit is one way in which a subject can make a request.
type Permit struct {
	Subject v1beta2.Subject `json:"subject"`
	Access  Level           `json:"access"`
	// Namespace is the only one in which it holds, if any.
	Namespace string `json:"namespace,omitempty"`
	// Via is "rbac" or "proxy".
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
func WhoCan(w *world.World, q Question) []Permit {
	a, permits := newAsker(w, q), []Permit{}
	scope := q.scope(w)
	for _, subject := range slices.Compact(slices.SortedFunc(slices.Values(slices.Concat(w.BoundSubjects(), w.Holders())), tenancy.CompareSubjects)) {
		own := a.rbacPermits(subject, scope)
		permits = append(permits, own...)
		settled := func(p Permit) bool {
			return p.Access == Full && (p.Namespace == "" || (q.aboutNamespaces() && q.Name != ""))
		}
		if caller := callerOf(subject); q.reads() && !slices.ContainsFunc(own, settled) && !w.Ignores(caller) && caller.Is(subject) {
			permits = append(permits, a.proxyPermits(subject, scope)...)
		}
	}
	return permits
}

// callerOf returns a caller that is the subject, or has no trait but that group.
func callerOf(subject v1beta2.Subject) tenancy.Caller {
	if subject.Kind == v1beta2.GroupOwner {
		return tenancy.Caller{Groups: []string{subject.Name}}
	}
	return Impersonated(subject.Name, nil)
}

func (a *asker) rbacPermits(subject v1beta2.Subject, scope []string) (permits []Permit) {
	for _, binding := range a.BindingsOf(subject) {
		if binding.Namespace != "" && (!a.placed() || (scope != nil && !slices.Contains(scope, binding.Namespace))) {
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
		namespace := binding.Namespace
		if len(scope) == 1 {
			namespace = scope[0]
		}
		if a.applyAdmission(&permit, namespace) {
			permit.Through = a.through(binding)
			permits = append(permits, permit)
		}
	}
	return permits
}

// applyAdmission reports whether the permit survives the webhooks. Their verdict on a user may
// depend on its groups, and on a group's members on their names, so in doubt it stays, with a limit.
func (a *asker) applyAdmission(permit *Permit, namespace string) bool {
	caller := callerOf(permit.Subject)
	class, refusal := a.Classify(caller), a.refusal(caller, namespace)
	byOwnership := a.aboutNamespaces() && slices.Contains(writeVerbs, a.Verb) && a.Verb != "delete" && class == tenancy.TenantUser
	stored := a.Model.Namespace(namespace)
	switch {
	case byOwnership && ((refusal != "" && permit.Subject.Kind == v1beta2.GroupOwner) || (stored == nil && a.aboutOne())):
		permit.Access, permit.Limit = Filtered, "admission lets through only the owners of a Tenant, for its namespaces"
	case refusal != "":
		return false
	case class == tenancy.Outsider && permit.Subject.Kind != v1beta2.ServiceAccountOwner && permit.Limit == "" &&
		slices.Contains(writeVerbs, a.Verb) && stored != nil && stored.Labels[v1beta2.CordonedLabel] == "true":
		permit.Limit = "unless it is a tenant user, since the namespace is cordoned"
	}
	return true
}

func (a *asker) proxyPermits(subject v1beta2.Subject, scope []string) (permits []Permit) {
	caller := callerOf(subject)
	if _, filtered := a.Filters(caller, a.Resource, a.Verb); !filtered {
		return nil
	}
	if a.Resource.Namespaced {
		return a.acrossPermits(subject, scope)
	}
	for _, grant := range a.GrantsOf(subject) {
		level := a.grantLevel(grant)
		if level != None && (a.Question.Tenant == "" || grant.Tenant == "" || grant.Tenant == a.Question.Tenant) {
			permits = append(permits, Permit{Subject: subject, Access: level, Via: viaProxy, Through: grant.Origin(), Limit: grant.Condition(a.resource(), a.Verb)})
		}
	}
	if len(permits) > 0 || !(a.FollowsNodes(a.resource().GroupResource()) || (a.aboutNamespaces() && a.Options.Reflection)) { //nolint:staticcheck // Clearer so.
		return permits
	}
	// These two are opened by something other than a grant for them.
	alone := tenancy.Caller{Name: caller.Name}
	if subject.Kind == v1beta2.GroupOwner {
		alone = caller
	}
	e := &explainer{asker: a, caller: alone, bindings: a.BindingsOf(subject)}
	if e.byProxy() == Filtered {
		permits = append(permits, Permit{Subject: subject, Access: Filtered, Via: viaProxy, Through: strings.Join(e.Reasons, "; ")})
	}
	return permits
}

// acrossPermits returns the permit for a list with no namespace, which the proxy puts together from those that RBAC allows.
func (a *asker) acrossPermits(subject v1beta2.Subject, scope []string) []Permit {
	if scope != nil {
		return nil
	}
	caller := callerOf(subject)
	candidates := a.Candidates(caller, a.resource().GroupResource())
	var namespaces []string
	for _, binding := range a.BindingsOf(subject) {
		if _, candidate := slices.BinarySearch(candidates, binding.Namespace); candidate && a.roleAllows(binding.Role) {
			namespaces = append(namespaces, binding.Namespace)
		}
	}
	if len(namespaces) == 0 {
		return nil
	}
	return []Permit{{Subject: subject, Access: Filtered, Via: viaProxy, Through: "its tenant namespaces, in one " + access.List, Limit: policy.Enumerate(slices.Compact(namespaces))}}
}
