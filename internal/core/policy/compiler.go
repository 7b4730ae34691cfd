package policy

import (
	"fmt"
	"maps"
	"regexp"
	"regexp/syntax"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Compiler turns declarations into matchers, and gathers what is wrong with them.
type Compiler struct {
	// Problems are grounds to deny the declaration.
	Problems field.ErrorList
	// Warnings are about declarations that are valid but probably not meant.
	Warnings Warnings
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
	compiled, err := regexp.Compile(source)
	if err != nil {
		c.Invalid(path, source, err.Error())
	}
	return Pattern{Source: source, compiled: compiled}
}

// Allows reports a match. An absent or invalid pattern allows nothing.
func (p Pattern) Allows(value string) bool {
	return p.compiled != nil && p.compiled.MatchString(value)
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

func describeSelector(selector *metav1.LabelSelector) string {
	text := labels.Set(selector.MatchLabels).String()
	for _, term := range selector.MatchExpressions {
		if text != "" {
			text += ","
		}
		text += fmt.Sprintf("%s %s %v", term.Key, term.Operator, term.Values)
	}
	return text
}

// anchored reports whether every alternative of a valid pattern spans the whole value.
func anchored(source string) bool {
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return false
	}
	first := func(parts []*syntax.Regexp) *syntax.Regexp { return parts[0] }
	last := func(parts []*syntax.Regexp) *syntax.Regexp { return parts[len(parts)-1] }
	return hasAnchor(tree, syntax.OpBeginText, first) && hasAnchor(tree, syntax.OpEndText, last)
}

func hasAnchor(tree *syntax.Regexp, anchor syntax.Op, edge func([]*syntax.Regexp) *syntax.Regexp) bool {
	switch tree.Op {
	case syntax.OpConcat, syntax.OpCapture:
		return hasAnchor(edge(tree.Sub), anchor, edge)
	case syntax.OpAlternate:
		for _, alternative := range tree.Sub {
			if !hasAnchor(alternative, anchor, edge) {
				return false
			}
		}
		return true
	default:
		return tree.Op == anchor
	}
}
