package reconciler_test

import (
	"testing"
	"time"

	"github.com/tenure-project/tenure/internal/kube/reconciler"
)

func TestBackOffGrowsToHalfAMinuteAndNoFurther(t *testing.T) {
	for failures, want := range map[int]time.Duration{
		0: 5 * time.Millisecond, 1: 10 * time.Millisecond, 12: 20480 * time.Millisecond, 13: 30 * time.Second, 1000: 30 * time.Second,
	} {
		backOff := reconciler.BackOff[string]()
		for range failures {
			backOff.When("oil")
		}
		if got := backOff.When("oil"); got != want {
			t.Errorf("after %d earlier failures the wait is %s, want %s", failures, got, want)
		}
	}
}
