package reconciler_test

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure-project/tenure/internal/kube/reconciler"
)

var (
	errConflict = apierrors.NewConflict(schema.GroupResource{Resource: "tenants"}, "oil", errors.New("changed"))
	errPending  = reconciler.PendingError("Waiting")
	errBroken   = errors.New("connection refused")
)

func TestARealErrorIsNeverHiddenByWhatItIsJoinedWith(t *testing.T) {
	for name, outcome := range map[string]error{
		"after a conflict":  errors.Join(errConflict, errBroken),
		"before a conflict": errors.Join(errBroken, errConflict),
		"after a wait":      errors.Join(errPending, errBroken),
		"nested":            fmt.Errorf("namespace a: %w", errors.Join(errConflict, errors.Join(errPending, fmt.Errorf("writing: %w", errBroken)))),
		"a conflict between field managers": apierrors.NewApplyConflict(
			[]metav1.StatusCause{{Type: metav1.CauseTypeFieldManagerConflict}}, "conflict with kubectl"),
		"a resource that is not served": apierrors.NewNotFound(schema.GroupResource{Resource: "widgets"}, ""),
		"a wrapper with nothing inside": &url.Error{Op: "Get", Err: &net.OpError{Op: "dial", Err: &net.DNSError{Err: "no such host"}}},
	} {
		if result, err := reconciler.Result(outcome); err == nil || result.RequeueAfter != time.Duration(0) {
			t.Errorf("%s: got %+v and %v, want the error, so that it is logged and backs off", name, result, err)
		}
		if ready := reconciler.Ready(1, outcome); ready.Status != metav1.ConditionFalse {
			t.Errorf("%s: Ready is %s", name, ready.Status)
		}
	}
}

func TestWhatIsNoFaultIsRetriedQuietly(t *testing.T) {
	invalid := reconciler.Invalid(errBroken)
	for name, test := range map[string]struct {
		outcome error
		after   time.Duration
		ready   metav1.ConditionStatus
	}{
		"success":                 {nil, 0, metav1.ConditionTrue},
		"races":                   {errors.Join(errConflict, fmt.Errorf("writing: %w", errConflict)), 50 * time.Millisecond, metav1.ConditionFalse},
		"waits":                   {errors.Join(errPending, errPending), 250 * time.Millisecond, metav1.ConditionUnknown},
		"an invalid spec":         {invalid, 0, metav1.ConditionFalse},
		"that, while waiting":     {errors.Join(errPending, invalid), 250 * time.Millisecond, metav1.ConditionFalse},
		"that, with a later look": {errors.Join(invalid, reconciler.RecheckError(time.Hour)), time.Hour, metav1.ConditionFalse},
	} {
		if result, err := reconciler.Result(test.outcome); err != nil || result.RequeueAfter != test.after {
			t.Errorf("%s: got %+v and %v, want a retry after %s", name, result, err, test.after)
		}
		if ready := reconciler.Ready(1, test.outcome); ready.Status != test.ready {
			t.Errorf("%s: Ready is %s, want %s", name, ready.Status, test.ready)
		}
	}
}
