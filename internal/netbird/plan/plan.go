// Package plan decides what NetBird and the cluster should hold for each netbird.io object. It does no I/O.
package plan

import (
	"errors"
	"fmt"
	"net/http"

	"k8s.io/apimachinery/pkg/types"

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

func missing(format string, args ...any) error {
	return &Problem{Reason: v1alpha1.DependencyReason, Message: fmt.Sprintf(format, args...)}
}

func conflict(format string, args ...any) error {
	return &Problem{Reason: v1alpha1.NameConflictReason, Message: fmt.Sprintf(format, args...)}
}

// marker goes into a text field of a remote object, so that it can be found if a crash loses its id.
func marker(owner types.UID) string { return "[tenure:" + string(owner) + "]" }
