package harness

import (
	"fmt"
	"testing"
	"time"
)

// Reconciles returns how many reconciles of a controller have succeeded since the managers started.
func (c *Cluster) Reconciles(t *testing.T, controller string) int {
	t.Helper()
	metrics, label := c.ManagerMetrics(t), fmt.Sprintf("controller=%q", controller)
	const total = "controller_runtime_reconcile_total"
	return int(SumMetric(t, metrics, total, label) - SumMetric(t, metrics, total, label, `result="error"`))
}

// AwaitReconciles waits until Reconciles has reached the count.
func (c *Cluster) AwaitReconciles(t *testing.T, controller string, count int) {
	t.Helper()
	Eventually(t, func() error {
		if got := c.Reconciles(t, controller); got < count {
			return fmt.Errorf("the controller %q has reconciled %d times, want %d", controller, got, count)
		}
		return nil
	})
}

// AwaitIdle waits until no controller has work, and the managers have written nothing for a second.
func (c *Cluster) AwaitIdle(t *testing.T) {
	t.Helper()
	Eventually(t, func() error {
		metrics := c.ManagerMetrics(t)
		if busy := SumMetric(t, metrics, "workqueue_depth") + SumMetric(t, metrics, "controller_runtime_active_workers"); busy > 0 {
			return fmt.Errorf("%v reconciles are queued or running", busy)
		}
		return Equal(c.managerWritesSince(t, time.Now().Add(-steadyPeriod)), nil)
	})
}

// WantNoWrites waits until the managers are idle, calls trigger, and wants them to write nothing in response.
// Each of the controllers must reconcile after the trigger, so that doing nothing does not pass. The test must run alone.
func (c *Cluster) WantNoWrites(t *testing.T, trigger func(), controllers ...string) {
	t.Helper()
	c.AwaitIdle(t)
	began, before := time.Now(), map[string]int{}
	for _, controller := range controllers {
		before[controller] = c.Reconciles(t, controller)
	}
	trigger()
	for controller, count := range before {
		c.AwaitReconciles(t, controller, count+1)
	}
	c.WantNoWritesSince(t, began)
}

// WantNoWritesSince lets the controllers finish their work, and wants the managers to have written nothing since a time.
func (c *Cluster) WantNoWritesSince(t *testing.T, since time.Time) {
	t.Helper()
	c.AwaitIdle(t)
	Consistently(t, func() error { return Equal(c.managerWritesSince(t, since), nil) })
}

func (c *Cluster) managerWritesSince(t *testing.T, since time.Time) (writes []string) {
	t.Helper()
	for _, request := range c.ManagerWrites(t) {
		if request.RequestReceivedTimestamp.After(since) {
			writes = append(writes, request.Verb+" "+request.RequestURI)
		}
	}
	return writes
}
