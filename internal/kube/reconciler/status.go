package reconciler

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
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
	return save(object, change, func(_ client.Object, patch client.Patch) error { return c.Patch(ctx, object, patch) })
}

// PatchStatus is Patch for the status subresource. An object that could not be read whole keeps the status that says so. If the
// new status is refused, the stored one must not go on saying Ready.
func PatchStatus(ctx context.Context, c client.StatusClient, object client.Object, change func()) error {
	if sanitize.Problem(object) != "" {
		change()
		return nil
	}
	return save(object, change, func(stored client.Object, patch client.Patch) error {
		err := c.Status().Patch(ctx, object, patch)
		if answer, refused := errors.AsType[*apierrors.StatusError](err); refused && !isRace(answer) {
			return errors.Join(err, MarkFailed(ctx, c, stored, errStatusRefused))
		}
		return err
	})
}

// errStatusRefused quotes no cause, since a message that varies would make each retry cause the next.
var errStatusRefused = errors.New("the API server refuses the new status, so this one is out of date; the manager's log has the cause")

// MarkFailed sets Ready=False on an object of any of Tenure's kinds, and writes nothing else.
func MarkFailed(ctx context.Context, c client.StatusClient, object client.Object, cause error) error {
	var patch struct {
		Metadata struct {
			ResourceVersion string `json:"resourceVersion"`
		} `json:"metadata"`
		Status struct {
			v1beta2.ObservedStatus
			// Some kinds require status.size. The API server prunes it from the others.
			Size int32 `json:"size"`
		} `json:"status"`
	}
	encoded, err := json.Marshal(object)
	if err := errors.Join(err, json.Unmarshal(encoded, &patch)); err != nil {
		return err
	}
	status := &patch.Status.ObservedStatus
	before := status.DeepCopy()
	Report(status, object.GetGeneration(), cause)
	if equality.Semantic.DeepEqual(before, status) {
		return nil
	}
	if encoded, err = json.Marshal(patch); err != nil {
		return err
	}
	return c.Status().Patch(ctx, object.DeepCopyObject().(client.Object), client.RawPatch(types.MergePatchType, encoded))
}

func save(object client.Object, change func(), write func(stored client.Object, patch client.Patch) error) error {
	before := object.DeepCopyObject().(client.Object) //nolint:forcetypeassert // A copy has the type of its original.
	change()
	if equality.Semantic.DeepEqual(before, object) {
		return nil
	}
	return write(before, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}
