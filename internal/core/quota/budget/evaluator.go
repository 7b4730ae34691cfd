package budget

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/quota"
	"github.com/tenure-project/tenure/internal/core/quota/native"
	"github.com/tenure-project/tenure/internal/core/served"
)

// Form is how much of an object an evaluator needs.
type Form int

// The forms.
const (
	// Metadata is only counted, so no update changes its usage.
	Metadata Form = iota
	Typed
	Unstructured
)

// Target is a served resource that an evaluator reads.
type Target struct {
	metav1.APIResource
	Form Form
	// Only, if set, is the name of the one object to read.
	Only string
}

// Resource returns the target's group and plural.
func (t Target) Resource() schema.GroupResource {
	return schema.GroupResource{Group: t.Group, Resource: t.Name}
}

// Write has the objects of a request in an evaluator's form. Old is nil on create, and New on delete.
type Write struct {
	Old, New metav1.Object
	Resizes  bool
}

// Charge is what a write asks of a budget.
type Charge struct {
	// Amounts is all that the object takes afterwards.
	Amounts corev1.ResourceList
	// Grows says that it takes more than before. Shrinks asks for the ledger to be settled, so that what it gives back is free at once.
	Grows, Shrinks bool
	// Repairs says that the stored object could not be measured.
	Repairs bool
}

// Evaluator is a budget's usage function.
type Evaluator interface {
	// Reads reports whether writes of a resource concern the evaluator, and in what form it takes them.
	Reads(resource schema.GroupResource, kind schema.GroupKind) (Form, bool)
	// Targets finds what it reads among the served resources. The error names what is missing.
	Targets(resources served.Resources) ([]Target, error)
	// Key tells the objects of a ledger apart.
	Key(object metav1.Object) string
	// Charge fails if the write must be denied whatever the usage.
	Charge(ctx context.Context, write Write, now time.Time) (Charge, error)
	// Tally measures the stored objects. With an error, it still returns what could be measured, unless the context has ended.
	Tally(ctx context.Context, objects []metav1.Object, now time.Time) (quota.Stored, error)
	// Exceeded words a reservation that does not fit.
	Exceeded(Reservation, *quota.ExceededError) []policy.Violation
}

// oneResource is the common part of the evaluators that read a single resource.
type oneResource struct {
	resource schema.GroupResource
	form     Form
}

func (o oneResource) Reads(resource schema.GroupResource, _ schema.GroupKind) (Form, bool) {
	return o.form, resource == o.resource
}

func (o oneResource) Targets(resources served.Resources) ([]Target, error) {
	found, known := listable(resources, served.ByResource(o.resource))
	if !known || !found.Namespaced {
		return nil, fmt.Errorf("the cluster serves no namespaced resource %s", o.resource)
	}
	return []Target{{APIResource: found, Form: o.form}}, nil
}

func (oneResource) Key(object metav1.Object) string {
	return strings.TrimPrefix(object.GetNamespace()+"/"+object.GetName(), "/")
}

// sharedQuota words an excess for the evaluators of quantities.
type sharedQuota struct{}

// Exceeded starts as Kubernetes' own denial does, since some controllers look for those words.
func (sharedQuota) Exceeded(r Reservation, exceeded *quota.ExceededError) []policy.Violation {
	parts := make([]string, len(exceeded.Excesses))
	for i, excess := range exceeded.Excesses {
		reserved, projected := exceeded.Reserved[excess.Resource], excess.Used.DeepCopy()
		projected.Add(excess.Requested)
		over := projected.DeepCopy()
		over.Sub(excess.Limit)
		parts[i] = fmt.Sprintf("%s: %s more on top of %s in use makes %s, which is %s over the limit of %s",
			excess.Resource, &excess.Requested, &excess.Used, &projected, &over, &excess.Limit)
		if !reserved.IsZero() {
			parts[i] += fmt.Sprintf(", with %s reserved by writes in flight", &reserved)
		}
	}
	detail := fmt.Sprintf("exceeded quota: %s has no room (%s); free some or ask for a higher limit", r.Title, strings.Join(parts, "; "))
	return []policy.Violation{{Detail: detail}}
}

// listable finds a resource that can be listed.
func listable(resources served.Resources, key served.Key) (metav1.APIResource, bool) {
	resource, _ := resources.Find(key)
	return resource, slices.Contains(resource.Verbs, "list")
}

func usageOf(object metav1.Object, amounts corev1.ResourceList) quota.Usage {
	return quota.Usage{UID: object.GetUID(), Version: object.GetResourceVersion(), Amounts: amounts}
}

// nativeEvaluator measures one resource, for the limits of a ResourceQuota spec that it takes from.
type nativeEvaluator struct {
	oneResource
	sharedQuota
	spec *corev1.ResourceQuotaSpec
}

func (e nativeEvaluator) Charge(_ context.Context, write Write, now time.Time) (Charge, error) {
	// On other updates, this would wedge the Pods that are older than the quota.
	if pod, isPod := write.New.(*corev1.Pod); isPod && (write.Old == nil || write.Resizes) {
		if missing := native.MissingRequirements(e.spec, pod); len(missing) > 0 {
			return Charge{}, fmt.Errorf("it must state %s", strings.Join(missing, ", "))
		}
	}
	amounts := native.Charge(e.spec, e.resource, write.New, now)
	return Charge{Amounts: amounts, Grows: len(quota.Increase(native.Charge(e.spec, e.resource, write.Old, now), amounts)) > 0}, nil
}

func (e nativeEvaluator) Tally(_ context.Context, objects []metav1.Object, now time.Time) (quota.Stored, error) {
	stored := quota.Stored{}
	for _, object := range objects {
		stored[e.Key(object)] = usageOf(object, native.Charge(e.spec, e.resource, object, now))
	}
	return stored, nil
}
