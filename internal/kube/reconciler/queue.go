package reconciler

import (
	"context"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlcontroller "sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// Queue is a controller's work queue.
type Queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// Trigger is a source that queues objects by name when the model changes. Until its
// controller starts it drops them, since a controller begins with every object anyway.
type Trigger struct {
	// Delay gathers a burst of changes into one reconcile.
	Delay time.Duration

	queue atomic.Pointer[Queue]
}

// Start implements source.Source.
func (t *Trigger) Start(_ context.Context, q Queue) error {
	t.queue.Store(&q)
	return nil
}

// Add queues the names, each of which may be namespace/name. It does not block.
func (t *Trigger) Add(names ...string) {
	for _, name := range names {
		key := types.NamespacedName{Name: name}
		if namespace, rest, namespaced := strings.Cut(name, "/"); namespaced {
			key.Namespace, key.Name = namespace, rest
		}
		t.AddKey(key)
	}
}

// AddKey is Add for an object that may have a namespace.
func (t *Trigger) AddKey(key types.NamespacedName) {
	if q := t.queue.Load(); q != nil {
		(*q).AddAfter(reconcile.Request{NamespacedName: key}, t.Delay)
	}
}

// String names the source in logs.
func (t *Trigger) String() string { return "model changes" }

// AtStart is a source that queues one name when its controller starts.
func AtStart(name string) source.Source {
	return source.Func(func(_ context.Context, q Queue) error {
		q.Add(Request(name))
		return nil
	})
}

// Request returns the request for a cluster-scoped object.
func Request(name string) reconcile.Request {
	return reconcile.Request{NamespacedName: types.NamespacedName{Name: name}}
}

// Enqueue returns a handler that queues the cluster-scoped names that an object concerns.
func Enqueue(concerned func(context.Context, client.Object) []string) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, object client.Object) (requests []reconcile.Request) {
		for _, name := range concerned(ctx, object) {
			requests = append(requests, Request(name))
		}
		return requests
	})
}

// Updates passes every creation and deletion, and the updates that matter.
func Updates[T client.Object](matter func(old, updated T) bool) builder.Predicates {
	return builder.WithPredicates(predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return matter(e.ObjectOld.(T), e.ObjectNew.(T))
	}})
}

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

// InitialList passes only the objects that are there when a controller starts.
var InitialList = builder.WithPredicates(predicate.Funcs{
	CreateFunc: func(created event.CreateEvent) bool { return created.IsInInitialList },
	UpdateFunc: func(event.UpdateEvent) bool { return false },
	DeleteFunc: func(event.DeleteEvent) bool { return false },
})
