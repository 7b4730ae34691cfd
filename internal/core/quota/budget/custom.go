package budget

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiquota "k8s.io/apiserver/pkg/quota/v1"

	"github.com/tenure-project/tenure/internal/core/quota"
	"github.com/tenure-project/tenure/internal/core/quota/custom"
	"github.com/tenure-project/tenure/internal/core/served"
)

// Amount is the name of a custom quota's one limit.
const Amount corev1.ResourceName = "amount"

// offsetKey stands for what objects subtract from each other. No object has this key.
const offsetKey = ""

// CustomEvaluator measures the sources of a custom quota.
type CustomEvaluator struct {
	sharedQuota
	formula *custom.Formula
	// namespacedOnly is set for a quota that lives in a namespace.
	namespacedOnly bool
}

// Reads implements Evaluator.
func (e CustomEvaluator) Reads(_ schema.GroupResource, kind schema.GroupKind) (Form, bool) {
	return Unstructured, slices.ContainsFunc(e.formula.Kinds(), func(read schema.GroupVersionKind) bool { return read.GroupKind() == kind })
}

// Targets implements Evaluator.
func (e CustomEvaluator) Targets(resources served.Resources) (targets []Target, err error) {
	for _, kind := range e.formula.Kinds() {
		found, known := listable(resources, served.ByVersionedKind(kind))
		switch {
		case !known:
			err = errors.Join(err, fmt.Errorf("the cluster serves no kind %s in %s that can be listed", kind.Kind, kind.GroupVersion()))
		case e.namespacedOnly && !found.Namespaced:
			err = errors.Join(err, fmt.Errorf("a %s is not namespaced, so only a %s can limit it", kind.Kind, GlobalCustomKind))
		default:
			targets = append(targets, Target{APIResource: found, Form: Unstructured})
		}
	}
	return targets, err
}

// Key implements Evaluator.
func (CustomEvaluator) Key(object metav1.Object) string {
	return contentOf(object).GroupVersionKind().GroupKind().String() + "/" + object.GetNamespace() + "/" + object.GetName()
}

// Charge implements Evaluator.
func (e CustomEvaluator) Charge(ctx context.Context, write Write, _ time.Time) (Charge, error) {
	var before custom.Share
	if write.Old != nil {
		// If the context ends, the next call says so.
		before, _ = e.formula.Measure(ctx, contentOf(write.Old))
	}
	after, err := e.formula.Measure(ctx, contentOf(write.New))
	if err != nil {
		return Charge{}, err
	}
	grows := after.Amount.Cmp(before.Amount) > 0
	// An object that is older than the quota may stay unmeasurable, so that it can still be labelled and finalized.
	if after.Fault != nil && (before.Fault == nil || grows) {
		return Charge{}, after.Fault
	}
	return Charge{Amounts: corev1.ResourceList{Amount: after.Amount}, Grows: grows, Repairs: before.Fault != nil}, nil
}

// Count runs the sources over all stored objects. It fails only if the context ends.
func (e CustomEvaluator) Count(ctx context.Context, objects []metav1.Object) (custom.Count, error) {
	contents := make([]*unstructured.Unstructured, len(objects))
	for i, object := range objects {
		contents[i] = contentOf(object)
	}
	return e.formula.Count(ctx, contents...)
}

// Tally implements Evaluator.
func (e CustomEvaluator) Tally(ctx context.Context, objects []metav1.Object, _ time.Time) (quota.Stored, error) {
	count, err := e.Count(ctx, objects)
	if err != nil {
		return nil, err
	}
	stored := quota.Stored{}
	for _, share := range count.Shares {
		stored[e.Key(share.Object)] = usageOf(share.Object, corev1.ResourceList{Amount: share.Amount})
	}
	stored[offsetKey] = quota.Usage{Amounts: apiquota.Subtract(corev1.ResourceList{Amount: count.Total}, quota.Ledger{}.Used(stored))}
	return stored, count.Fault()
}

func contentOf(object metav1.Object) *unstructured.Unstructured {
	return object.(*unstructured.Unstructured)
}
