package rules

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

// AuditReason is the reason of the event for a value that an audit rule hit.
const AuditReason = "NamespaceRuleAudit"

const (
	allow = v1beta2.RuleActionAllow
	deny  = v1beta2.RuleActionDeny
	audit = v1beta2.RuleActionAudit
)

// ruleField is one kind of value that rules allow, deny or audit.
type ruleField struct {
	noun, reason string
	// kinds are those that have the value.
	kinds []schema.GroupKind
	// entries compiles what an enforce block lists for it.
	entries func(c *policy.Compiler, path *field.Path, enforce *v1beta2.Enforcement) []entry
	// covers reports whether the block is about a target or a kind. Without it, it is about all.
	covers func(enforce *v1beta2.Enforcement, part string) bool
	// validate extracts a request's values, and gives each to the evaluator.
	validate func(*policy.Request, evaluator)
}

// onObject adapts a function of one type of object, which the ruleField's kinds must decode to.
func onObject[T metav1.Object](validate func(T, evaluator)) func(*policy.Request, evaluator) {
	return func(request *policy.Request, eval evaluator) { validate(request.New.(T), eval) }
}

// entry is one item of a rule's list.
type entry struct {
	text string
	// unmatched is set for a negated matcher: it lists what a value that matches does not match.
	unmatched string
	matches   func(value string) bool
	// overlaps is set for networks, and pullPolicies for registries.
	overlaps     func(value string) bool
	pullPolicies []string
}

// ruleMatch is what one rule says about one ruleField.
type ruleMatch struct {
	*rule
	entries []entry
}

// decision is what the rules say of one value.
type decision struct {
	denied bool
	// deciding is nil if no allow or deny rule hit.
	deciding *entry
	audited  []*entry
}

// decide follows the last allow or deny rule that matches. If none does and there is an allow rule, the value is denied.
func decide(ruleMatches []ruleMatch, value string) decision {
	var result decision
	for _, m := range ruleMatches {
		switch i := slices.IndexFunc(m.entries, func(e entry) bool { return e.matches(value) }); {
		case i >= 0 && m.action == audit:
			result.audited = append(result.audited, &m.entries[i])
		case i >= 0:
			result.deciding, result.denied = &m.entries[i], m.action != allow
		case m.action == allow && result.deciding == nil:
			result.denied = true
		}
	}
	return result
}

// evaluator is the ruleMatches of one ruleField that take part in one request.
type evaluator struct {
	*ruleField
	ruleMatches []ruleMatch
	outcome     *policy.Outcome
}

// on narrows the evaluator to the rules that are about a target or a kind.
func (eval evaluator) on(part string) evaluator {
	eval.ruleMatches = slices.DeleteFunc(slices.Clone(eval.ruleMatches), func(m ruleMatch) bool { return !eval.covers(m.body.Enforce, part) })
	return eval
}

// decide validates a value, unless it is empty.
func (eval evaluator) decide(value policy.Value) decision {
	if value.Text == "" {
		return decision{}
	}
	return eval.decideEvenEmpty(value)
}

func (eval evaluator) decideEvenEmpty(value policy.Value) decision {
	result := decide(eval.ruleMatches, value.Text)
	for _, hit := range result.audited {
		if hit.unmatched != "" {
			eval.audit(value, fmt.Sprintf("the %s %q does not match %s, which an audit rule expects", eval.noun, value.Text, hit.unmatched))
		} else {
			eval.audit(value, fmt.Sprintf("the %s %q matches the audited entry %s", eval.noun, value.Text, hit.text))
		}
	}
	switch {
	case result.denied && result.deciding != nil && result.deciding.unmatched != "":
		eval.deny(value, fmt.Sprintf("the %s %q does not match %s, which a rule requires", eval.noun, value.Text, result.deciding.unmatched))
	case result.denied && result.deciding != nil:
		eval.deny(value, fmt.Sprintf("the %s %q is denied by the entry %s%s", eval.noun, value.Text, result.deciding.text,
			eval.accepted("otherwise allowed")))
	case result.denied:
		eval.deny(value, fmt.Sprintf("the %s %q is not allowed%s", eval.noun, value.Text, eval.accepted("allowed")))
	}
	return result
}

// unreadable is for a value that is missing or malformed, and could otherwise slip past every list.
func (eval evaluator) unreadable(value policy.Value, detail string) {
	if slices.ContainsFunc(eval.ruleMatches, func(m ruleMatch) bool { return m.action == audit }) {
		eval.audit(value, detail)
	}
	if slices.ContainsFunc(eval.ruleMatches, func(m ruleMatch) bool { return m.action != audit }) {
		eval.deny(value, detail+eval.accepted("allowed"))
	}
}

func (eval evaluator) missing(path string) {
	eval.unreadable(policy.Value{Field: path}, fmt.Sprintf("the %s is missing, and the rules need one to check", eval.noun))
}

// accepted lists the entries of the allow rules, if there are any.
func (eval evaluator) accepted(heading string) string {
	var texts []string
	for _, m := range eval.ruleMatches {
		for _, e := range m.entries {
			if m.action == allow && !slices.Contains(texts, e.text) {
				texts = append(texts, e.text)
			}
		}
	}
	if len(texts) == 0 {
		return ""
	}
	return fmt.Sprintf(" (%s: %s)", heading, policy.Enumerate(texts))
}

func (eval evaluator) deny(value policy.Value, detail string) {
	eval.outcome.Deny(eval.reason, value, detail)
}

func (eval evaluator) audit(value policy.Value, detail string) {
	eval.outcome.Audits = append(eval.outcome.Audits,
		policy.Violation{Reason: AuditReason, Field: value.Field, Value: value.Text, Detail: detail})
}

// checks returns the ruleField's check under the rules, if any of them has entries for it.
func (f *ruleField) checks(rules []*rule) policy.Checks {
	var ruleMatches []ruleMatch
	for _, r := range rules {
		if entries := r.entries[f]; len(entries) > 0 {
			ruleMatches = append(ruleMatches, ruleMatch{r, entries})
		}
	}
	if len(ruleMatches) == 0 {
		return nil
	}
	return policy.Checks{{Kinds: f.kinds, RechecksStored: true, Validate: func(request *policy.Request, outcome *policy.Outcome) {
		if request.Subresource != "" && request.Subresource != "ephemeralcontainers" {
			return
		}
		binding := slices.DeleteFunc(slices.Clone(ruleMatches), func(m ruleMatch) bool { return !m.binds(request.Requester) })
		if len(binding) > 0 {
			f.validate(request, evaluator{f, binding, outcome})
		}
	}}}
}
