package policy

import (
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/weight"
)

// Compiler turns declarations into matchers, and gathers what is wrong with them.
type Compiler struct {
	// Problems are grounds to deny the declaration.
	Problems field.ErrorList
	// Warnings are about declarations that are valid but probably not meant.
	Warnings Warnings
	// patternWeight is by how much the patterns so far exceed what their length allows.
	patternWeight int
}

// Invalid records a problem.
func (c *Compiler) Invalid(path *field.Path, value, detail string) {
	c.Problems = append(c.Problems, field.Invalid(path, value, detail))
}

// Warn records a warning. The detail continues a sentence that starts with the path.
func (c *Compiler) Warn(path *field.Path, detail string) {
	c.Warnings = append(c.Warnings, Warning{Field: path.String(), Detail: detail, FieldIsSubject: true})
}

// Pattern is an unanchored regular expression. The zero value is absent.
type Pattern struct {
	Source   string
	compiled *regexp.Regexp
}

// Pattern compiles a regular expression.
func (c *Compiler) Pattern(path *field.Path, source string) Pattern {
	if source == "" {
		return Pattern{}
	}
	compiled, err := c.Regexp(source)
	if err != nil {
		c.Invalid(path, source[:min(len(source), maxQuotedPattern)], err.Error())
	}
	return Pattern{Source: source, compiled: compiled}
}

const (
	// The patterns of one object may weigh this much, and weightPerByte for each byte of theirs.
	maxPatternWeight, weightPerByte = 20_000, 4
	maxQuotedPattern                = 1024
)

var errPatternsTooLarge = fmt.Errorf("the patterns are too large: one may have %d KiB, and the repetitions such as {1,63} in all of "+
	"them may add about %d characters; use + or *", weight.MaxPatternBytes>>10, maxPatternWeight/2)

// Regexp is regexp.Compile with a limit on size.
func (c *Compiler) Regexp(source string) (*regexp.Regexp, error) {
	if c.patternWeight <= maxPatternWeight {
		c.patternWeight += max(0, weight.OfPattern(source)-weightPerByte*len(source))
	}
	if c.patternWeight > maxPatternWeight {
		return nil, errPatternsTooLarge
	}
	return regexp.Compile(source)
}

// Allows reports a match. An absent or invalid pattern allows nothing.
func (p Pattern) Allows(value string) bool {
	return p.compiled != nil && p.compiled.MatchString(value)
}

