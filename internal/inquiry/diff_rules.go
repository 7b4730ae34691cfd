package inquiry

import (
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	rbacvalidation "k8s.io/component-helpers/auth/rbac/validation"

	"github.com/tenure-project/tenure/internal/tenancy"
)

type roleKey = types.NamespacedName

// rulesBeyond returns what those who hold a role on both sides get from it only on this one.
func (s side) rulesBeyond(other side) (changes []Change) {
	gained := map[roleKey][]string{}
	for fact, role := range s.roles {
		if _, compared := gained[role]; !compared {
			gained[role] = uncoveredRules(other.RoleRules(role), s.RoleRules(role))
		}
		if len(gained[role]) == 0 || !other.has(fact) {
			continue
		}
		source := roleName(role)
		if !other.KnowsRole(role) {
			source += ", whose rules are unknown on the other side"
		}
		for _, rule := range gained[role] {
			fact.Kind, fact.Access = "rule", rule
			changes = append(changes, Change{fact, source})
		}
	}
	return changes
}

// uncoveredRules words what rules allow and others do not, as "get, list secrets".
func uncoveredRules(others, rules []rbacv1.PolicyRule) []string {
	if equality.Semantic.DeepEqual(others, rules) {
		return nil
	}
	// Each that comes back has one verb and one target.
	_, uncovered := rbacvalidation.Covers(others, rules)
	verbs := tenancy.Relation[string, string]{}
	for _, rule := range uncovered {
		target := strings.Join(rule.NonResourceURLs, "")
		if target == "" {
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
