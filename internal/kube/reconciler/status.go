package reconciler

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/kube/cache/sanitize"
)

const maxMessageBytes = 2048

// SetCondition sets a condition, and keeps its transition time unless its status changes.
func SetCondition(conditions *[]metav1.Condition, condition metav1.Condition) {
	if len(condition.Message) > maxMessageBytes {
		condition.Message = strings.ToValidUTF8(condition.Message[:maxMessageBytes], "") + "..."
	}
	meta.SetStatusCondition(conditions, condition)
}

// Ready returns the Ready condition for an outcome.
func Ready(generation int64, outcome error) metav1.Condition {
	ready := metav1.Condition{Type: v1beta2.ReadyCondition, ObservedGeneration: generation}
	if outcome == nil {
		ready.Status, ready.Reason, ready.Message = metav1.ConditionTrue, v1beta2.SucceededReason, "reconciled"
		return ready
	}
	ready.Status, ready.Reason, ready.Message = metav1.ConditionFalse, v1beta2.FailedReason, strings.ReplaceAll(outcome.Error(), "\n", "; ")
	if IsPending(outcome) {
		ready.Status, ready.Reason = metav1.ConditionUnknown, v1beta2.ReconcilingReason
	}
	return ready
}

// CheckReady returns nil if the conditions say that a generation is Ready.
func CheckReady(generation int64, conditions []metav1.Condition) error {
	switch ready := meta.FindStatusCondition(conditions, v1beta2.ReadyCondition); {
	case ready == nil || ready.ObservedGeneration != generation:
		return errors.New("it has not been reconciled")
	case ready.Status != metav1.ConditionTrue:
		return fmt.Errorf("it is not Ready: %s", ready.Message)
	}
	return nil
}

// Report records an outcome in a status.
func Report(status *v1beta2.ObservedStatus, generation int64, outcome error) {
	SetCondition(&status.Conditions, Ready(generation, outcome))
	if !IsPending(outcome) {
		status.ObservedGeneration = generation
	}
}

// Conclude saves an outcome in an object's status, along with whatever change sets there, and returns it for Result.
// A lost race is not worth showing.
func Conclude(
	ctx context.Context, c client.StatusClient, object client.Object, status *v1beta2.ObservedStatus, outcome error, change func(),
) error {
	if LostRace(outcome) {
		return outcome
	}
	return errors.Join(outcome, PatchStatus(ctx, c, object, func() {
		if change != nil {
			change()
		}
		Report(status, object.GetGeneration(), outcome)
	}))
}

// Cordoned returns the Cordoned condition. effect says what a cordon means for the kind.
func Cordoned(generation int64, cordoned bool, effect string) metav1.Condition {
	condition := metav1.Condition{
		Type: v1beta2.CordonedCondition, ObservedGeneration: generation,
		Status: metav1.ConditionFalse, Reason: v1beta2.ActiveReason, Message: "not cordoned",
	}
	if cordoned {
		condition.Status, condition.Reason, condition.Message = metav1.ConditionTrue, v1beta2.CordonedReason, effect
	}
	return condition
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
	change()
	if equality.Semantic.DeepEqual(before, object) {
		return nil
	}
	return write(client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}
