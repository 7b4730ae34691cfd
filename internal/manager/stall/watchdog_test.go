package stall

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// The watchdog depends on the names of controller-runtime's series, so these controllers are real.
func TestWatchdogReadsRealControllers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		run := func(name, objects string, duration time.Duration, outcome error) {
			c, err := controller.NewUnmanaged(name, controller.Options{
				SkipNameValidation: new(true),
				Reconciler: reconcile.Func(func(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
					select {
					case <-ctx.Done():
					case <-time.After(duration):
					}
					return reconcile.Result{}, outcome
				}),
			})
			if err == nil {
				err = c.Watch(source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
					for _, object := range objects {
						queue.Add(reconcile.Request{NamespacedName: types.NamespacedName{Name: string(object)}})
					}
					return nil
				}))
			}
			if err != nil {
				t.Fatal(err)
			}
			go func() { _ = c.Start(ctx) }()
		}
		failure := errors.New("no")
		run("busy", "abcdefghij", 20*time.Second, nil)
		run("failing", "a", time.Second, failure)
		run("jammed", "abcdefghij", 20*time.Second, failure)
		run("stuck", "a", time.Hour, nil)
		watchdog := &Watchdog{Metrics: metrics.Registry, Timeout: time.Minute, Unloaded: func() []string { return []string{"Pod", "Pod"} }}
		go func() { _ = watchdog.Start(ctx) }()

		time.Sleep(100 * time.Second)
		if got, want := watchdog.Stalls(), []Stall{{"jammed", Queue}, {"stuck", Reconcile}, {"Pod", Cache}}; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}
