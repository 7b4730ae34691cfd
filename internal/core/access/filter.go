package access

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// filter is a condition on an object's metadata. Two filters with one String match the same objects.
type filter interface {
	matches(object *metav1.ObjectMeta) bool
	// alternatives returns the filter in disjunctive normal form: an object must match one of the conjunctions.
	alternatives() []conjunction
	fmt.Stringer
}

type byLabels struct{ selector labels.Selector }

func (f byLabels) matches(object *metav1.ObjectMeta) bool {
	return f.selector.Matches(labels.Set(object.Labels))
}
func (f byLabels) String() string { return fmt.Sprintf("labels %q", f.selector) }

// withLabels matches nothing if a label is invalid, because no object can have it.
func withLabels(required map[string]string) filter {
	selector, err := labels.ValidatedSelectorFromSet(required)
	if err != nil {
		return anyOf{}
	}
	return byLabels{selector}
}

type byName sets.Set[string]

func (f byName) matches(object *metav1.ObjectMeta) bool { return sets.Set[string](f).Has(object.Name) }
func (f byName) String() string                         { return fmt.Sprintf("names %q", sets.List(sets.Set[string](f))) }

// byTenant reads membership from the namespace itself, so a new namespace is visible before any cache has it. It also requires the
// label, which the manager restores, so that a get agrees with a list that selects by that label.
type byTenant tenancy.Reference

func (f byTenant) matches(object *metav1.ObjectMeta) bool {
	return object.Labels[v1beta2.TenantLabel] == f.Name && tenancy.ReferenceOf(object) == tenancy.Reference(f)
}
func (f byTenant) String() string { return fmt.Sprintf("namespaces of %s (%s)", f.Name, f.UID) }

// byClass shows no class when the Tenant has no policy, although admission then accepts all.
type byClass struct{ class *policy.Class }

func (f byClass) matches(object *metav1.ObjectMeta) bool {
	return f.class != nil && f.class.Allows(object.Name, object.Labels)
}

func (f byClass) String() string {
	if f.class == nil {
		return "no class"
	}
	return f.class.String()
}

type anyOf []filter

func (f anyOf) matches(object *metav1.ObjectMeta) bool {
	return slices.ContainsFunc(f, func(alternative filter) bool { return alternative.matches(object) })
}

func (f anyOf) String() string {
	alternatives := sets.New[string]()
	for _, alternative := range f {
		alternatives.Insert(alternative.String())
	}
	return "(" + strings.Join(sets.List(alternatives), " or ") + ")"
}

type both [2]filter

func (f both) matches(object *metav1.ObjectMeta) bool {
	return f[0].matches(object) && f[1].matches(object)
}
func (f both) String() string { return f[0].String() + " and " + f[1].String() }
