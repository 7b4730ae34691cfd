package rules

import (
	"maps"
	"slices"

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

func metadataCheck(rules []*rule, validateEmpty bool) (check policy.Check, needed bool) {
	all := metadataRules{slices.DeleteFunc(slices.Clone(rules), func(r *rule) bool { return len(r.metadata) == 0 }), validateEmpty}
	return policy.Check{Whole: true, Mutate: all.mutate, Validate: all.validate}, len(all.rules) > 0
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
	// A new value could be refused, so an update that lets an object go gets none unless it touches the key.
	spared := func(k ruledKey) bool {
		if !request.Releasing || request.Old == nil {
			return false
		}
		before, had := k.area.get(request.Old)[k.source]
		after, has := k.area.get(request.New)[k.source]
		return had == has && before == after
	}
	keys = slices.DeleteFunc(keys, spared)
	for _, k := range slices.Backward(keys) {
		if _, present := k.area.get(request.New)[k.source]; k.initial != nil && !present {
			k.area.put(request.New, k.source, *k.initial)
		}
	}
	for _, k := range keys {
		if k.managed != nil {
			k.area.put(request.New, k.source, *k.managed)
		}
	}
}

func (all metadataRules) validate(request *policy.Request, outcome *policy.Outcome) {
	keys := all.keysFor(request)
	if len(keys) == 0 || isGenerated(request) {
		return
	}
	for _, a := range areas {
		values := maps.Clone(a.get(request.New))
		maps.DeleteFunc(values, func(key, _ string) bool { return a.exempt(key) })
		own := slices.DeleteFunc(slices.Clone(keys), func(k ruledKey) bool { return k.area != a })
		for _, key := range slices.Sorted(maps.Keys(values)) {
			all.validateValue(a, own, key, values[key], outcome)
		}
		all.validatePresence(a, own, values, outcome)
	}
}

// panelFor gathers the patterns that match a key, and says whether one of them is required.
func panelFor(a *area, keys []ruledKey, key string, outcome *policy.Outcome) (p panel, required bool) {
	p = panel{dimension: &a.dimension, outcome: outcome}
	for _, k := range keys {
		if k.source != key && !k.matches(key) {
			continue
		}
		if required = required || k.required; len(k.keyRule.entries) > 0 {
			p.clauses = append(p.clauses, clause{k.rule, k.keyRule.entries})
		}
	}
	return p, required
}

func (all metadataRules) validateValue(a *area, keys []ruledKey, key, text string, outcome *policy.Outcome) {
	p, required := panelFor(a, keys, key, outcome)
	switch value := (policy.Value{Field: a.path(key), Text: text}); {
	case text != "" || all.validateEmpty:
		p.decideEvenEmpty(value)
	case required || decide(p.clauses, text).refused:
		p.warn(value, "is empty, and passes the rules only because empty values are not judged")
	}
}

func (all metadataRules) validatePresence(a *area, keys []ruledKey, values map[string]string, outcome *policy.Outcome) {
	var reported []string
	for _, k := range keys {
		if !k.required || a.exempt(k.source) || slices.Contains(reported, k.source) || all.satisfied(k, values) {
			continue
		}
		reported = append(reported, k.source)
		p, _ := panelFor(a, keys, k.source, outcome)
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

// isGenerated believes the label of a generated object only from an administrator, or if it is stored.
func isGenerated(request *policy.Request) bool {
	maker := request.New.GetLabels()[v1beta2.ManagedByLabel]
	if maker != v1beta2.ManagedByController && maker != "resources" {
		return false
	}
	return request.Requester.Administrator || request.Requester.Controller || (request.Old != nil && request.Old.GetLabels()[v1beta2.ManagedByLabel] == maker)
}
