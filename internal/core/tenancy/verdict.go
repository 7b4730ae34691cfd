package tenancy

import (
	"fmt"
	"strings"

	"github.com/tenure-project/tenure/internal/core/policy"
)

// The reasons of the events that record denials. Alerts match on them, so they keep Capsule's spelling.
const (
	ReasonCordoned              = "Cordoned"
	ReasonNamespacePatch        = "ReasonNamespacePatch"
	ReasonOverprovisioned       = "Overprovisioned"
	ReasonForbiddenLabel        = "ForbiddenLabel"
	ReasonForbiddenAnnotation   = "ForbiddenAnnotation"
	ReasonForbiddenNodeSelector = "ForbiddenNodeSelectorUpdate"
	ReasonAdmissionFailed       = "AdmissionFailed"
	ReasonForbiddenSubject      = "ForbiddenSubject"
	ReasonReservedName          = "ReservedNamespaceName"
	ReasonPromotionDenied       = "ReasonPromotionDenied"

	noEvent = ""
)

// Verdict is the answer to a write. Without violations, the write is admitted.
type Verdict struct {
	// Tenant is the Tenant concerned, if any.
	Tenant     *Tenant
	Violations []policy.Violation
	// Audits are recorded as events, and Warnings shown to the caller. Neither denies anything.
	Audits   []policy.Violation
	Warnings policy.Warnings
	// Concealed keeps the Tenant's name from a caller who has nothing to do with it.
	Concealed bool
}

// Allowed reports whether the write is admitted.
func (v *Verdict) Allowed() bool { return len(v.Violations) == 0 }

// Message gives every violation at once.
func (v *Verdict) Message() string {
	parts := make([]string, len(v.Violations))
	for i, violation := range v.Violations {
		parts[i] = violation.String()
	}
	message := strings.Join(parts, "; ")
	if v.Tenant == nil || v.Concealed {
		return message
	}
	return v.Tenant.Title() + ": " + message
}

func (v *Verdict) deny(reason, field, format string, args ...any) {
	v.Violations = append(v.Violations, policy.Violation{Reason: reason, Field: field, Detail: fmt.Sprintf(format, args...)})
}
