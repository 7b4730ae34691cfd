package rules

import (
	"fmt"
	"slices"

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
	for _, c := range ruleMatches {
		switch i := slices.IndexFunc(c.entries, func(e entry) bool { return e.matches(value) }); {
		case i >= 0 && c.action == audit:
			result.audited = append(result.audited, &c.entries[i])
		case i >= 0:
			result.deciding, result.denied = &c.entries[i], c.action != allow
		case c.action == allow && result.deciding == nil:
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
func (p evaluator) on(part string) evaluator {
	p.ruleMatches = slices.DeleteFunc(slices.Clone(p.ruleMatches), func(c ruleMatch) bool { return !p.covers(c.body.Enforce, part) })
	return p
}

// decide validates a value, unless it is empty.
func (p evaluator) decide(value policy.Value) decision {
	if value.Text == "" {
		return decision{}
	}
	return p.decideEvenEmpty(value)
}

func (p evaluator) decideEvenEmpty(value policy.Value) decision {
	result := decide(p.ruleMatches, value.Text)
	for _, hit := range result.audited {
		if hit.unmatched != "" {
			p.audit(value, fmt.Sprintf("the %s %q does not match %s, which an audit rule expects", p.noun, value.Text, hit.unmatched))
		} else {
			p.audit(value, fmt.Sprintf("the %s %q matches the audited entry %s", p.noun, value.Text, hit.text))
		}
	}
	switch {
	case result.denied && result.deciding != nil && result.deciding.unmatched != "":
		p.deny(value, fmt.Sprintf("the %s %q does not match %s, which a rule requires", p.noun, value.Text, result.deciding.unmatched))
	case result.denied && result.deciding != nil:
		p.deny(value, fmt.Sprintf("the %s %q is denied by the entry %s%s", p.noun, value.Text, result.deciding.text,
			p.accepted("otherwise allowed")))
	case result.denied:
		p.deny(value, fmt.Sprintf("the %s %q is not allowed%s", p.noun, value.Text, p.accepted("allowed")))
	}
	return result
}

// unreadable is for a value that is missing or malformed, and could otherwise slip past every list.
func (p evaluator) unreadable(value policy.Value, detail string) {
	if slices.ContainsFunc(p.ruleMatches, func(c ruleMatch) bool { return c.action == audit }) {
		p.audit(value, detail)
	}
	if slices.ContainsFunc(p.ruleMatches, func(c ruleMatch) bool { return c.action != audit }) {
		p.deny(value, detail+p.accepted("allowed"))
	}
}

func (p evaluator) missing(path string) {
	p.unreadable(policy.Value{Field: path}, fmt.Sprintf("the %s is missing, and the rules need one to check", p.noun))
}

// accepted lists the entries of the allow rules, if there are any.
func (p evaluator) accepted(heading string) string {
	var texts []string
	for _, c := range p.ruleMatches {
		for _, e := range c.entries {
			if c.action == allow && !slices.Contains(texts, e.text) {
				texts = append(texts, e.text)
			}
		}
	}
	if len(texts) == 0 {
		return ""
	}
	return fmt.Sprintf(" (%s: %s)", heading, policy.Enumerate(texts))
}

func (p evaluator) deny(value policy.Value, detail string) { p.outcome.Deny(p.reason, value, detail) }

func (p evaluator) audit(value policy.Value, detail string) {
	p.outcome.Audits = append(p.outcome.Audits,
		policy.Violation{Reason: AuditReason, Field: value.Field, Value: value.Text, Detail: detail})
}

func (p evaluator) warn(value policy.Value, detail string) {
	p.outcome.Warn(value.Field, detail)
}

// checks returns the ruleField's check under the rules, if any of them has entries for it.
func (d *ruleField) checks(rules []*rule) policy.Checks {
	var ruleMatches []ruleMatch
	for _, r := range rules {
		if entries := r.entries[d]; len(entries) > 0 {
			ruleMatches = append(ruleMatches, ruleMatch{r, entries})
		}
	}
	if len(ruleMatches) == 0 {
		return nil
	}
	return policy.Checks{{Kinds: d.kinds, RechecksStored: true, Validate: func(request *policy.Request, outcome *policy.Outcome) {
		binding := slices.DeleteFunc(slices.Clone(ruleMatches), func(c ruleMatch) bool { return !c.binds(request.Requester) })
		if len(binding) > 0 {
			d.validate(request, evaluator{d, binding, outcome})
		}
	}}}
}
