// Package plan decides what NetBird and the cluster should hold for each netbird.io object. It does no I/O.
package plan

import (
	"errors"
	"net/http"

	"github.com/tenure-project/tenure/api/netbird/v1alpha1"
	"github.com/tenure-project/tenure/internal/netbird/management"
)

// Problem keeps an object from being Ready, and is not fixed by retrying.
type Problem struct {
	Reason, Message string
}

func (p *Problem) Error() string { return p.Message }

// ReasonOf returns the reason that Ready gives for an error.
func ReasonOf(err error) string {
	if problem, ok := errors.AsType[*Problem](err); ok {
		return problem.Reason
	}
	switch management.StatusOf(err) {
	case http.StatusUnauthorized, http.StatusForbidden:
		return v1alpha1.UnauthorizedReason
	case http.StatusConflict:
		return v1alpha1.NameConflictReason
	}
	return v1alpha1.APIErrorReason
}

func missing(message string) error {
	return &Problem{Reason: v1alpha1.DependencyReason, Message: message}
}

func conflict(message string) error {
	return &Problem{Reason: v1alpha1.NameConflictReason, Message: message}
}
