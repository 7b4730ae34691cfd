package policy

import (
	"fmt"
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

	// Tenant is the name of the Tenant, for an object inside a namespace. NodeSelector is its node selector, for a Namespace.
	Tenant, NodeSelector string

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
	// Replication says that a TenantResource or a GlobalTenantResource sends the request.
	Replication bool
}

// Cluster looks up the objects that a request names. Each method returns nil if there is none.
type Cluster interface {
	// Metadata is for classes and Nodes.
	Metadata(resource schema.GroupResource, name string) *metav1.ObjectMeta
	PriorityClass(name string) *schedulingv1.PriorityClass
	Volume(name string) *corev1.PersistentVolume
}

// Check is one compiled policy. Any of its functions may be nil.
type Check struct {
	// Kinds are those whose requests it needs, and it is called for no other. Without any, it needs every request.
	// The Tenant's WebhookScope follows from them.
	Kinds []schema.GroupKind
	// Mutate changes Request.New.
	Mutate func(*Request)
	// ValidateSubmitted runs with Mutate, for what can no longer be told once the API server has completed the object.
	ValidateSubmitted func(*Request, *Outcome)
	// Validate looks at Request.New alone, unless what it validates is a transition.
	Validate func(*Request, *Outcome)
	// RechecksStored denies an update even for a violation that the stored object already had, unless the update is Releasing.
	RechecksStored bool
	// CreateOnly skips updates, for fields that cannot change.
	CreateOnly bool
	// Fallback marks a default restriction, which does not hold for a value that another check has Allowed.
	Fallback bool
}

// For narrows a check to some of its kinds.
func (c Check) For(kinds ...schema.GroupKind) Check {
	c.Kinds = kinds
	return c
}

func (c Check) needs(r *Request) bool {
	return (!c.CreateOnly || r.Old == nil) && (len(c.Kinds) == 0 || slices.Contains(c.Kinds, r.Kind.GroupKind()))
}

// Outcome is what checks have to say of a request.
type Outcome struct {
	Violations []Violation
	// Audits are recorded as events, and deny nothing.
	Audits   []Violation
	Warnings Warnings
	// AllowedHostnames are those that an allow list of the Tenant has, which it may therefore share with others.
	AllowedHostnames []string
	// Allowed are the values that an allow rule names.
	Allowed []Value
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

// ValuesOf returns a value for each item of the list at a path.
func ValuesOf(path string, texts []string) []Value {
	values := make([]Value, len(texts))
	for i, text := range texts {
		values[i] = Value{Field: fmt.Sprintf("%s[%d]", path, i), Text: text}
	}
	return values
}

// Checks all have to pass.
type Checks []Check

// Mutate applies each check's defaults, in order. It returns the violations of the object as it was submitted.
func (cs Checks) Mutate(r *Request) []Violation {
	var outcome Outcome
	for _, check := range cs {
		if check.ValidateSubmitted != nil && check.needs(r) {
			check.ValidateSubmitted(r, &outcome)
		}
		if check.Mutate != nil && check.needs(r) {
			check.Mutate(r)
		}
	}
	return outcome.Violations
}

// Validate gathers every violation. An update is denied only for those that it adds, unless the check is RechecksStored.
func (cs Checks) Validate(r *Request) Outcome {
	var all Outcome
	var fallbacks []Violation
	for _, check := range cs {
		if check.Validate == nil || !check.needs(r) {
			continue
		}
		var own, stored Outcome
		check.Validate(r, &own)
		if len(own.Violations) > 0 && r.Old != nil && (!check.RechecksStored || r.Releasing) {
			unchanged := *r
			unchanged.New = r.Old
			check.Validate(&unchanged, &stored)
		}
		if added := Added(own.Violations, stored.Violations, Violation.identity); check.Fallback {
			fallbacks = append(fallbacks, added...)
		} else {
			all.Violations = append(all.Violations, added...)
		}
		all.Audits, all.Warnings = append(all.Audits, own.Audits...), append(all.Warnings, own.Warnings...)
		all.AllowedHostnames, all.Allowed = append(all.AllowedHostnames, own.AllowedHostnames...), append(all.Allowed, own.Allowed...)
	}
	all.Violations = append(all.Violations, slices.DeleteFunc(fallbacks, func(violation Violation) bool {
		return slices.Contains(all.Allowed, Value{violation.Field, violation.Value})
	})...)
	return all
}

// Added returns what was found, less one item for each stored one with the same identity.
func Added[T any](found, stored []T, identity func(T) string) []T {
	excused := map[string]int{}
	for _, item := range stored {
		excused[identity(item)]++
	}
	return slices.DeleteFunc(slices.Clone(found), func(item T) bool {
		excused[identity(item)]--
		return excused[identity(item)] >= 0
	})
}

// Validating returns a check of the objects of one type.
func Validating[T metav1.Object](validate func(*Request, T, *Outcome)) Check {
	return Check{Kinds: KindsOf[T](), Validate: func(r *Request, outcome *Outcome) { validate(r, r.New.(T), outcome) }}
}

// Mutating returns a check that changes the objects of one type.
func Mutating[T metav1.Object](mutate func(*Request, T)) Check {
	return Check{Kinds: KindsOf[T](), Mutate: func(r *Request) {
		if r.Subresource == "" {
			mutate(r, r.New.(T))
		}
	}}
}

// Each returns the usual check: it extracts values, and denies each for which whyDenied gives a reason.
func Each[T metav1.Object](reason string, extract func(T) []Value, whyDenied func(*Request, string) string) Check {
	return Validating(func(r *Request, object T, outcome *Outcome) {
		for _, value := range extract(object) {
			if detail := whyDenied(r, value.Text); detail != "" {
				outcome.Deny(reason, value, detail)
			}
		}
	})
}
