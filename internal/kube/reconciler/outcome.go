// Package reconciler is the skeleton of every controller. A controller returns one error, its outcome, which may join
// many. This package sorts it, and so decides what the status says and when the controller runs again.
package reconciler

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const (
	raceRetry    = 50 * time.Millisecond
	pendingRetry = 250 * time.Millisecond
)

// PendingError says what a controller is still waiting for. It is no failure.
type PendingError string

func (e PendingError) Error() string { return string(e) }

// ErrReplicasBehind holds Ready back until a declaration is in force on every replica.
const ErrReplicasBehind = PendingError("Waiting for every replica of the manager to see this generation")

// RecheckError asks for another look after a while, for what no event tells of. It is no failure.
type RecheckError time.Duration

func (e RecheckError) Error() string { return "looking again in " + time.Duration(e).String() }

type invalidError struct{ error }

// Invalid marks a failure that only an edit can fix. The status shows it, and it is not retried. It returns nil for nil.
func Invalid(err error) error {
	if err == nil {
		return nil
	}
	return invalidError{err}
}

// causes is a set of the sorts of error in an outcome.
type causes int

const (
	invalid causes = 1 << iota
	pending
	race
	fault
)

// causesOf looks at every part of a joined error, so that none can hide another.
func causesOf(outcome error) (found causes) {
	switch err := outcome.(type) { //nolint:errorlint // This is the walk that errors.As would cut short.
	case nil, RecheckError:
		return 0
	case invalidError:
		return invalid
	case PendingError:
		return pending
	case interface{ Unwrap() error }:
		// Some errors, such as a failed DNS look-up, can wrap another but do not.
		if inner := err.Unwrap(); inner != nil {
			return causesOf(inner)
		}
	case interface{ Unwrap() []error }:
		for _, part := range err.Unwrap() {
			found |= causesOf(part)
		}
		return found
	case *apierrors.StatusError:
		if isRace(err) {
			return race
		}
	}
	return fault
}

// isRace leaves out the answers that a retry would only get again: a field that another manager owns, and a resource
// that is not served.
func isRace(err *apierrors.StatusError) bool {
	namesObject := err.ErrStatus.Details != nil && err.ErrStatus.Details.Name != ""
	return apierrors.IsConflict(err) && !apierrors.HasStatusCause(err, metav1.CauseTypeFieldManagerConflict) ||
		apierrors.IsNotFound(err) && namesObject ||
		apierrors.IsAlreadyExists(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}

// IsPending reports whether an outcome holds nothing but PendingErrors.
func IsPending(outcome error) bool { return causesOf(outcome) == pending }

// LostRace reports whether a write failed because its object had changed since it was read, and no other write or read failed.
func LostRace(outcome error) bool { return causesOf(outcome)&(race|fault) == race }

// Result says when to look again: with back-off and a log line after a fault, and soon after a race or while waiting.
func Result(outcome error) (reconcile.Result, error) {
	switch found := causesOf(outcome); {
	case found&fault != 0:
		return reconcile.Result{}, outcome
	case found&race != 0:
		return reconcile.Result{RequeueAfter: raceRetry}, nil
	case found&pending != 0:
		return reconcile.Result{RequeueAfter: pendingRetry}, nil
	}
	delay, _ := errors.AsType[RecheckError](outcome)
	return reconcile.Result{RequeueAfter: time.Duration(delay)}, nil
}

// Func is a controller's work on one key. It returns the outcome.
type Func func(context.Context, client.ObjectKey) error

// Reconcile implements reconcile.Reconciler.
func (f Func) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	return Result(f(ctx, req.NamespacedName))
}
