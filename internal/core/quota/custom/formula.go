// Package custom computes the usage of a CustomQuota or GlobalCustomQuota from objects of any kind.
// It is pure: no client and no I/O.
package custom

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

// Formula is the compiled sources of a custom quota. It is safe for concurrent use.
type Formula struct {
	sources []source
	scopes  []labels.Selector

	mu sync.Mutex
	// measured has the objects of the last count.
	measured map[objectVersion]*measurement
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

type objectVersion struct {
	uid     types.UID
	version string
}

// measurement is what the sources have read from one object so far.
type measurement struct {
	mu       sync.Mutex
	readings []reading
}

type reading struct {
	amount  resource.Quantity
	matches bool
	fault   error
}

// Measure returns the share of an object that may not be stored. It fails only if the context ends.
func (f *Formula) Measure(ctx context.Context, object *unstructured.Unstructured) (Share, error) {
	count, err := f.count(ctx, []*unstructured.Unstructured{object}, []*measurement{{}})
	if err != nil {
		return Share{}, err
	}
	return count.Shares[0], nil
}

// Count takes all stored objects of a scope, and measures those whose version it has not seen. It fails only if the context ends.
func (f *Formula) Count(ctx context.Context, objects ...*unstructured.Unstructured) (Count, error) {
	measurements, measured := make([]*measurement, len(objects)), make(map[objectVersion]*measurement, len(objects))
	f.mu.Lock()
	for i, object := range objects {
		id := objectVersion{object.GetUID(), object.GetResourceVersion()}
		measurements[i] = cmp.Or(f.measured[id], &measurement{})
		if id.uid != "" && id.version != "" {
			measured[id] = measurements[i]
		}
	}
	f.measured = measured
	f.mu.Unlock()
	return f.count(ctx, objects, measurements)
}

// count runs the sources in order. Within one source the order of the objects makes no difference, since its amounts all go the
// same way.
func (f *Formula) count(ctx context.Context, objects []*unstructured.Unstructured, measurements []*measurement) (Count, error) {
	count := Count{Shares: make([]Share, len(objects))}
	for i, object := range objects {
		count.Shares[i].Object = object
	}
	for n, s := range f.sources {
		for i, measured := range measurements {
			share := &count.Shares[i]
			if !f.covers(share.Object) {
				continue
			}
			read := measured.reading(ctx, n, &s, share.Object)
			if err := ctx.Err(); err != nil {
				return Count{}, err
			}
			share.Matches, share.Fault = share.Matches || read.matches, cmp.Or(share.Fault, read.fault)
			s.apply(&share.Amount, read.amount)
			s.apply(&count.Total, read.amount)
		}
	}
	return count, nil
}

// reading returns that of the nth source. It is void if the context has ended.
func (m *measurement) reading(ctx context.Context, n int, s *source, object *unstructured.Unstructured) (read reading) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if n == len(m.readings) {
		read.amount, read.matches, read.fault = s.amount(ctx, object)
		if ctx.Err() != nil {
			return reading{}
		}
		m.readings = append(m.readings, read)
	}
	read = m.readings[n]
	read.amount = read.amount.DeepCopy()
	return read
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
