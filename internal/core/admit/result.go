package admit

import (
	"fmt"
	"slices"
	"strings"

	"gomodules.xyz/jsonpatch/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// Result is all that admission has to say of a request.
type Result struct {
	// Verdict has the Tenant concerned, its violations, and the audits and warnings.
	tenancy.Verdict
	// Findings are what is wrong with an object of Tenure's own kinds, or with the change to it.
	Findings tenancy.Findings
	// Patch is the outcome of Mutate.
	Patch []jsonpatch.Operation
	// Reservations must be made, or tried if Reserves is false, and the outcome given to Reserved.
	Reservations []budget.Reservation
	// HoldsName says that the name of the deleted Namespace must be held back, if the request is admitted.
	HoldsName bool
	// PodViolations are what the Pods of a workload's template would be denied for. They deny nothing themselves.
	PodViolations []policy.Violation
	// Requirements are the violations of a Sketch that another object might not have. They deny nothing.
	Requirements []policy.Violation
	// Unserved says that a denial may come of a kind that was installed a moment ago.
	Unserved bool
	// Unsettled says that the manager is about to change what the result rests on, so that it is worth asking again.
	Unsettled bool

	request *Request
	// nativeDenials are what the namespace's ResourceQuotas will say after the webhook has answered.
	nativeDenials []policy.Violation
	// notices are the events of an admitted request.
	notices []Event
}

// Event is something to record about a request.
type Event struct {
	Type, Action, Reason, Note string
	// OfTenant says that it is about the Tenant, and not about the request's object.
	OfTenant bool
}

// Allowed reports whether the request is admitted, so far.
func (r *Result) Allowed() bool { return len(r.Violations)+len(r.Findings.Problems) == 0 }

// Reserves reports whether the Reservations are to be kept. A request that will fail anyway still hears of every
// full budget, but takes nothing: a controller that retries it under new names would otherwise fill the budget.
func (r *Result) Reserves() bool {
	return r.Allowed() && len(r.nativeDenials) == 0 && !r.request.DryRun
}

// Reserved completes the result with the violations of its Reservations.
func (r *Result) Reserved(violations []policy.Violation) {
	r.Violations = append(r.Violations, violations...)
	if r.Allowed() {
		r.Violations = r.nativeDenials
	}
}

// Message gives every ground for a denial at once.
func (r *Result) Message() string {
	var parts []string
	if len(r.Violations) > 0 {
		parts = append(parts, r.Verdict.Message())
	}
	if len(r.Findings.Problems) > 0 {
		format := "%s %q is invalid: %v"
		if r.request.New == nil {
			format = "%s %q: %v"
		}
		parts = append(parts, fmt.Sprintf(format, r.request.Kind.Kind, r.request.Object().Name, r.Findings.Problems.ToAggregate()))
	}
	return strings.Join(parts, "; ")
}

// WarningTexts returns what the caller is shown.
func (r *Result) WarningTexts() (texts []string) {
	texts = slices.Concat(r.Findings.Warnings, r.Warnings).Strings()
	if r.Allowed() {
		for _, violation := range r.PodViolations {
			texts = append(texts, fmt.Sprintf("%s would refuse the Pods: %s", r.Tenant.Title(), violation))
		}
	}
	return texts
}

// Events returns what to record. A dry run has none.
func (r *Result) Events() (events []Event) {
	if r.request.DryRun {
		return nil
	}
	for _, audit := range r.Audits {
		events = append(events, Event{Type: corev1.EventTypeNormal, Action: "RuleAudit", Reason: audit.Reason, Note: audit.String()})
	}
	for _, violation := range r.Violations {
		if violation.Reason != "" {
			events = append(events, Event{
				Type: corev1.EventTypeWarning, Action: "ValidationDenied", Reason: violation.Reason, Note: violation.String(),
				OfTenant: violation.Reason == tenancy.ReasonOverprovisioned && r.request.InNamespace(),
			})
		}
	}
	if r.Allowed() {
		events = append(events, r.notices...)
	}
	return events
}
