package query

import (
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	rbacvalidation "k8s.io/component-helpers/auth/rbac/validation"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

type roleKey = types.NamespacedName

// roleScope is where a subject holds roles: in a Tenant, in a namespace or, with neither, cluster-wide.
type roleScope struct {
	Subject           v1beta2.Subject
	Tenant, Namespace string
}

func (at roleScope) change(kind, access, source string) Change {
	return Change{Fact{at.Subject, at.Tenant, at.Namespace, kind, access}, source}
}

// addRole keeps the first source of a role.
func (s side) addRole(at roleScope, role roleKey, source string) {
	if s.roles[at] == nil {
		s.roles[at] = map[roleKey]string{}
	}
	if _, known := s.roles[at][role]; !known {
		s.roles[at][role] = source
	}
}

// rolesAt returns the roles that count in a scope, those of wider ones included.
func (s side) rolesAt(at roleScope) []roleKey {
	scopes := []roleScope{at, {Subject: at.Subject}, {Subject: at.Subject, Tenant: at.Tenant}}
	if tenant := s.TenantOf(at.Namespace); tenant != nil {
		scopes = append(scopes, roleScope{Subject: at.Subject, Tenant: tenant.Name})
	}
	var roles []roleKey
	for _, wider := range scopes {
		roles = slices.AppendSeq(roles, maps.Keys(s.roles[wider]))
	}
	slices.SortFunc(roles, func(a, b roleKey) int { return strings.Compare(a.String(), b.String()) })
	return slices.Compact(roles)
}

// roleChanges are the roles and rules that one side has and the other lacks.
type roleChanges struct {
	effective map[roleScope][]Change
	// covered are roles that allow nothing new, such as view in place of admin.
	covered map[roleScope][]Change
}

// worthSaying includes a covered role only beside one that the opposite side has in its place.
func (c roleChanges) worthSaying(opposite roleChanges) (changes []Change) {
	for _, some := range c.effective {
		changes = append(changes, some...)
	}
	for at, some := range c.covered {
		if slices.ContainsFunc(opposite.effective[at], func(change Change) bool { return change.Kind == roleKind }) {
			changes = append(changes, some...)
		}
	}
	return changes
}

// rolesBeyond compares by rules, so that renaming, splitting or repeating a role is no change.
func (s side) rolesBeyond(other side) roleChanges {
	changes := roleChanges{map[roleScope][]Change{}, map[roleScope][]Change{}}
	uncovered := s.comparer(other)
	for at, held := range s.roles {
		theirs := other.rolesAt(at)
		for role, source := range held {
			name := roleName(role)
			switch {
			case slices.Contains(theirs, role):
				if !other.HasRole(role) {
					name += ", whose rules are unknown on the other side"
				}
				for _, rule := range uncovered(role, theirs) {
					changes.effective[at] = append(changes.effective[at], at.change(ruleKind, rule, name))
				}
			case !s.HasRole(role):
				changes.effective[at] = append(changes.effective[at], at.change(roleKind, name, source+"; the role's rules are unknown"))
			case len(uncovered(role, theirs)) > 0:
				changes.effective[at] = append(changes.effective[at], at.change(roleKind, name, source))
			default:
				changes.covered[at] = append(changes.covered[at], at.change(roleKind, name, source))
			}
		}
	}
	return changes
}

// comparer returns a function that words what a role of this side allows and some of the other do not.
// It remembers its answers, since thousands of subjects share a few roles.
func (s side) comparer(other side) func(roleKey, []roleKey) []string {
	type comparison struct {
		role   roleKey
		theirs string
	}
	answers := map[comparison][]string{}
	compare := func(role roleKey, theirs ...roleKey) []string {
		key := comparison{role: role}
		var rules []rbacv1.PolicyRule
		for _, their := range theirs {
			key.theirs += their.String() + "%"
		}
		answer, known := answers[key]
		if !known {
			for _, their := range theirs {
				rules = append(rules, other.RoleRules(their)...)
			}
			answer = uncoveredRules(rules, s.RoleRules(role))
			answers[key] = answer
		}
		return answer
	}
	return func(role roleKey, theirs []roleKey) []string {
		if slices.Contains(theirs, role) && len(compare(role, role)) == 0 {
			return nil
		}
		return compare(role, theirs...)
	}
}

// uncoveredRules words what rules allow and others do not, as "get, list secrets".
func uncoveredRules(others, rules []rbacv1.PolicyRule) []string {
	// Each that comes back has one verb and one target.
	_, uncovered := rbacvalidation.Covers(others, rules)
	verbs := tenancy.Relation[string, string]{}
	for _, rule := range uncovered {
		target := strings.Join(rule.NonResourceURLs, "")
		if len(rule.Resources) > 0 {
			target = schema.GroupResource{Group: rule.APIGroups[0], Resource: rule.Resources[0]}.String()
		}
		if len(rule.ResourceNames) > 0 {
			target += " named " + rule.ResourceNames[0]
		}
		verbs.Add(target, rule.Verbs[0])
	}
	var worded []string
	for _, target := range slices.Sorted(maps.Keys(verbs)) {
		worded = append(worded, strings.Join(sets.List(verbs[target]), ", ")+" "+target)
	}
	return worded
}
