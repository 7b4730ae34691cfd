package access

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/sets"
)

// This file spells a filter as alternatives of plain terms, to explain it and to compare it with others.

// Beyond this many alternatives, a term with several values stays whole.
const maxAlternatives = 256

// term is one condition on an object, with one spelling.
type term struct {
	text    string
	matches func(*metav1.ObjectMeta) bool
	// label is set for a condition on a label.
	label *labels.Requirement
	// ofName says that the name alone decides.
	ofName bool
	// name is the only one that meets the term, if there is such a one.
	name string
	// exact says that no other term implies this one.
	exact bool
}

// conjunction holds where all of its terms do. They are sorted.
type conjunction []term

func (c conjunction) String() string {
	texts := make([]string, len(c))
	for i, t := range c {
		texts[i] = t.text
	}
	return strings.Join(texts, ", ")
}

// shortfall words the terms as what an object that fails them lacks, and has but must not.
func (c conjunction) shortfall() string {
	var lacks, has, parts []string
	for _, t := range c {
		switch {
		case t.label != nil && t.label.Operator() == selection.NotEquals:
			has = append(has, strings.Replace(t.text, "!=", "=", 1))
		case t.label != nil && t.label.Operator() == selection.DoesNotExist:
			has = append(has, "the label "+t.label.Key())
		case t.label != nil && t.label.Operator() == selection.Exists:
			lacks = append(lacks, "the label "+t.label.Key())
		default:
			lacks = append(lacks, t.text)
		}
	}
	if len(lacks) > 0 {
		parts = append(parts, "lacks "+strings.Join(lacks, ", "))
	}
	if len(has) > 0 {
		parts = append(parts, "must not have "+strings.Join(has, ", "))
	}
	return strings.Join(parts, " and ")
}

// unmet returns the terms that an object fails.
func (c conjunction) unmet(object *metav1.ObjectMeta) conjunction {
	return slices.DeleteFunc(slices.Clone(c), func(t term) bool { return t.matches(object) })
}

// implies reports whether every object that meets c plainly meets wider.
func (c conjunction) implies(wider conjunction) bool {
	return !slices.ContainsFunc(wider, func(needed term) bool {
		return !slices.ContainsFunc(c, func(t term) bool {
			holds, decided := t.decides(needed)
			return t.text == needed.text || (decided && holds)
		})
	})
}

// decides returns what t says of another term, if it fixes the name or the label that the other is about.
func (t term) decides(other term) (holds, decided bool) {
	if t.name != "" && other.ofName {
		return other.matches(&metav1.ObjectMeta{Name: t.name}), true
	}
	if t.label == nil || other.label == nil || t.label.Key() != other.label.Key() {
		return false, false
	}
	switch t.label.Operator() {
	case selection.Equals:
		return other.label.Matches(labels.Set{t.label.Key(): t.label.ValuesUnsorted()[0]}), true
	case selection.DoesNotExist:
		return other.label.Matches(labels.Set{}), true
	case selection.In:
		holds = other.label.Operator() == selection.Exists
		return holds, holds
	}
	return false, false
}

// product returns the ways to meet one alternative of each side, less those that contradict themselves.
func product(left, right []conjunction) []conjunction {
	var ways []conjunction
	for _, a := range left {
		for _, b := range right {
			way := slices.SortedFunc(slices.Values(slices.Concat(a, b)), func(x, y term) int { return strings.Compare(x.text, y.text) })
			contradicted := func(t term) bool {
				return slices.ContainsFunc(way, func(other term) bool { holds, decided := t.decides(other); return decided && !holds })
			}
			if !slices.ContainsFunc(way, contradicted) {
				ways = append(ways, conjunction(way).simplified())
			}
		}
	}
	return ways
}

// simplified drops each term that another implies.
func (c conjunction) simplified() conjunction {
	c = slices.CompactFunc(c, func(x, y term) bool { return x.text == y.text })
	return slices.DeleteFunc(slices.Clone(c), func(implied term) bool {
		return slices.ContainsFunc(c, func(t term) bool { holds, _ := t.decides(implied); return holds && t.text != implied.text })
	})
}

func labelTerm(key string, operator selection.Operator, values ...string) term {
	// The parts come from a valid selector.
	requirement, _ := labels.NewRequirement(key, operator, values)
	return term{text: requirement.String(), label: requirement, exact: operator == selection.Equals, matches: func(object *metav1.ObjectMeta) bool {
		return requirement.Matches(labels.Set(object.Labels))
	}}
}

func (f byLabels) alternatives() []conjunction {
	requirements, selectable := f.selector.Requirements()
	if !selectable {
		return nil
	}
	ways := []conjunction{nil}
	for _, requirement := range requirements {
		key, values := requirement.Key(), requirement.Values().List()
		var options []conjunction
		switch operator := requirement.Operator(); {
		case operator == selection.NotIn || operator == selection.NotEquals:
			options = []conjunction{nil}
			for _, value := range values {
				options[0] = append(options[0], labelTerm(key, selection.NotEquals, value))
			}
		case len(values) == 0 || (len(values) > 1 && len(ways)*len(values) > maxAlternatives):
			options = []conjunction{{labelTerm(key, operator, values...)}}
		default:
			for _, value := range values {
				options = append(options, conjunction{labelTerm(key, selection.Equals, value)})
			}
		}
		ways = product(ways, options)
	}
	return ways
}

func (f byName) alternatives() []conjunction {
	var ways []conjunction
	for _, name := range sets.List(sets.Set[string](f)) {
		ways = append(ways, conjunction{{text: "the name " + name, matches: byName{name: {}}.matches, ofName: true, name: name, exact: true}})
	}
	return ways
}

func (f byTenant) alternatives() []conjunction {
	return []conjunction{{{text: "membership of the Tenant " + f.Name, matches: f.matches, exact: true}}}
}

func (f byClass) alternatives() []conjunction {
	if f.class == nil {
		return nil
	}
	open, names, pattern, selector := f.class.Parts()
	if open {
		return []conjunction{nil}
	}
	ways := byName(sets.New(names...)).alternatives()
	if pattern.Source != "" {
		matches := func(object *metav1.ObjectMeta) bool { return pattern.Allows(object.Name) }
		ways = append(ways, conjunction{{text: fmt.Sprintf("a name that matches %q", pattern.Source), matches: matches, ofName: true}})
	}
	if selector != nil {
		ways = append(ways, byLabels{selector}.alternatives()...)
	}
	return ways
}

func (f anyOf) alternatives() []conjunction {
	var ways []conjunction
	for _, alternative := range f {
		ways = append(ways, alternative.alternatives()...)
	}
	return ways
}

func (f both) alternatives() []conjunction { return product(f[0].alternatives(), f[1].alternatives()) }

// Spellings returns the alternatives of a selector, in words that do not depend on how it was written.
func Spellings(selector labels.Selector) []string {
	var spellings []string
	for _, way := range (byLabels{selector}).alternatives() {
		spellings = append(spellings, way.String())
	}
	return spellings
}
