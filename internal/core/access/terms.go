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

// This file converts filters to disjunctive normal form, to explain and compare them.

// Beyond this many alternatives, a term with several values stays whole.
const maxAlternatives = 256

// term is one condition on an object. Its text is canonical.
type term struct {
	text    string
	matches func(*metav1.ObjectMeta) bool
	// label is set for a condition on a label.
	label *labels.Requirement
	// ofName means that the term depends only on the name.
	ofName bool
	// name is set if exactly one name matches.
	name string
	// exact means that no other term implies this one.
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

// shortfall describes unmet terms as what the object lacks and what it must not have.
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

// implies reports whether every object that matches c provably matches wider.
func (c conjunction) implies(wider conjunction) bool {
	return !slices.ContainsFunc(wider, func(needed term) bool {
		return !slices.ContainsFunc(c, func(t term) bool {
			holds, decided := t.decides(needed)
			return t.text == needed.text || (decided && holds)
		})
	})
}

// decides evaluates another term, if t fixes the name or label that the other depends on.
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

// product returns the AND of two sets of alternatives, without contradictory conjunctions.
func product(left, right []conjunction) []conjunction {
	var conjunctions []conjunction
	for _, a := range left {
		for _, b := range right {
			terms := slices.SortedFunc(slices.Values(slices.Concat(a, b)), func(x, y term) int { return strings.Compare(x.text, y.text) })
			contradicted := func(t term) bool {
				return slices.ContainsFunc(terms, func(other term) bool { holds, decided := t.decides(other); return decided && !holds })
			}
			if !slices.ContainsFunc(terms, contradicted) {
				conjunctions = append(conjunctions, conjunction(terms).simplified())
			}
		}
	}
	return conjunctions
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
	matches := func(object *metav1.ObjectMeta) bool { return requirement.Matches(labels.Set(object.Labels)) }
	return term{text: requirement.String(), label: requirement, exact: operator == selection.Equals, matches: matches}
}

func (f byLabels) alternatives() []conjunction {
	requirements, selectable := f.selector.Requirements()
	if !selectable {
		return nil
	}
	conjunctions := []conjunction{nil}
	for _, requirement := range requirements {
		key, values := requirement.Key(), requirement.Values().List()
		var options []conjunction
		switch operator := requirement.Operator(); {
		case operator == selection.NotIn || operator == selection.NotEquals:
			options = []conjunction{nil}
			for _, value := range values {
				options[0] = append(options[0], labelTerm(key, selection.NotEquals, value))
			}
		case len(values) == 0 || (len(values) > 1 && len(conjunctions)*len(values) > maxAlternatives):
			options = []conjunction{{labelTerm(key, operator, values...)}}
		default:
			for _, value := range values {
				options = append(options, conjunction{labelTerm(key, selection.Equals, value)})
			}
		}
		conjunctions = product(conjunctions, options)
	}
	return conjunctions
}

func (f byName) alternatives() []conjunction {
	var conjunctions []conjunction
	for _, name := range sets.List(sets.Set[string](f)) {
		named := term{text: "the name " + name, matches: byName{name: {}}.matches, ofName: true, name: name, exact: true}
		conjunctions = append(conjunctions, conjunction{named})
	}
	return conjunctions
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
	conjunctions := byName(sets.New(names...)).alternatives()
	if pattern.Source != "" {
		matches := func(object *metav1.ObjectMeta) bool { return pattern.Allows(object.Name) }
		named := term{text: fmt.Sprintf("a name that matches %q", pattern.Source), matches: matches, ofName: true}
		conjunctions = append(conjunctions, conjunction{named})
	}
	if selector != nil {
		conjunctions = append(conjunctions, byLabels{selector}.alternatives()...)
	}
	return conjunctions
}

func (f anyOf) alternatives() []conjunction {
	var conjunctions []conjunction
	for _, alternative := range f {
		conjunctions = append(conjunctions, alternative.alternatives()...)
	}
	return conjunctions
}

func (f both) alternatives() []conjunction { return product(f[0].alternatives(), f[1].alternatives()) }

// Spellings returns a selector's alternatives in canonical form.
func Spellings(selector labels.Selector) []string {
	var spellings []string
	for _, terms := range (byLabels{selector}).alternatives() {
		spellings = append(spellings, terms.String())
	}
	return spellings
}
