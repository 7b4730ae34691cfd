package rules

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

// ruledKey is a key rule with the rule that has it.
type ruledKey struct {
	*rule
	keyRule
}

type metadataRules struct {
	rules         []*rule
	validateEmpty bool
}

// metadataChecks returns one check that sets keys and one that validates them, since the two may need different kinds.
func metadataChecks(rules []*rule, validateEmpty bool) (checks policy.Checks) {
	all := metadataRules{slices.DeleteFunc(slices.Clone(rules), func(r *rule) bool { return len(r.metadata) == 0 }), validateEmpty}
	if kinds, needed := all.kindsWith(keyRule.writes); needed {
		checks = append(checks, policy.Check{Kinds: kinds, Mutate: all.mutate})
	}
	if kinds, needed := all.kindsWith(keyRule.validates); needed {
		checks = append(checks, policy.Check{Kinds: kinds, RechecksStored: true, Validate: all.validate})
	}
	return checks
}

// kindsWith returns the kinds of the items that have such a key. A wildcard or a template makes that nil, for every kind.
func (all metadataRules) kindsWith(wanted func(keyRule) bool) (kinds []schema.GroupKind, needed bool) {
	for _, r := range all.rules {
		for _, item := range r.metadata {
			if !slices.ContainsFunc(item.keys, wanted) {
				continue
			}
			named, complete := item.named()
			if !complete {
				return nil, true
			}
			kinds = append(kinds, named...)
		}
	}
	return kinds, len(kinds) > 0
}

func (all metadataRules) keysFor(request *policy.Request) []ruledKey {
	var keys []ruledKey
	for _, r := range all.rules {
		if request.Subresource == "" && r.binds(request.Requester) {
			for _, key := range r.keysFor(request.Kind) {
				keys = append(keys, ruledKey{r, key})
			}
		}
	}
	return keys
}

func (all metadataRules) mutate(request *policy.Request) {
	keys := all.keysFor(request)
	// A new value could be denied, which must not block a deletion. So a Releasing update gets none unless it changes the key.
	spared := func(k ruledKey) bool {
		if !request.Releasing || request.Old == nil {
			return false
		}
		before, had := k.metadataField.get(request.Old)[k.source]
		after, has := k.metadataField.get(request.New)[k.source]
		return had == has && before == after
	}
	keys = slices.DeleteFunc(keys, spared)
	for _, k := range slices.Backward(keys) {
		if _, present := k.metadataField.get(request.New)[k.source]; k.initial != nil && !present {
			k.metadataField.put(request.New, k.source, *k.initial)
		}
	}
	for _, k := range keys {
		if k.managed != nil {
			k.metadataField.put(request.New, k.source, *k.managed)
		}
	}
}

func (all metadataRules) validate(request *policy.Request, outcome *policy.Outcome) {
	keys := all.keysFor(request)
	if len(keys) == 0 || isGenerated(request) {
		return
	}
	for _, a := range metadataFields {
		values := a.own.Without(request, a.get(request.New))
		maps.DeleteFunc(values, func(key, _ string) bool { return a.own.Unruled(key) })
		own := slices.DeleteFunc(slices.Clone(keys), func(k ruledKey) bool { return k.metadataField != a })
		for _, key := range slices.Sorted(maps.Keys(values)) {
			all.validateValue(a, own, key, values[key], outcome)
		}
		// A required key that is on the object, but not among the values, is one that Tenure sets.
		missing := slices.DeleteFunc(own, func(k ruledKey) bool {
			_, present := a.get(request.New)[k.source]
			_, validated := values[k.source]
			return present && !validated
		})
		all.validatePresence(a, missing, values, outcome)
	}
}

// evaluatorFor gathers the patterns that match a key, and says whether one of them is required.
func evaluatorFor(a *metadataField, keys []ruledKey, key string, outcome *policy.Outcome) (p evaluator, required bool) {
	p = evaluator{ruleField: &a.ruleField, outcome: outcome}
	for _, k := range keys {
		if k.source != key && !k.matches(key) {
			continue
		}
		required = required || k.required
		if len(k.keyRule.entries) > 0 {
			p.ruleMatches = append(p.ruleMatches, ruleMatch{k.rule, k.keyRule.entries})
		}
	}
	return p, required
}

func (all metadataRules) validateValue(a *metadataField, keys []ruledKey, key, text string, outcome *policy.Outcome) {
	p, required := evaluatorFor(a, keys, key, outcome)
	switch value := (policy.Value{Field: a.path(key), Text: text}); {
	case text != "" || all.validateEmpty:
		p.decideEvenEmpty(value)
	case required || decide(p.ruleMatches, text).denied:
		p.warn(value, "is empty, and passes the rules only because empty values are not validated")
	}
}

func (all metadataRules) validatePresence(a *metadataField, keys []ruledKey, values map[string]string, outcome *policy.Outcome) {
	var reported []string
	for _, k := range keys {
		if !k.required || a.own.Unruled(k.source) || slices.Contains(reported, k.source) || all.satisfied(k, values) {
			continue
		}
		reported = append(reported, k.source)
		p, _ := evaluatorFor(a, keys, k.source, outcome)
		detail := "is required"
		if k.pattern != nil {
			detail = "a key that matches this pattern is required"
		}
		if all.validateEmpty {
			detail += ", with a value"
		}
		p.deny(policy.Value{Field: a.path(k.source)}, detail+p.accepted("allowed"))
	}
}

func (all metadataRules) satisfied(k ruledKey, values map[string]string) bool {
	for key, value := range values {
		if k.matches(key) && (value != "" || !all.validateEmpty) {
			return true
		}
	}
	return false
}

// isGenerated trusts the managed-by label only if an administrator or the manager sets it, or if it is already stored.
func isGenerated(request *policy.Request) bool {
	maker := request.New.GetLabels()[v1beta2.ManagedByLabel]
	if maker != v1beta2.ManagedByController && maker != "resources" {
		return false
	}
	return request.Requester.Administrator || request.Requester.Controller ||
		(request.Old != nil && request.Old.GetLabels()[v1beta2.ManagedByLabel] == maker)
}
