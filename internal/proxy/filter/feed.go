package filter

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/watch"

	"github.com/tenure-project/tenure/internal/proxy/wire"
)

const (
	// A tap that has this much waiting is cut off from a feed that it shares, so that it delays nobody.
	maxQueuedBytes = 1 << 20
	// The API server sends a bookmark each minute. A feed that is silent for longer may be hung, and takes no new taps.
	maxSilence = 2 * time.Minute
)

// feeds lets the filtered watches of one collection share an upstream watch, so that the API server
// sends each change once. A watch that is behind the shared feed has its own until it has caught up.
type feeds struct {
	mu     sync.Mutex
	shared map[feedKey]*feed
}

// feedKey is all that the upstream request says, but for where it starts.
type feedKey struct{ path, accept, query string }

// feed is one upstream watch. The lock of its feeds guards it and its taps.
type feed struct {
	key feedKey
	// ordered says that its versions can be compared, without which it cannot be shared.
	ordered  bool
	position uint64
	heard    time.Time
	taps     map[*tap]struct{}
	// room is signalled when a tap comes, goes or is emptied.
	room *sync.Cond
	stop context.CancelFunc
}

// tap collects the events that one watch wants.
type tap struct {
	wants func(wire.Event) bool
	// ready receives when there is something to take.
	ready chan struct{}

	// feed is nil once nothing more will come.
	feed *feed
	// joinedAt is the version up to which it needs nothing of its present feed.
	joinedAt uint64
	waiting  batch
	bytes    int
}

// batch is what a tap has collected.
type batch struct {
	events []change
	// position is the version up to which no wanted event is missing.
	position string
	// cutOff says that the tap fell behind, and broke why its feed ended.
	cutOff bool
	broke  error
}

// change is an event, with the version that the collection had before it.
type change struct {
	wire.Event
	previous string
}

func newTap(position string, wants func(wire.Event) bool) *tap {
	return &tap{wants: wants, ready: make(chan struct{}, 1), waiting: batch{position: position}}
}

// join attaches a tap to the shared feed, unless that is past the tap's position.
func (fs *feeds) join(key feedKey, t *tap) bool {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	shared := fs.offered(key)
	if shared == nil || shared.position > numberOf(t.waiting.position) {
		return false
	}
	shared.adopt(t)
	return true
}

func (fs *feeds) offered(key feedKey) *feed {
	if shared := fs.shared[key]; shared != nil && time.Since(shared.heard) < maxSilence {
		return shared
	}
	return nil
}

// start runs a feed that begins at the tap's position. Others may join it at once if that position
// is current; one that a client named may have expired or lie in the future.
func (fs *feeds) start(f *feed, t *tap, current bool, next func() (wire.Event, error)) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	f.position, f.heard, f.room = numberOf(t.waiting.position), time.Now(), sync.NewCond(&fs.mu)
	if f.taps, t.feed = map[*tap]struct{}{t: {}}, f; current {
		fs.share(f)
	}
	go func() {
		event, err := next()
		for ; err == nil; event, err = next() {
			fs.dispatch(f, event)
		}
		fs.end(f, err)
	}()
}

// share makes a feed the shared one, or hands its taps to that.
func (fs *feeds) share(f *feed) {
	switch shared := fs.offered(f.key); {
	case !f.ordered, len(f.taps) == 0, shared == f:
	case shared == nil:
		fs.shared[f.key] = f
	case shared.position <= f.position:
		for t := range f.taps {
			fs.detach(t)
			shared.adopt(t)
		}
	}
}

func (f *feed) adopt(t *tap) {
	f.taps[t], t.feed, t.joinedAt = struct{}{}, f, numberOf(t.waiting.position)
	f.room.Signal()
}

// detach ends a feed along with its last tap.
func (fs *feeds) detach(t *tap) {
	f := t.feed
	if f == nil {
		return
	}
	t.feed = nil
	if delete(f.taps, t); len(f.taps) == 0 {
		if f.stop(); fs.shared[f.key] == f {
			delete(fs.shared, f.key)
		}
	}
	f.room.Signal()
}

func (fs *feeds) dispatch(f *feed, event wire.Event) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	for f.waitsForItsTap() {
		f.room.Wait()
	}
	if event.Type == watch.Error {
		for t := range f.taps {
			t.queue(change{Event: event})
			fs.detach(t)
		}
		return
	}

	version := event.Item.Meta.ResourceVersion
	f.position, f.heard = numberOf(version), time.Now()
	for t := range f.taps {
		if f.position < t.joinedAt || (f.position == t.joinedAt && f.ordered && event.Type != watch.Bookmark) {
			continue
		}
		if event.Type == watch.Bookmark || t.wants(event) {
			if t.bytes >= maxQueuedBytes {
				t.waiting.cutOff = true
				fs.detach(t)
				continue
			}
			t.bytes += event.Item.Size()
			t.queue(change{event, t.waiting.position})
		}
		t.waiting.position = version
	}
	fs.share(f)
}

// waitsForItsTap is true of a feed that has only one, and so can go at its pace.
func (f *feed) waitsForItsTap() bool {
	for t := range f.taps {
		return len(f.taps) == 1 && t.bytes >= maxQueuedBytes
	}
	return false
}

func (t *tap) queue(event change) {
	t.waiting.events = append(t.waiting.events, event)
	t.signal()
}

func (t *tap) signal() {
	select {
	case t.ready <- struct{}{}:
	default:
	}
}

func (fs *feeds) end(f *feed, cause error) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	for t := range f.taps {
		t.waiting.broke = cause
		t.signal()
		fs.detach(t)
	}
}

// take empties a tap.
func (fs *feeds) take(t *tap) batch {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	taken := t.waiting
	if t.waiting.events, t.bytes = nil, 0; t.feed != nil {
		t.feed.room.Signal()
	}
	return taken
}

func (fs *feeds) leave(t *tap) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	fs.detach(t)
}
