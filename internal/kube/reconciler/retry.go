package reconciler

import (
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	ctrlcontroller "sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Every failed reconcile doubles the wait, even one that an event started, so a fault of seconds can reach the
// longest. No event says that a fault has ended, and the libraries' own longest wait is 17 minutes.
const (
	firstRetry   = 5 * time.Millisecond
	longestRetry = 30 * time.Second
)

// BackOff spaces the retries of one queue.
func BackOff[Key comparable]() workqueue.TypedRateLimiter[Key] {
	return workqueue.NewTypedItemExponentialFailureRateLimiter[Key](firstRetry, longestRetry)
}

// Build begins a controller that retries by BackOff.
func Build(mgr manager.Manager) *builder.Builder {
	//nolint:forbidigo // This is its replacement.
	return builder.ControllerManagedBy(mgr).WithOptions(ctrlcontroller.Options{RateLimiter: BackOff[reconcile.Request]()})
}
