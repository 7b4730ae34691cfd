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

// matcherEntries gives each exact value an entry of its own, so that a refusal names the one that hit.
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
		entries = append(entries, entry{text: fmt.Sprintf("/%s/", pattern.Source), hits: pattern.Allows})
	}
	if !matcher.Negate {
		return entries
	}
	texts := make([]string, len(entries))
	for i, e := range entries {
		texts[i] = e.text
	}
	return []entry{{
		text: "anything but [" + policy.Enumerate(texts) + "]",
		hits: func(value string) bool { return !slices.Contains(matcher.Exact, value) && !pattern.Allows(value) },
	}}
}

func matcherListEntries(c *policy.Compiler, path *field.Path, matchers []v1beta2.Matcher, action v1beta2.RuleAction) []entry {
	var entries []entry
	for i, matcher := range matchers {
		entries = append(entries, matcherEntries(c, path.Index(i), matcher, action)...)
	}
	return entries
}

func exactEntries[T ~string](values []T) []entry {
	entries := make([]entry, len(values))
	for i, listed := range values {
		entries[i] = entry{text: strconv.Quote(string(listed)), hits: func(value string) bool { return value == string(listed) }}
	}
	return entries
}

// invalidEntry fails closed: it allows nothing, and denies everything.
func invalidEntry(text string, action v1beta2.RuleAction) entry {
	return entry{text: fmt.Sprintf("%q, which is invalid", text), hits: func(string) bool { return action != allow }}
}

// warnOfUnknown is for lists that the schema leaves open.
func warnOfUnknown[T ~string](c *policy.Compiler, path *field.Path, values []T, known ...T) {
	for i, value := range values {
		if !slices.Contains(known, value) {
			c.Warn(path.Index(i), fmt.Sprintf("%q matches nothing: it is none of %v", value, known))
		}
	}
}
