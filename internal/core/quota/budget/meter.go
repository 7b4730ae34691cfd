package budget

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiquota "k8s.io/apiserver/pkg/quota/v1"

	"github.com/tenure-project/tenure/internal/core/quota"
	"github.com/tenure-project/tenure/internal/core/quota/custom"
	"github.com/tenure-project/tenure/internal/core/quota/native"
)

// Amount is the name of a custom quota's one limit.
const Amount corev1.ResourceName = "amount"

// offsetKey stands for what objects subtract from each other. No object has this key.
const offsetKey = ""

// Form is how much of an object a meter needs.
type Form int

// The forms.
const (
	// Metadata is only counted, so no update changes its usage.
	Metadata Form = iota
	Typed
	Unstructured
)

// Target is a served resource that a meter reads.
type Target struct {
	metav1.APIResource
	Form Form
}

// Resource returns the target's group and plural.
func (t Target) Resource() schema.GroupResource {
	return schema.GroupResource{Group: t.Group, Resource: t.Name}
}

// Write is a create or an update, with the objects in a meter's form. Old is nil on create.
type Write struct {
	Old, New metav1.Object
	Resizes  bool
}

// Charge is what a write asks of a budget.
type Charge struct {
	// Amounts is all that the object takes afterwards.
	Amounts corev1.ResourceList
	Grows   bool
	// Repairs says that the stored object could not be measured.
	Repairs bool
}

// Evaluator is a budget's usage function.
type Evaluator interface {
	// Reads reports whether writes of a resource concern the meter, and in what form it takes them.
	Reads(resource schema.GroupResource, kind schema.GroupKind) (Form, bool)
	// Targets finds what it reads among the served resources. The error names what is missing.
	Targets(served []metav1.APIResource) ([]Target, error)
	// Key tells the objects of a ledger apart.
	Key(object metav1.Object) string
	// Charge fails if the write must be refused whatever the usage.
	Charge(write Write, now time.Time) (Charge, error)
	// Tally measures the stored objects. With an error, it still returns what could be measured.
	Tally(objects []metav1.Object, now time.Time) (quota.Stored, error)
}

func listable(served []metav1.APIResource, wanted func(metav1.APIResource) bool) (metav1.APIResource, bool) {
	for _, resource := range served {
		if wanted(resource) && slices.Contains(resource.Verbs, "list") {
			return resource, true
		}
	}
	return metav1.APIResource{}, false
}

func usageOf(object metav1.Object, amounts corev1.ResourceList) quota.Usage {
	return quota.Usage{UID: object.GetUID(), Version: object.GetResourceVersion(), Amounts: amounts}
}

// nativeEvaluator measures one resource, for the limits of a ResourceQuota spec that it takes from.
type nativeEvaluator struct {
	resource schema.GroupResource
	spec     *corev1.ResourceQuotaSpec
}

func (m nativeEvaluator) form() Form {
	if native.ReadsContent(m.resource) {
		return Typed
	}
	return Metadata
}

func (m nativeEvaluator) Reads(resource schema.GroupResource, _ schema.GroupKind) (Form, bool) {
	return m.form(), resource == m.resource
}

func (m nativeEvaluator) Targets(served []metav1.APIResource) ([]Target, error) {
	found, known := listable(served, func(resource metav1.APIResource) bool {
		return resource.Namespaced && resource.Group == m.resource.Group && resource.Name == m.resource.Resource
	})
	if !known {
		return nil, fmt.Errorf("the cluster serves no namespaced resource %s", m.resource)
	}
	return []Target{{found, m.form()}}, nil
}

func (nativeEvaluator) Key(object metav1.Object) string {
	return object.GetNamespace() + "/" + object.GetName()
}

