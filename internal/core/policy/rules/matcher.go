package rules

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

// matcherEntries gives each exact value an entry of its own, so that a denial names the one that matched.
func matcherEntries(c *policy.Compiler, path *field.Path, matcher v1beta2.Matcher, action v1beta2.RuleAction) []entry {
	problems := len(c.Problems)
	pattern := c.Pattern(path.Child("exp"), strings.TrimSpace(matcher.Exp))
	if len(matcher.Exact) == 0 && pattern.Source == "" {
		c.Problems = append(c.Problems, field.Required(path, "give exact, exp or both"))
	}
	if len(c.Problems) > problems {
		return []entry{invalidEntry(matcher.Exp, action)}
	}

	entries := exactEntries(matcher.Exact)
	if pattern.Source != "" {
		entries = append(entries, entry{text: fmt.Sprintf("/%s/", pattern.Source), matches: pattern.Allows})
	}
	if !matcher.Negate {
		return entries
	}
	var texts []string
	for _, exact := range matcher.Exact {
		texts = append(texts, strconv.Quote(exact))
	}
	if pattern.Source != "" {
		texts = append(texts, "`"+pattern.Source+"`")
	}
	unmatched := policy.Enumerate(texts)
	if len(texts) > 1 {
		unmatched = "any of [" + unmatched + "]"
	}
	return []entry{{
		text: "whatever does not match " + unmatched, unmatched: unmatched,
		matches: func(value string) bool { return !slices.Contains(matcher.Exact, value) && !pattern.Allows(value) },
	}}
}

func matcherListEntries(c *policy.Compiler, path *field.Path, matchers []v1beta2.Matcher, action v1beta2.RuleAction) []entry {
	var entries []entry
	for i, matcher := range matchers {
		entries = append(entries, matcherEntries(c, path.Index(i), matcher, action)...)
		warnIfUnanchored(c, path.Index(i), matcher, action, false)
	}
	return entries
}

// warnIfUnanchored leaves alone a pattern that denies: without anchors it denies more, and that is usually meant.
func warnIfUnanchored(c *policy.Compiler, path *field.Path, matcher v1beta2.Matcher, action v1beta2.RuleAction, prefixes bool) {
	if len(c.Problems) == 0 && (action == allow && !matcher.Negate || action == deny && matcher.Negate) {
		c.WarnIfUnanchored(path.Child("exp"), strings.TrimSpace(matcher.Exp), prefixes)
	}
}

func exactEntries[T ~string](values []T) []entry {
	entries := make([]entry, len(values))
	for i, listed := range values {
		entries[i] = entry{text: strconv.Quote(string(listed)), matches: func(value string) bool { return value == string(listed) }}
	}
	return entries
}

// invalidEntry fails closed: it allows nothing, and denies everything.
func invalidEntry(text string, action v1beta2.RuleAction) entry {
	return entry{text: fmt.Sprintf("%q, which is invalid", text), matches: func(string) bool { return action != allow }}
}

// warnOfUnknown is for lists that the schema leaves open.
func warnOfUnknown[T ~string](c *policy.Compiler, path *field.Path, values []T, known ...T) {
	for i, value := range values {
		if !slices.Contains(known, value) {
			c.Warn(path.Index(i), fmt.Sprintf("%q matches nothing: it is none of %v", value, known))
		}
	}
}