// Spells reports whether the source of a pattern has the value as a word, as ^(dev|prod)$ has prod and ^[a-z]+$ has not.
func Spells(source, value string) bool {
	words := strings.FieldsFunc(strings.ReplaceAll(source, `\`, ""), func(r rune) bool { return strings.ContainsRune(`^$()|?:/"`, r) })
	return slices.Contains(words, value)
}

// Forbids reports a match. An absent pattern forbids nothing, and an invalid one everything.
func (p Pattern) Forbids(value string) bool {
	return p.Source != "" && (p.compiled == nil || p.compiled.MatchString(value))
}

// Selector compiles a label selector. An absent or empty one matches everything, an invalid one nothing.
func (c *Compiler) Selector(path *field.Path, selector *metav1.LabelSelector) labels.Selector {
	if selector == nil {
		return labels.Everything()
	}
	compiled, err := ParseSelector(selector)
	if err != nil {
		c.Invalid(path, describeSelector(selector), err.Error())
		return labels.Nothing()
	}
	return compiled
}

// IsValid reports whether a result of Selector came of a valid one.
func IsValid(selector labels.Selector) bool {
	_, selectable := selector.Requirements()
	return selectable
}

// ParseSelector is metav1.LabelSelectorAsSelector, except that it takes matchLabels in sorted order. The original
// reports a random one of several bad labels, and a message that varies would rewrite a status for ever.
func ParseSelector(selector *metav1.LabelSelector) (labels.Selector, error) {
	if selector == nil {
		return labels.Nothing(), nil
	}
	var terms []labels.Requirement
	for _, key := range slices.Sorted(maps.Keys(selector.MatchLabels)) {
		term, err := labels.NewRequirement(key, selection.Equals, []string{selector.MatchLabels[key]})
		if err != nil {
			return nil, err
		}
		terms = append(terms, *term)
	}
	expressions, err := metav1.LabelSelectorAsSelector(&metav1.LabelSelector{MatchExpressions: selector.MatchExpressions})
	if err != nil {
		return nil, err
	}
	return expressions.Add(terms...), nil
}

// KeysOf returns the label keys that the selectors read, sorted.
func KeysOf(selectors ...labels.Selector) []string {
	keys := sets.New[string]()
	for _, selector := range selectors {
		terms, _ := selector.Requirements()
		for _, term := range terms {
			keys.Insert(term.Key())
		}
	}
	return sets.List(keys)
}

func describeSelector(selector *metav1.LabelSelector) string {
	terms := []string{labels.Set(selector.MatchLabels).String()}
	for _, term := range selector.MatchExpressions {
		terms = append(terms, fmt.Sprintf("%s %s %v", term.Key, term.Operator, term.Values))
	}
	return strings.TrimPrefix(strings.Join(terms, ","), ",")
}

// WarnIfUnanchored is for a pattern that accepts values. With prefixes, one that starts a path needs no end.
func (c *Compiler) WarnIfUnanchored(path *field.Path, source string, prefixes bool) {
	// What a template gives is taken to be a word.
	tree, err := syntax.Parse(templateAction.ReplaceAllString(source, "x"), syntax.Perl)
	if source == "" || err != nil || strings.Trim(source, "^$") == ".*" || strings.Trim(source, "^$") == ".+" {
		return
	}
	if !hasAnchor(tree, syntax.OpBeginText) || !hasAnchor(tree, syntax.OpEndText) && (!prefixes || !hasSlash(tree)) {
		c.Warn(path, fmt.Sprintf("%q is not anchored with ^ and $, so it also accepts any value that merely contains a match", source))
	}
}

var templateAction = regexp.MustCompile(`\{\{.*?\}\}`)

// hasSlash reports whether every match of a pattern has one.
func hasSlash(tree *syntax.Regexp) bool {
	switch tree.Op {
	case syntax.OpLiteral:
		return slices.Contains(tree.Rune, '/')
	case syntax.OpAlternate:
		return !slices.ContainsFunc(tree.Sub, func(alternative *syntax.Regexp) bool { return !hasSlash(alternative) })
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		return slices.ContainsFunc(tree.Sub, hasSlash)
	}
	return false
}

// hasAnchor reports whether every alternative has it.
func hasAnchor(tree *syntax.Regexp, anchor syntax.Op) bool {
	switch {
	case tree.Op == syntax.OpAlternate:
		return !slices.ContainsFunc(tree.Sub, func(alternative *syntax.Regexp) bool { return !hasAnchor(alternative, anchor) })
	case tree.Op != syntax.OpConcat && tree.Op != syntax.OpCapture:
		return tree.Op == anchor
	case anchor == syntax.OpBeginText:
		return hasAnchor(tree.Sub[0], anchor)
	}
	return hasAnchor(tree.Sub[len(tree.Sub)-1], anchor)
}

// AllowList accepts listed values and those that match its pattern. The zero value accepts nothing.
type AllowList struct {
	listed  []string
	pattern Pattern
}

// AllowList compiles an allow list.
func (c *Compiler) AllowList(path *field.Path, list *v1beta2.AllowList) AllowList {
	path = path.Child("allowedRegex")
	pattern := c.Pattern(path, list.AllowedRegex)
	if pattern.compiled != nil {
		c.WarnIfUnanchored(path, pattern.Source, false)
	}
	return AllowList{listed: list.Allowed, pattern: pattern}
}

// Allows reports whether the value passes.
func (l AllowList) Allows(value string) bool {
	return slices.Contains(l.listed, value) || l.pattern.Allows(value)
}

// String describes what is allowed.
func (l AllowList) String() string { return describe(l.listed, "values", l.pattern) }

func describe(listed []string, what string, pattern Pattern) string {
	switch {
	case pattern.Source == "":
		return Enumerate(listed)
	case len(listed) == 0:
		return fmt.Sprintf("%s matching %q", what, pattern.Source)
	}
	return fmt.Sprintf("%s and %s matching %q", Enumerate(listed), what, pattern.Source)
}

// DenyList forbids listed keys and those that match its pattern. The zero value forbids nothing.
type DenyList struct {
	listed  []string
	pattern Pattern
}

// DenyList compiles a deny list.
func (c *Compiler) DenyList(path *field.Path, list *v1beta2.DenyList) DenyList {
	if list == nil {
		return DenyList{}
	}
	return DenyList{listed: list.Denied, pattern: c.Pattern(path.Child("deniedRegex"), list.DeniedRegex)}
}

// Forbids reports whether the key is forbidden.
func (l DenyList) Forbids(key string) bool {
	return slices.Contains(l.listed, key) || l.pattern.Forbids(key)
}

// String describes what is forbidden.
func (l DenyList) String() string { return describe(l.listed, "keys", l.pattern) }

// ParseNetwork reads a bare address as one host. Its result is invalid if the text is.
func ParseNetwork(text string) netip.Prefix {
	text = strings.TrimSpace(text)
	network, _ := netip.ParsePrefix(text)
	if address, err := netip.ParseAddr(text); err == nil {
		network = netip.PrefixFrom(address, address.BitLen())
	}
	// Otherwise ::ffff:10.0.0.1 would slip past a rule about 10.0.0.0/8.
	network = network.Masked()
	if network.Addr().Is4In6() {
		const mappingBits = 96
		return netip.PrefixFrom(network.Addr().Unmap(), network.Bits()-mappingBits)
	}
	return network
}
