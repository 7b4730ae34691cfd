package rules

import (
	"fmt"
	"slices"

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

// dimension is one kind of value that rules allow, deny or audit.
type dimension struct {
	noun, reason string
	// entries compiles what an enforce block lists for it.
	entries func(c *policy.Compiler, path *field.Path, enforce *v1beta2.Enforcement) []entry
	// covers reports whether the block is about a target or a kind. Without it, it is about all.
	covers func(enforce *v1beta2.Enforcement, part string) bool
	// validate extracts a request's values, and puts each before the panel.
	validate func(*policy.Request, panel)
}

// entry is one item of a rule's list.
type entry struct {
	text string
	hits func(value string) bool
	// overlaps is set for networks, and pullPolicies for registries.
	overlaps     func(value string) bool
	pullPolicies []string
}

// clause is what one rule says about one dimension.
type clause struct {
	*rule
	entries []entry
}

// ruling is the verdict on one value.
type ruling struct {
	refused bool
	// deciding is nil if no allow or deny rule hit.
	deciding *entry
	audited  []*entry
}

// decide lets the last allow or deny that hits decide. With none, any allow makes a list that the value missed.
func decide(clauses []clause, value string) ruling {
	var result ruling
	for _, c := range clauses {
		switch i := slices.IndexFunc(c.entries, func(e entry) bool { return e.hits(value) }); {
		case i >= 0 && c.action == audit:
			result.audited = append(result.audited, &c.entries[i])
		case i >= 0:
			result.deciding, result.refused = &c.entries[i], c.action != allow
		case c.action == allow && result.deciding == nil:
			result.refused = true
		}
	}
	return result
}

// panel is the clauses of one dimension that take part in one request.
type panel struct {
	*dimension
	clauses []clause
	outcome *policy.Outcome
}

// on narrows the panel to the rules that are about a target or a kind.
func (p panel) on(part string) panel {
	p.clauses = slices.DeleteFunc(slices.Clone(p.clauses), func(c clause) bool { return !p.covers(c.body.Enforce, part) })
	return p
}

// decide validates a value, unless it is empty.
func (p panel) decide(value policy.Value) ruling {
	if value.Text == "" {
		return ruling{}
	}
	return p.decideEvenEmpty(value)
}

func (p panel) decideEvenEmpty(value policy.Value) ruling {
	result := decide(p.clauses, value.Text)
	for _, hit := range result.audited {
		p.audit(value, fmt.Sprintf("the %s %q matches the audited entry %s", p.noun, value.Text, hit.text))
	}
	switch {
	case result.refused && result.deciding != nil:
		p.deny(value, fmt.Sprintf("the %s %q is denied by the entry %s%s", p.noun, value.Text, result.deciding.text, p.accepted("otherwise allowed")))
	case result.refused:
		p.deny(value, fmt.Sprintf("the %s %q is not allowed%s", p.noun, value.Text, p.accepted("allowed")))
	}
	return result
}

// unjudgeable is for a value that is missing or malformed, and could otherwise slip past every list.
func (p panel) unjudgeable(value policy.Value, detail string) {
	if slices.ContainsFunc(p.clauses, func(c clause) bool { return c.action == audit }) {
		p.audit(value, detail)
	}
	if slices.ContainsFunc(p.clauses, func(c clause) bool { return c.action != audit }) {
		p.deny(value, detail+p.accepted("allowed"))
	}
}

func (p panel) missing(path string) {
	p.unjudgeable(policy.Value{Field: path}, fmt.Sprintf("the %s is missing, and the rules need one to judge", p.noun))
}

// accepted lists the entries of the allow rules, if there are any.
func (p panel) accepted(heading string) string {
	var texts []string
	for _, c := range p.clauses {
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

func (p panel) deny(value policy.Value, detail string) { p.outcome.Deny(p.reason, value, detail) }

func (p panel) audit(value policy.Value, detail string) {
	p.outcome.Audits = append(p.outcome.Audits, policy.Violation{Reason: AuditReason, Field: value.Field, Value: value.Text, Detail: detail})
}

func (p panel) warn(value policy.Value, detail string) {
	p.outcome.Warn(value.Field, detail)
}

// check returns the dimension's check under the rules, if any of them has entries for it.
func (d *dimension) check(rules []*rule) (check policy.Check, needed bool) {
	var clauses []clause
	for _, r := range rules {
		if entries := r.entries[d]; len(entries) > 0 {
			clauses = append(clauses, clause{r, entries})
		}
	}
	return policy.Check{Whole: true, Validate: func(request *policy.Request, outcome *policy.Outcome) {
		binding := slices.DeleteFunc(slices.Clone(clauses), func(c clause) bool { return !c.binds(request.Requester) })
		if len(binding) > 0 {
			d.validate(request, panel{d, binding, outcome})
		}
	}}, len(clauses) > 0
}
