package effects

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// Beyond maxLabelSets, the labels of a selector are no longer combined with those of others.
const maxLabelSets = 128

// labelSets returns labels for new namespaces, one set for each combination of the selectors that a namespace can match.
func labelSets(selectors []labels.Selector) []labels.Set {
	signature := func(set labels.Set) string {
		matches := make([]bool, len(selectors))
		for i, selector := range selectors {
			matches[i] = selector.Matches(set)
		}
		return fmt.Sprint(matches)
	}
	all, seen := []labels.Set{{}}, map[string]bool{signature(nil): true}
	for _, selector := range selectors {
		for _, witness := range witnesses(selector) {
			for i, known := range slices.Clone(all) {
				if merged := labels.Merge(known, witness); (i == 0 || len(all) < maxLabelSets) && !seen[signature(merged)] {
					seen[signature(merged)], all = true, append(all, merged)
				}
			}
		}
	}
	return all
}

// witnesses returns labels that a selector matches, and those with each value that it names and with one that it does not.
func witnesses(selector labels.Selector) []labels.Set {
	const other = "other"
	terms, _ := selector.Requirements()
	terms = slices.DeleteFunc(slices.Clone(terms), func(term labels.Requirement) bool { return term.Key() == v1beta2.TenantLabel })
	matching := labels.Set{}
	for _, term := range terms {
		if !term.Matches(matching) {
			matching[term.Key()] = append(term.Values().List(), other)[0]
		}
	}
	all := []labels.Set{matching}
	for _, term := range terms {
		for _, value := range append(term.Values().List(), other) {
			all = append(all, labels.Merge(matching, labels.Set{term.Key(): value}))
		}
	}
	return all
}

// findings gathers the effects in the namespaces of one Tenant, so that each is said once.
type findings struct {
	places int
	byText map[string]*finding
}

type finding struct {
	Effect

	places int
	// tried has the labels of the new namespaces that are named.
	tried []labels.Set
}

// add takes the effects in one place. given is nil for a namespace that exists.
func (f *findings) add(description, namespace string, given labels.Set, effects []Effect) {
	f.places++
	if f.byText == nil {
		f.byText = map[string]*finding{}
	}
	for _, effect := range effects {
		general := replaceWord(effect.Text, namespace, "<namespace>")
		known := f.byText[general+string(effect.Direction)]
		if known == nil {
			known = &finding{Effect: effect}
			f.byText[general+string(effect.Direction)] = known
		}
		if known.Text != effect.Text || given != nil && namespace != given[corev1.LabelMetadataName] {
			known.Text = general
		}
		known.places++
		implied := func(fewer labels.Set) bool { return len(fewer) > 0 && fewer.AsSelector().Matches(given) }
		if given == nil || !slices.ContainsFunc(known.tried, implied) {
			known.Namespaces, known.tried = append(known.Namespaces, description), append(known.tried, given)
		}
	}
}

func (f *findings) effects() (effects []Effect) {
	for _, key := range slices.Sorted(maps.Keys(f.byText)) {
		found := f.byText[key]
		if found.places == f.places {
			found.Namespaces = nil
		}
		effects = append(effects, found.Effect)
	}
	return effects
}