func (m nativeEvaluator) Charge(write Write, now time.Time) (Charge, error) {
	// On other updates, this would wedge the Pods that are older than the quota.
	if pod, isPod := write.New.(*corev1.Pod); isPod && (write.Old == nil || write.Resizes) {
		if missing := native.MissingRequirements(m.spec, pod); len(missing) > 0 {
			return Charge{}, fmt.Errorf("it must state %s", strings.Join(missing, ", "))
		}
	}
	amounts := native.Charge(m.spec, m.resource, write.New, now)
	return Charge{Amounts: amounts, Grows: len(quota.Increase(native.Charge(m.spec, m.resource, write.Old, now), amounts)) > 0}, nil
}

func (m nativeEvaluator) Tally(objects []metav1.Object, now time.Time) (quota.Stored, error) {
	stored := quota.Stored{}
	for _, object := range objects {
		stored[m.Key(object)] = usageOf(object, native.Charge(m.spec, m.resource, object, now))
	}
	return stored, nil
}

// CustomEvaluator measures the sources of a custom quota.
type CustomEvaluator struct {
	formula *custom.Formula
	// namespacedOnly is set for a quota that lives in a namespace.
	namespacedOnly bool
}

// Reads implements Evaluator.
func (m CustomEvaluator) Reads(_ schema.GroupResource, kind schema.GroupKind) (Form, bool) {
	return Unstructured, slices.ContainsFunc(m.formula.Kinds(), func(read schema.GroupVersionKind) bool { return read.GroupKind() == kind })
}

// Targets implements Evaluator.
func (m CustomEvaluator) Targets(served []metav1.APIResource) (targets []Target, err error) {
	for _, kind := range m.formula.Kinds() {
		found, known := listable(served, func(resource metav1.APIResource) bool {
			return resource.Group == kind.Group && resource.Version == kind.Version && resource.Kind == kind.Kind
		})
		switch {
		case !known:
			err = errors.Join(err, fmt.Errorf("the cluster serves no kind %s in %s that can be listed", kind.Kind, kind.GroupVersion()))
		case m.namespacedOnly && !found.Namespaced:
			err = errors.Join(err, fmt.Errorf("a %s is not namespaced, so only a %s can limit it", kind.Kind, GlobalCustomKind))
		default:
			targets = append(targets, Target{found, Unstructured})
		}
	}
	return targets, err
}

// Key implements Evaluator.
func (CustomEvaluator) Key(object metav1.Object) string {
	return contentOf(object).GroupVersionKind().GroupKind().String() + "/" + object.GetNamespace() + "/" + object.GetName()
}

// Charge implements Evaluator.
func (m CustomEvaluator) Charge(write Write, _ time.Time) (Charge, error) {
	var before custom.Share
	if write.Old != nil {
		before = m.Count(write.Old).Shares[0]
	}
	after := m.Count(write.New).Shares[0]
	grows := after.Amount.Cmp(before.Amount) > 0
	// An object that is older than the quota may stay unmeasurable, so that it can still be labelled and finalized.
	if after.Fault != nil && (before.Fault == nil || grows) {
		return Charge{}, after.Fault
	}
	return Charge{Amounts: corev1.ResourceList{Amount: after.Amount}, Grows: grows, Repairs: before.Fault != nil}, nil
}

// Count runs the sources over the objects.
func (m CustomEvaluator) Count(objects ...metav1.Object) custom.Count {
	contents := make([]*unstructured.Unstructured, len(objects))
	for i, object := range objects {
		contents[i] = contentOf(object)
	}
	return m.formula.Count(contents...)
}

// Tally implements Evaluator.
func (m CustomEvaluator) Tally(objects []metav1.Object, _ time.Time) (quota.Stored, error) {
	count, stored := m.Count(objects...), quota.Stored{}
	for _, share := range count.Shares {
		stored[m.Key(share.Object)] = usageOf(share.Object, corev1.ResourceList{Amount: share.Amount})
	}
	stored[offsetKey] = quota.Usage{Amounts: apiquota.Subtract(corev1.ResourceList{Amount: count.Total}, quota.Ledger{}.Used(stored))}
	return stored, count.Fault()
}

func contentOf(object metav1.Object) *unstructured.Unstructured {
	return object.(*unstructured.Unstructured)
}
