package filter

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/tenure-project/tenure/internal/proxy/wire"
)

const (
	// A subscriber with this much queued is dropped from a shared watch, so that it does not delay the others.
	maxQueuedBytes = queueBytes / 2
	// A watch with one subscriber waits while that has this much queued.
	loneQueuedBytes = 128 << 10
	// The API server sends a bookmark each minute. A watch that is silent for longer may be hung, and takes no new subscribers.
	maxSilence = 2 * time.Minute
)

var errFellBehind = apierrors.NewResourceExpired(
	"this watch has fallen too far behind, or the watches of its Tenant take all of its share of the proxy; list again")

// sharedWatches lets the filtered watches of one collection share an upstream watch, so that the API server sends each change
// once. A client that is behind the shared watch gets its own until it has caught up.
type sharedWatches struct {
	mu     sync.Mutex
	shared map[watchKey]*upstreamWatch
}

// watchKey is the upstream request without its resource version.
type watchKey struct{ path, accept, query string }

// upstreamWatch is one watch on the API server. sharedWatches.mu guards it and its subscribers.
type upstreamWatch struct {
	key watchKey
	// ordered means that its resource versions can be compared. Only then can it be shared.
	ordered     bool
	position    uint64
	lastEvent   time.Time
	subscribers map[*subscriber]struct{}
	// room is signalled when a subscriber joins, leaves or is drained.
	room *sync.Cond
	stop context.CancelFunc
	// reading pays for the event that is being read. Only the goroutine that reads uses it.
	reading hold
}

// subscriber queues the events that one client's watch wants.
type subscriber struct {
	share share
	wants func(wire.Event) bool
	// ready receives when there is something to take.
	ready chan struct{}

	// source is nil once no more events will come.
	source *upstreamWatch
	// joinedAt is the version up to which it already has the events of its current source.
	joinedAt uint64
	waiting  batch
	bytes    int
}

// batch is what a subscriber has queued. Whoever takes it must unpin its events.
type batch struct {
	events []change
	// position is the version up to which no wanted event is missing.
	position string
	// err is why no more will come.
	err error
}

// change is an event, with the version that the collection had before it.
type change struct {
	wire.Event
	previous string
}

func newSubscriber(share share, position string, wants func(wire.Event) bool) *subscriber {
	return &subscriber{share: share, wants: wants, ready: make(chan struct{}, 1), waiting: batch{position: position}}
}

// join adds a subscriber to the shared watch, unless that is already past the subscriber's position.
func (ws *sharedWatches) join(key watchKey, sub *subscriber) bool {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	shared := ws.joinable(key)
	if shared == nil || shared.position > parseVersion(sub.waiting.position) {
		return false
	}
	shared.adopt(sub)
	return true
}

func (ws *sharedWatches) joinable(key watchKey) *upstreamWatch {
	if shared := ws.shared[key]; shared != nil && time.Since(shared.lastEvent) < maxSilence {
		return shared
	}
	return nil
}

// start runs an upstream watch from the subscriber's position. Others may join at once only if that position is current, because a
// version that a client chose may have expired or be in the future.
func (ws *sharedWatches) start(w *upstreamWatch, sub *subscriber, current bool, next func() (wire.Event, error)) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	w.position, w.lastEvent, w.room = parseVersion(sub.waiting.position), time.Now(), sync.NewCond(&ws.mu)
	w.subscribers, sub.source = map[*subscriber]struct{}{sub: {}}, w
	if current {
		ws.offer(w)
	}
	go func() {
		event, err := next()
		for ; err == nil; event, err = next() {
			ws.dispatch(w, event)
			w.reading.release()
		}
		w.reading.release()
		ws.end(w, err)
	}()
}

// offer makes a watch the shared one, or moves its subscribers to the shared one.
func (ws *sharedWatches) offer(w *upstreamWatch) {
	switch shared := ws.joinable(w.key); {
	case !w.ordered, len(w.subscribers) == 0, shared == w:
	case shared == nil:
		ws.shared[w.key] = w
	case shared.position <= w.position:
		for sub := range w.subscribers {
			ws.detach(sub)
			shared.adopt(sub)
		}
	}
}

func (w *upstreamWatch) adopt(sub *subscriber) {
	w.subscribers[sub], sub.source, sub.joinedAt = struct{}{}, w, parseVersion(sub.waiting.position)
	w.room.Signal()
}

// detach removes a subscriber, and stops the watch if it was the last.
func (ws *sharedWatches) detach(sub *subscriber) {
	w := sub.source
	if w == nil {
		return
	}
	sub.source = nil
	delete(w.subscribers, sub)
	if len(w.subscribers) == 0 {
		w.stop()
		if ws.shared[w.key] == w {
			delete(ws.shared, w.key)
		}
	}
	w.room.Signal()
}

func (ws *sharedWatches) dispatch(w *upstreamWatch, event wire.Event) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for w.blockedBySubscriber() {
		w.room.Wait()
	}
	if event.Type == watch.Error {
		for sub := range w.subscribers {
			sub.queue(change{Event: event})
			ws.detach(sub)
		}
		return
	}

	version := event.Item.Meta.ResourceVersion
	w.position, w.lastEvent = parseVersion(version), time.Now()
	for sub := range w.subscribers {
		if w.position < sub.joinedAt || (w.position == sub.joinedAt && w.ordered && event.Type != watch.Bookmark) {
			continue
		}
		if event.Type == watch.Bookmark || sub.wants(event) {
			if sub.bytes >= maxQueuedBytes || !sub.share.pin(event.Item) {
				ws.drop(sub)
				continue
			}
			sub.bytes += event.Item.Size()
			sub.queue(change{event, sub.waiting.position})
		}
		sub.waiting.position = version
	}
	ws.offer(w)
}

// blockedBySubscriber reports whether the only subscriber is full. Nobody else is delayed by waiting for it.
func (w *upstreamWatch) blockedBySubscriber() bool {
	for sub := range w.subscribers {
		return len(w.subscribers) == 1 && sub.bytes >= loneQueuedBytes
	}
	return false
}

func (sub *subscriber) queue(event change) {
	sub.waiting.events = append(sub.waiting.events, event)
	sub.signal()
}

func (sub *subscriber) signal() {
	select {
	case sub.ready <- struct{}{}:
	default:
	}
}

func (ws *sharedWatches) end(w *upstreamWatch, cause error) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for sub := range w.subscribers {
		sub.waiting.err = cause
		sub.signal()
		ws.detach(sub)
	}
}

// take drains a subscriber.
func (ws *sharedWatches) take(sub *subscriber) batch {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	taken := sub.waiting
	sub.waiting.events, sub.bytes = nil, 0
	if sub.source != nil {
		sub.source.room.Signal()
	}
	return taken
}

func (ws *sharedWatches) leave(sub *subscriber) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.discard(sub)
}
