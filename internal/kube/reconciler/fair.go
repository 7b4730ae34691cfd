package reconciler

import (
	"slices"
	"sync"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	ctrlcontroller "sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// BuildFair is Build with a fair queue, for objects that tenants write.
func BuildFair(mgr manager.Manager, turnOf func(reconcile.Request) string) *builder.Builder {
	return Build(mgr).WithOptions(ctrlcontroller.Options{
		NewQueue: func(name string, _ workqueue.TypedRateLimiter[reconcile.Request]) Queue {
			return NewFairQueue(name, turnOf)
		},
	})
}

// fairQueue hands out one key of a turn at a time, in order of arrival. So a Tenant holds one worker, however much it has queued.
type fairQueue[Key comparable] struct {
	workqueue.TypedRateLimitingInterface[Key]
	turnOf func(Key) string

	mu sync.Mutex
	// The first key of a line is with a worker, or queued. places has the line of each key.
	lines  map[string][]Key
	places map[Key]string
}

// NewFairQueue returns a queue that retries by BackOff. Without a name it has no metrics.
func NewFairQueue[Key comparable](name string, turnOf func(Key) string) workqueue.TypedRateLimitingInterface[Key] {
	return &fairQueue[Key]{
		TypedRateLimitingInterface: workqueue.NewTypedRateLimitingQueueWithConfig(
			BackOff[Key](), workqueue.TypedRateLimitingQueueConfig[Key]{Name: name}),
		turnOf: turnOf, lines: map[string][]Key{}, places: map[Key]string{},
	}
}

func (q *fairQueue[Key]) Get() (key Key, shutDown bool) {
	for {
		if key, shutDown = q.TypedRateLimitingInterface.Get(); shutDown || q.enter(key, q.turnOf(key)) {
			return key, shutDown
		}
		q.TypedRateLimitingInterface.Done(key)
	}
}

// enter puts a key in line, and reports whether it is first.
func (q *fairQueue[Key]) enter(key Key, turn string) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if earlier, waits := q.places[key]; !waits || earlier != turn {
		q.leave(key)
		q.lines[turn], q.places[key] = append(q.lines[turn], key), turn
	}
	return q.lines[turn][0] == key
}

// leave takes a key out of its line. The next goes to the back of the queue, behind the other turns.
func (q *fairQueue[Key]) leave(key Key) {
	turn, waits := q.places[key]
	if !waits {
		return
	}
	line := q.lines[turn]
	i := slices.Index(line, key)
	delete(q.places, key)
	q.lines[turn] = slices.Delete(line, i, i+1)
	if len(line) == 1 {
		delete(q.lines, turn)
	} else if i == 0 {
		q.Add(q.lines[turn][0])
	}
}

func (q *fairQueue[Key]) Done(key Key) {
	q.mu.Lock()
	q.leave(key)
	q.mu.Unlock()
	q.TypedRateLimitingInterface.Done(key)
}
