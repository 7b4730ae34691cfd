// Package custom computes the usage of a CustomQuota or GlobalCustomQuota from objects of any kind.
// It is pure: no client and no I/O.
package custom

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

// Formula is the compiled sources of a custom quota. It is safe for concurrent use.
type Formula struct {
	sources []source
	scopes  []labels.Selector
}

// Compile compiles a spec, valid or not.
func Compile(c *policy.Compiler, spec *v1beta2.CustomQuotaSpec) *Formula {
	at, f := field.NewPath("spec"), &Formula{}
	if spec.Limit.Sign() <= 0 {
		c.Invalid(at.Child("limit"), spec.Limit.String(), "must be above zero")
	}
	for i, declared := range spec.Sources {
		f.sources = append(f.sources, compileSource(c, at.Child("sources").Index(i), declared))
	}
	for i := range spec.ScopeSelectors {
		f.scopes = append(f.scopes, c.Selector(at.Child("scopeSelectors").Index(i), &spec.ScopeSelectors[i]))
	}
	return f
}

// Kinds returns each kind that the sources name once, in the version that is named first.
func (f *Formula) Kinds() (kinds []schema.GroupVersionKind) {
	for _, s := range f.sources {
		if !slices.ContainsFunc(kinds, func(kind schema.GroupVersionKind) bool { return kind.GroupKind() == s.kind.GroupKind() }) {
			kinds = append(kinds, s.kind)
		}
	}
	return kinds
}

// Share is what the sources make of one object alone.
type Share struct {
	Object *unstructured.Unstructured
	// Matches says that some source read the object.
	Matches bool
	Amount  resource.Quantity
	// Fault is why a source could not read it. Amount then lacks that source.
	Fault error
}

// Count is the usage of a set of objects.
type Count struct {
	// Total is not the sum of the shares, since one object's subtraction offsets the others.
	Total resource.Quantity
	// Shares has an entry for each object, in their order.
	Shares []Share
}

// Count runs the sources in order. Within one source the order of the objects makes no difference,
// since its amounts all go the same way.
func (f *Formula) Count(objects ...*unstructured.Unstructured) Count {
	count := Count{Shares: make([]Share, len(objects))}
	for i, object := range objects {
		count.Shares[i].Object = object
	}
	for _, s := range f.sources {
		for i := range count.Shares {
			share := &count.Shares[i]
			if !f.covers(share.Object) {
				continue
			}
			amount, matches, err := s.amount(share.Object)
			share.Matches, share.Fault = share.Matches || matches, cmp.Or(share.Fault, err)
			s.apply(&share.Amount, amount)
			s.apply(&count.Total, amount)
		}
	}
	return count
}

// Fault names one of the objects that could not be read, and the same one whatever their order.
func (c Count) Fault() error {
	var faults []error
	for _, share := range c.Shares {
		if object := share.Object; share.Fault != nil {
			name := strings.TrimPrefix(object.GetNamespace()+"/"+object.GetName(), "/")
			faults = append(faults, fmt.Errorf("%s %s: %w", object.GetKind(), name, share.Fault))
		}
	}
	if len(faults) == 0 {
		return nil
	}
	first := slices.MinFunc(faults, func(a, b error) int { return cmp.Compare(a.Error(), b.Error()) })
	return fmt.Errorf("%d of the objects cannot be measured, such as the %w", len(faults), first)
}

func (f *Formula) covers(object *unstructured.Unstructured) bool {
	if object.GetDeletionTimestamp() != nil && len(object.GetFinalizers()) == 0 {
		return false
	}
	return len(f.scopes) == 0 ||
		slices.ContainsFunc(f.scopes, func(scope labels.Selector) bool {
			// A limit with an invalid selector must not be lifted.
			return !policy.IsValid(scope) || scope.Matches(labels.Set(object.GetLabels()))
		})
}

func (s *source) apply(total *resource.Quantity, amount resource.Quantity) {
	if !s.subtracts {
		total.Add(amount)
		return
	}
	total.Sub(amount)
	if total.Sign() < 0 {
		*total = resource.Quantity{}
	}
}
