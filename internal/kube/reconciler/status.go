package reconciler

import (
	"context"
	"errors"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/kube/cache/sanitize"
)

const (
	maxMessageBytes = 2048
	raceRetry       = 50 * time.Millisecond
	pendingRetry    = 250 * time.Millisecond
)

// PendingError says what a pass is still waiting for. It is no failure.
type PendingError string

func (e PendingError) Error() string { return string(e) }

// ErrReplicasBehind holds Ready back until a declaration is in force on every replica.
const ErrReplicasBehind = PendingError("Waiting for every replica of the manager to see this generation")

// SetCondition sets a condition, and keeps its transition time unless its status changes.
func SetCondition(conditions *[]metav1.Condition, condition metav1.Condition) {
	if len(condition.Message) > maxMessageBytes {
		condition.Message = strings.ToValidUTF8(condition.Message[:maxMessageBytes], "") + "..."
	}
	meta.SetStatusCondition(conditions, condition)
}

// Ready returns the Ready condition for the outcome of a pass.
func Ready(generation int64, outcome error) metav1.Condition {
	ready := metav1.Condition{Type: v1beta2.ReadyCondition, ObservedGeneration: generation}
	switch {
	case outcome == nil:
		ready.Status, ready.Reason, ready.Message = metav1.ConditionTrue, v1beta2.SucceededReason, "reconciled"
	case IsPending(outcome):
		ready.Status, ready.Reason, ready.Message = metav1.ConditionUnknown, v1beta2.ReconcilingReason, outcome.Error()
	default:
		ready.Status, ready.Reason, ready.Message = metav1.ConditionFalse, v1beta2.FailedReason, strings.ReplaceAll(outcome.Error(), "\n", "; ")
	}
	return ready
}

// Report records the outcome of a pass in a status.
func Report(status *v1beta2.ObservedStatus, generation int64, outcome error) {
	SetCondition(&status.Conditions, Ready(generation, outcome))
	if !IsPending(outcome) {
		status.ObservedGeneration = generation
	}
}

// IsPending reports whether the outcome is a PendingError.
func IsPending(outcome error) bool {
	var pending PendingError
	return errors.As(outcome, &pending)
}

// LostRace reports whether a write failed only because the object changed since it was read.
func LostRace(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err) ||
		apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}

// Result says when to look again: soon after a race or while waiting, with back-off after a failure.
func Result(err error) (reconcile.Result, error) {
	switch {
	case LostRace(err):
		return reconcile.Result{RequeueAfter: raceRetry}, nil
	case IsPending(err):
		return reconcile.Result{RequeueAfter: pendingRetry}, nil
	}
	return reconcile.Result{}, err
}

// Patch applies change to the object and saves the difference, if there is one.
func Patch(ctx context.Context, c client.Writer, object client.Object, change func()) error {
	return save(object, change, func(patch client.Patch) error { return c.Patch(ctx, object, patch) })
}

// PatchStatus is Patch for the status subresource. An object that could not be read whole keeps the status that says so.
func PatchStatus(ctx context.Context, c client.StatusClient, object client.Object, change func()) error {
	if sanitize.Problem(object) != "" {
		change()
		return nil
	}
	return save(object, change, func(patch client.Patch) error { return c.Status().Patch(ctx, object, patch) })
}

func save(object client.Object, change func(), write func(client.Patch) error) error {
	before := object.DeepCopyObject().(client.Object) //nolint:forcetypeassert // A copy has the type of its original.
	if change(); equality.Semantic.DeepEqual(before, object) {
		return nil
	}
	return write(client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}
