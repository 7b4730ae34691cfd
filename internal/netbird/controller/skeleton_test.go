package controller

import (
	"errors"
	"fmt"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure-project/tenure/internal/netbird/management"
	"github.com/tenure-project/tenure/internal/netbird/plan"
)

func TestOutcomesAreSorted(t *testing.T) {
	const backOff = 0
	for _, c := range []struct {
		outcome error
		reason  string
		next    time.Duration
	}{
		{nil, "Reconciled", 15 * time.Minute},
		{&plan.Problem{Reason: "NotHonoured"}, "NotHonoured", 15 * time.Minute},
		{fmt.Errorf("wrapped: %w", &plan.Problem{Reason: "InUse"}), "InUse", time.Minute},
		{&management.Error{Status: 401}, "Unauthorized", backOff},
		{&management.Error{Status: 403}, "Unauthorized", backOff},
		{&management.Error{Status: 409}, "NameConflict", backOff},
		{&management.Error{Status: 429}, "APIError", backOff},
		{errors.New("connection refused"), "APIError", backOff},
		{apierrors.NewConflict(schema.GroupResource{}, "a", errors.New("changed")), "APIError", retryRace},
	} {
		result, err := resultOf(c.outcome, nil, recheckReady)
		if reason := readyCondition(c.outcome, "").Reason; reason != c.reason || result.RequeueAfter != c.next || (err != nil) != (c.next == backOff) {
			t.Errorf("%v: got %s, %+v and %v", c.outcome, reason, result, err)
		}
	}
}

func TestAConflictOnSavingHidesNoFault(t *testing.T) {
	conflict, fault := apierrors.NewConflict(schema.GroupResource{}, "a", errors.New("changed")), &management.Error{Status: 429}
	if result, err := resultOf(fault, conflict, recheckReady); !errors.Is(err, fault) || !result.IsZero() {
		t.Errorf("after a fault: got %+v and %v, want it returned for a back-off", result, err)
	}
	if result, err := resultOf(&plan.Problem{Reason: "InUse"}, conflict, recheckReady); err != nil || result.RequeueAfter != retryRace {
		t.Errorf("after a problem: got %+v and %v, want a quiet retry", result, err)
	}
}
