package policy

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Request is a create or an update in a tenant namespace, or of such a Namespace itself.
type Request struct {
	Kind        schema.GroupVersionKind
	Subresource string
	// Old and New have the type that NewObject gives the kind. Old is nil on create.
	Old, New metav1.Object
	// Releasing says that an update only touches finalizers or owner references, or is of an object that is being deleted.
	Releasing bool

	Requester Requester
	Cluster   Cluster
}

// Requester is who sends a request, as a rule's audience can name them.
type Requester struct {
	Name   string
	Groups []string

	// ConfiguredUser and Administrator go by the configuration, and Owner by the namespace's Tenant.
	ConfiguredUser, Administrator, Owner bool
	// Controller is the manager.
	Controller bool
}

// Cluster looks up the objects that a request names. Each method returns nil if there is none.
type Cluster interface {
	Class(resource schema.GroupResource, name string) *metav1.ObjectMeta
	PriorityClass(name string) *schedulingv1.PriorityClass
	Volume(name string) *corev1.PersistentVolume
}

// Check is one guardrail, compiled. It ignores the requests that it is not about. Either function may be nil.
type Check struct {
	// Mutate changes Request.New.
	Mutate func(*Request)
	// Validate looks at Request.New alone, unless what it validates is a transition.
	Validate func(*Request, *Outcome)
	// Whole makes an update answer for what the stored object already had, unless it is Releasing.
	Whole bool
}

// Outcome is what checks have to say of a request.
type Outcome struct {
	Violations []Violation
	// Audits are recorded as events, and deny nothing.
	Audits   []Violation
	Warnings Warnings
}

// Deny adds a violation.
func (o *Outcome) Deny(reason string, value Value, detail string) {
	o.Violations = append(o.Violations, Violation{Reason: reason, Field: value.Field, Value: value.Text, Detail: detail})
}

// Warn adds a warning about a field, or about the whole object if that is "".
func (o *Outcome) Warn(field, detail string) {
	o.Warnings = append(o.Warnings, Warning{Field: field, Detail: detail})
}

// Value is one thing to be validated, with the path of the field that holds it.
type Value struct{ Field, Text string }

// Checks all have to pass.
type Checks []Check

// Mutate applies each check's defaults, in order.
func (cs Checks) Mutate(r *Request) {
	for _, check := range cs {
		if check.Mutate != nil {
			check.Mutate(r)
		}
	}
}

// Validate gathers every violation. A policy that was tightened holds against an update only what that adds.
func (cs Checks) Validate(r *Request) Outcome {
	var all Outcome
	for _, check := range cs {
		if check.Validate == nil {
			continue
		}
		var own, stored Outcome
		check.Validate(r, &own)
		if len(own.Violations) > 0 && r.Old != nil && (!check.Whole || r.Releasing) {
			unchanged := *r
			unchanged.New = r.Old
			check.Validate(&unchanged, &stored)
		}
		all.Violations = append(all.Violations, newViolations(own.Violations, stored.Violations)...)
		all.Audits, all.Warnings = append(all.Audits, own.Audits...), append(all.Warnings, own.Warnings...)
	}
	return all
}

// newViolations lets each stored violation excuse one of the same value, wherever in a list that now stands.
func newViolations(found, stored []Violation) []Violation {
	excused := map[string]int{}
	for _, violation := range stored {
		excused[violation.identity()]++
	}
	return slices.DeleteFunc(found, func(violation Violation) bool {
		excused[violation.identity()]--
		return excused[violation.identity()] >= 0
	})
}

// Validating returns a check of the objects of one type.
func Validating[T metav1.Object](validate func(*Request, T, *Outcome)) Check {
	return Check{Validate: func(r *Request, outcome *Outcome) {
		if object, is := r.New.(T); is {
			validate(r, object, outcome)
		}
	}}
}

// Mutating returns a check that changes the objects of one type.
func Mutating[T metav1.Object](mutate func(*Request, T)) Check {
	return Check{Mutate: func(r *Request) {
		if object, is := r.New.(T); is && r.Subresource == "" {
			mutate(r, object)
		}
	}}
}

// Each returns the usual check: extract values, and deny each of which fault has something to say.
func Each[T metav1.Object](reason string, extract func(T) []Value, fault func(*Request, string) string) Check {
	return Validating(func(r *Request, object T, outcome *Outcome) {
		for _, value := range extract(object) {
			if detail := fault(r, value.Text); detail != "" {
				outcome.Deny(reason, value, detail)
			}
		}
	})
}
