package reconciler

import (
	"context"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Running lets an edit or a deletion end the long work on an object.
type Running struct {
	mu      sync.Mutex
	cancels map[client.ObjectKey]context.CancelFunc
}

// Begin must come before the object is read. Its context ends with the object's generation.
func (r *Running) Begin(ctx context.Context, key client.ObjectKey) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancel(ctx)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.cancels == nil {
		r.cancels = map[client.ObjectKey]context.CancelFunc{}
	}
	r.cancels[key] = cancel
	return ctx, func() { r.end(key) }
}

func (r *Running) end(key client.ObjectKey) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if cancel := r.cancels[key]; cancel != nil {
		cancel()
		delete(r.cancels, key)
	}
}

// Interrupter returns the handler of the objects' events. It queues what it interrupts.
func (r *Running) Interrupter() handler.EventHandler {
	interrupt := func(object client.Object, q Queue) {
		r.end(client.ObjectKeyFromObject(object))
		q.Add(reconcile.Request{NamespacedName: client.ObjectKeyFromObject(object)})
	}
	return handler.Funcs{
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, q Queue) { interrupt(e.Object, q) },
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, q Queue) {
			if e.ObjectOld.GetUID() != e.ObjectNew.GetUID() || e.ObjectOld.GetGeneration() != e.ObjectNew.GetGeneration() {
				interrupt(e.ObjectNew, q)
			}
		},
	}
}
