package query

import (
	"slices"
	"strings"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// How far each kind of miss is from an allow, on the scale of a grant's unmet terms.
const (
	inertEntry = 2 + iota
	otherNames
	otherNamespace
	otherVerb
)

var usualVerbs = []string{"get", "list", "watch", "create", "update", "patch", "delete"}

type miss struct {
	text     string
	distance int
}

func (e *explainer) nearestMiss() string {
	if group := findTenantUsers(e.Snapshot).group; group != "" && e.needsOwnership() {
		joined := tenancy.Caller{Name: e.caller.Name, Groups: append(slices.Clip(e.caller.Groups), group)}
		if decide(e.Snapshot, joined, e.Question).Allowed {
			return "as a member of the group " + group + ", the caller would be a tenant user and allowed"
		}
	}
	misses := slices.Concat(e.grantMisses(), e.bindingMisses())
	if len(misses) == 0 {
		return e.groupMiss()
	}
	return slices.MinFunc(misses, func(a, b miss) int { return a.distance - b.distance }).text
}

func (e *explainer) grantMisses() (misses []miss) {
	if !e.reads() || e.Resource.Namespaced || e.Absent || e.Settings.Proxy.Ignores(e.caller) {
		return nil
	}
	for _, grant := range e.GrantsOf(e.caller.Subjects()...) {
		if text, distance := grant.Miss(e.resource(), e.Verb, e.Object); text != "" && !grant.Opens(e.resource(), e.Verb, e.Object) {
			misses = append(misses, miss{text, distance})
		}
	}
	for _, text := range e.InertEntries(e.caller, e.resource()) {
		misses = append(misses, miss{text, inertEntry})
	}
	return misses
}

func (e *explainer) bindingMisses() (misses []miss) {
	scope := e.scope(e.Snapshot)
	var elsewhere []string
	for _, binding := range e.bindings {
		if binding.Namespace != "" && !slices.Contains(scope, binding.Namespace) {
			if e.placed() && e.roleAllows(binding.Role) {
				elsewhere = append(elsewhere, binding.Namespace)
			}
			continue
		}
		if names := e.namesAllowed(binding.Role); len(names) > 0 {
			misses = append(misses, miss{e.through(binding) + "; it allows this only for the names " + policy.Enumerate(names), otherNames})
		}
		verbs := slices.DeleteFunc(slices.Clone(usualVerbs), func(verb string) bool {
			request := e.request()
			request.Verb = verb
			return !e.RoleAllows(binding.Role, request)
		})
		if len(verbs) > 0 {
			misses = append(misses, miss{e.through(binding) + "; on this kind it allows only " + strings.Join(verbs, ", "), otherVerb})
		}
	}
	if len(elsewhere) > 0 {
		distance := otherNamespace
		if len(misses) > 0 && scope != nil {
			// A role that the caller has in the right place says more than one that it has elsewhere.
			distance = otherVerb + 1
		}
		misses = append(misses, miss{"it is allowed in " + policy.Enumerate(slices.Compact(elsewhere)), distance})
	}
	return misses
}

// groupMiss helps with the commonest mistake: asking about a user without the groups that it logs in with.
func (e *explainer) groupMiss() string {
	var groups []string
	placed := e.scope(e.Snapshot) != nil
	for _, permit := range WhoCan(e.Snapshot, e.Question) {
		if permit.Access == Unknown || (permit.Namespace != "" && !placed) {
			continue
		}
		if group := permit.Subject; group.Kind == v1beta2.GroupOwner && !e.caller.Is(group) && !strings.HasPrefix(group.Name, "system:") {
			groups = append(groups, group.Name)
		}
	}
	if len(groups) == 0 {
		return ""
	}
	return "the caller is in none of the groups that may: " + policy.Enumerate(slices.Compact(groups))
}
