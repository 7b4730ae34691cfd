package rules

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

// metadataRules is the metadata items of all rules, in order.
type metadataRules []metadataItem

// checks returns one check that sets keys and one that validates them, since the two may need different kinds.
func (all metadataRules) checks() (checks policy.Checks) {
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
	for _, item := range all {
		if !slices.ContainsFunc(item.keys, wanted) {
			continue
		}
		named, complete := item.named()
		if !complete {
			return nil, true
		}
		kinds = append(kinds, named...)
	}
	return kinds, len(kinds) > 0
}

// keysFor returns what the rules say about a request, in order.
func (all metadataRules) keysFor(request *policy.Request) (keys []keyRule) {
	for _, item := range all {
		if request.Subresource == "" && item.rule.binds(request.Requester) && item.cover(request.Kind) {
			keys = append(keys, item.keys...)
		}
	}
	return keys
}

func (all metadataRules) mutate(request *policy.Request) {
	keys := all.keysFor(request)
	// A new value could be denied, which must not block a deletion. So a Releasing update gets none unless it changes the key.
	spared := func(k keyRule) bool {
		if !request.Releasing || request.Old == nil {
			return false
		}
		before, had := k.field.get(request.Old)[k.source]
		after, has := k.field.get(request.New)[k.source]
		return had == has && before == after
	}
	keys = slices.DeleteFunc(keys, spared)
	for _, k := range slices.Backward(keys) {
		if _, present := k.field.get(request.New)[k.source]; k.initial != nil && !present {
			k.field.put(request.New, k.source, *k.initial)
		}
	}
	for _, k := range keys {
		if k.managed != nil {
			k.field.put(request.New, k.source, *k.managed)
		}
	}
}

func (all metadataRules) validate(request *policy.Request, outcome *policy.Outcome) {
	keys := all.keysFor(request)
	if len(keys) == 0 || isGenerated(request) {
		return
	}
	for _, f := range metadataFields {
		present := maps.Clone(f.get(request.New))
		maps.DeleteFunc(present, func(key, _ string) bool { return f.own.Unruled(key) })
		values := f.own.Without(request, present)
		own := slices.DeleteFunc(slices.Clone(keys), func(k keyRule) bool { return k.field != f })
		// An empty value that is stored already passes, so that its object can still be edited.
		storedEmpty := func(key string) bool {
			if request.Old == nil || present[key] != "" {
				return false
			}
			value, stored := f.get(request.Old)[key]
			return stored && value == ""
		}
		for _, key := range slices.Sorted(maps.Keys(present)) {
			eval, required := evaluatorFor(f, own, key, outcome)
			if _, foreign := values[key]; (foreign || required && f.own[key].OnlyDefault) && !storedEmpty(key) {
				eval.decideEvenEmpty(policy.Value{Field: f.path(key), Text: present[key]})
			}
		}
		maps.DeleteFunc(present, func(key, value string) bool { return value == "" && !storedEmpty(key) && !listsEmpty(own, key) })
		validatePresence(f, own, present, outcome)
	}
}

// listsEmpty reports whether an allow rule names the empty string among a key's exact values.
func listsEmpty(keys []keyRule, key string) bool {
	return slices.ContainsFunc(keys, func(k keyRule) bool {
		return k.action == allow && k.matches(key) && slices.ContainsFunc(k.entries, func(e entry) bool { return e.text == `""` })
	})
}

// evaluatorFor gathers the patterns that match a key, and says whether one of them is required.
func evaluatorFor(f *metadataField, keys []keyRule, key string, outcome *policy.Outcome) (eval evaluator, required bool) {
	eval = evaluator{ruleField: &f.ruleField, outcome: outcome}
	for _, k := range keys {
		if k.source != key && !k.matches(key) {
			continue
		}
		required = required || k.required
		if len(k.entries) > 0 {
			eval.ruleMatches = append(eval.ruleMatches, k.ruleMatch)
		}
	}
	return eval, required
}

func validatePresence(f *metadataField, keys []keyRule, values map[string]string, outcome *policy.Outcome) {
	var reported []string
	present := slices.Collect(maps.Keys(values))
	for _, k := range keys {
		if !k.required || f.own.Unruled(k.source) || slices.Contains(reported, k.source) || slices.ContainsFunc(present, k.matches) {
			continue
		}
		reported = append(reported, k.source)
		eval, _ := evaluatorFor(f, keys, k.source, outcome)
		detail := "is required, with a value"
		if k.pattern != nil {
			detail = "a key that matches this pattern is required, with a value"
		}
		eval.deny(policy.Value{Field: f.path(k.source)}, detail+eval.accepted("allowed"))
	}
}

func (all metadataRules) offers(request *policy.Request, key, value string) bool {
	is := func(written *string) bool { return written != nil && *written == value }
	spells := func(e entry) bool { return e.matches(value) && policy.Spells(e.text, value) }
	return slices.ContainsFunc(all.keysFor(request), func(k keyRule) bool {
		return k.field == labelsField && k.matches(key) &&
			(is(k.initial) || is(k.managed) || k.action == allow && slices.ContainsFunc(k.entries, spells))
	})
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
