package access

import (
	"slices"
	"strings"
)

// patterns match a text if all of them do. There are several only where the wildcards of a ProxySetting and its Tenant partly
// overlap.
type patterns []string

func (p patterns) String() string { return strings.Join(p, " & ") }

func (p patterns) match(text string) bool { return p.cover(patterns{text}) }

// cover reports whether p matches all that narrower does. It treats narrower as text, where only a * can match a *.
func (p patterns) cover(narrower patterns) bool {
	return !slices.ContainsFunc(p, func(wide string) bool {
		return !slices.ContainsFunc(narrower, func(narrow string) bool { return matchWildcard(wide, narrow) })
	})
}

// and returns what two single patterns both match, or nil if that is nothing.
func (p patterns) and(other patterns) patterns {
	switch {
	case p.cover(other):
		return other
	case other.cover(p):
		return p
	case wildcardsOverlap(p[0], other[0]):
		return slices.Sorted(slices.Values(slices.Concat(p, other)))
	}
	return nil
}

// wildcardsOverlap compares only prefixes and suffixes, because each pattern's wildcard can match the other's middle.
func wildcardsOverlap(a, b string) bool {
	partsA, partsB := strings.Split(a, "*"), strings.Split(b, "*")
	headA, tailA, headB, tailB := partsA[0], partsA[len(partsA)-1], partsB[0], partsB[len(partsB)-1]
	return len(partsA) > 1 && len(partsB) > 1 &&
		(strings.HasPrefix(headA, headB) || strings.HasPrefix(headB, headA)) && (strings.HasSuffix(tailA, tailB) || strings.HasSuffix(tailB, tailA))
}
