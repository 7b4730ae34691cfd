package guardrail

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/policy"
)

// entry is a set of values. Two with one text are the same set.
type entry struct {
	text string
	// prefix starts each of its values. exact says that it is the only one, and open that anything may follow.
	prefix      string
	exact, open bool
	// matches may be nil.
	matches func(string) bool
}

var anything = entry{text: "anything", open: true}

func exactly(value string) entry {
	return entry{text: fmt.Sprintf("%q", value), prefix: value, exact: true}
}

func startingWith(prefix string) entry {
	return entry{text: fmt.Sprintf("whatever starts with %q", prefix), prefix: prefix, open: true}
}

func eachExactly[T ~string](values []T) (entries []entry) {
	for _, value := range values {
		entries = append(entries, exactly(string(value)))
	}
	return entries
}

// covers reports whether the entry provably has all of another's values.
func (e entry) covers(other entry) bool {
	return e.text == other.text || e.open && strings.HasPrefix(other.prefix, e.prefix) ||
		other.exact && e.matches != nil && e.matches(other.prefix)
}

func (e entry) mayOverlap(other entry) bool {
	if other.exact && !e.exact {
		e, other = other, e
	}
	switch {
	case e.text == "" || other.text == "":
		return false
	case e.exact && (other.exact || other.open || other.matches != nil):
		return other.covers(e)
	}
	return strings.HasPrefix(e.prefix, other.prefix) || strings.HasPrefix(other.prefix, e.prefix)
}

// matching spells a regular expression without what makes no difference, and as a value or a prefix if it is one.
func matching(pattern string) entry {
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return entry{text: fmt.Sprintf("the invalid pattern %q", pattern)}
	}
	parts := []*syntax.Regexp{tree}
	if tree.Op == syntax.OpConcat {
		parts = tree.Sub
	}
	at := func(i int, op syntax.Op) bool { return 0 <= i && i < len(parts) && parts[i].Op == op }
	anyRun := func(i int) bool { return at(i, syntax.OpStar) && parts[i].Sub[0].Op == syntax.OpAnyCharNotNL }
	if last := len(parts) - 1; anyRun(last) {
		parts = parts[:last]
	} else if at(last, syntax.OpEndText) && anyRun(last-1) {
		parts = parts[:last-1]
	}
	compiled := sync.OnceValue(func() policy.Pattern { return (&policy.Compiler{}).Pattern(nil, pattern) })
	found := entry{text: "whatever matches `" + pattern + "`", matches: func(value string) bool { return compiled().Allows(value) }}
	switch {
	case len(parts) == 0, len(parts) == 1 && at(0, syntax.OpBeginText):
		return anything
	case !at(0, syntax.OpBeginText) || !at(1, syntax.OpLiteral) || parts[1].Flags&syntax.FoldCase != 0:
		return found
	case len(parts) == 2:
		return startingWith(string(parts[1].Rune))
	case len(parts) == 3 && at(2, syntax.OpEndText):
		return exactly(string(parts[1].Rune))
	}
	found.prefix = string(parts[1].Rune)
	return found
}

func listed(values []string, pattern string) []entry {
	if pattern == "" {
		return eachExactly(values)
	}
	return append(eachExactly(values), matching(pattern))
}

func matched(matchers ...v1beta2.Matcher) (entries []entry) {
	for _, matcher := range matchers {
		own := listed(matcher.Exact, strings.TrimSpace(matcher.Exp))
		if !matcher.Negate {
			entries = append(entries, own...)
			continue
		}
		var texts []string
		for _, e := range own {
			texts = append(texts, e.text)
		}
		entries = append(entries, entry{text: "anything but " + sortedJoin(texts, " or "), matches: func(value string) bool {
			return !slices.ContainsFunc(own, func(e entry) bool { return e.covers(exactly(value)) })
		}})
	}
	return entries
}

// networks spells each as its bits, so that one covers another if it starts it.
func networks(texts []string) (entries []entry) {
	for _, text := range texts {
		network := policy.ParseNetwork(text)
		if !network.IsValid() {
			entries = append(entries, entry{text: fmt.Sprintf("the invalid network %q", text)})
			continue
		}
		var bits strings.Builder
		for _, octet := range network.Addr().AsSlice() {
			fmt.Fprintf(&bits, "%08b", octet)
		}
		prefix := fmt.Sprint(network.Addr().BitLen(), ":", bits.String()[:network.Bits()])
		entries = append(entries, entry{text: network.String(), prefix: prefix, open: true})
	}
	return entries
}

// Selected spells a selector as " with a=b", or as "" if it is absent or selects all.
func Selected(selector *metav1.LabelSelector) string {
	if selector == nil {
		return ""
	}
	parsed, err := policy.ParseSelector(selector)
	switch {
	case err != nil:
		return " with an invalid selector"
	case parsed.Empty():
		return ""
	}
	return " with " + sortedJoin(access.Spellings(parsed), " or ")
}

// platformKey matches the keys of metadata that Kubernetes or a distribution of it acts on.
var platformKey = regexp.MustCompile(`^[^/]*(?:kubernetes\.io|k8s\.io|openshift\.io|kubernetes\.azure\.com)/`)
