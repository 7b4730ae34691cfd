// Package reconciler holds what the controllers in its sub-packages share.
package reconciler

import (
	"context"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// Trigger is a source that queues objects by name when the model changes. Until its
// controller starts it drops them, since a controller begins with every object anyway.
type Trigger struct {
	// Delay gathers a burst of changes into one pass.
	Delay time.Duration

	queue atomic.Pointer[queue]
}

// Start implements source.Source.
func (t *Trigger) Start(_ context.Context, q queue) error {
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
	return source.Func(func(_ context.Context, q queue) error {
		q.Add(Request(name))
		return nil
	})
}

// Request returns the request for a cluster-scoped object.
func Request(name string) reconcile.Request {
	return reconcile.Request{NamespacedName: types.NamespacedName{Name: name}}
}
