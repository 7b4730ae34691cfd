package authz

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"

	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/cache"
)

const (
	// settleTime is how far the API server's authorizer and other replicas may lag behind this one.
	settleTime = 500 * time.Millisecond
	// notifyInterval batches a burst of changes into one round of notifications.
	notifyInterval = 20 * time.Millisecond
	maxCheckpoints = 4096
)

// Timeline relates the model's revisions to time and to resource versions, and tells open watches of new ones.
type Timeline struct {
	model   *cache.Model
	client  metadata.Interface
	settled atomic.Uint64

	mu          sync.Mutex
	checkpoints []checkpoint
	subscribers map[*subscriber]struct{}
}

// checkpoint is a resource version that was current after the revisions up to this one had settled.
type checkpoint struct {
	revision access.Revision
	version  uint64
}

type subscriber struct {
	caller   tenancy.Caller
	notified callerState
	changes  chan struct{}
}

type callerState struct {
	revision access.Revision
	settled  bool
}

// NewTimeline returns a timeline to be started.
func NewTimeline(model *cache.Model, client metadata.Interface) *Timeline {
	return &Timeline{model: model, client: client, subscribers: map[*subscriber]struct{}{}}
}

// Start follows the model until the context ends.
func (t *Timeline) Start(ctx context.Context) error {
	if t.model.WaitForSync(ctx) != nil {
		return nil //nolint:nilerr // The context has ended.
	}
	go t.onStaleness(ctx)
	go t.onChange(ctx, func(access.Revision) bool {
		t.notify()
		time.Sleep(notifyInterval)
		return true
	})
	t.onChange(ctx, func(revision access.Revision) bool {
		time.Sleep(settleTime)
		t.settled.Store(uint64(revision))
		t.notify()
		return t.addCheckpoint(ctx, revision) == nil
	})
	return nil
}

// onChange calls handle with the latest revision whenever that has not been handled.
func (t *Timeline) onChange(ctx context.Context, handle func(access.Revision) (handled bool)) {
	var handled, latest access.Revision
	changed := func(m *model.Model) bool {
		latest = m.Latest()
		return latest != handled
	}
	for ctx.Err() == nil && t.model.Await(ctx, changed) == nil {
		if handle(latest) {
			handled = latest
		}
	}
}

// onStaleness has every open watch decide again when the model goes stale or recovers.
func (t *Timeline) onStaleness(ctx context.Context) {
	for changed := t.model.SyncChanged(); ; {
		select {
		case <-ctx.Done():
			return
		case <-changed:
		}
		changed = t.model.SyncChanged()
		t.mu.Lock()
		for s := range t.subscribers {
			s.notify()
		}
		t.mu.Unlock()
	}
}

func (t *Timeline) addCheckpoint(ctx context.Context, revision access.Revision) error {
	ctx, cancel := context.WithTimeout(ctx, reviewTimeout)
	defer cancel()
	version, err := CurrentVersion(ctx, t.client, Clock)
	if err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	// Dropping the oldest gives old revisions a later checkpoint, which at worst makes a client list again.
	t.checkpoints = append(t.checkpoints[max(0, len(t.checkpoints)+1-maxCheckpoints):], checkpoint{revision, version})
	return nil
}

// Settled reports whether the API server and other replicas can be assumed to have seen a revision.
func (t *Timeline) Settled(revision access.Revision) bool {
	return uint64(revision) <= t.settled.Load()
}

// Precedes reports whether a revision had settled before the cluster reached a resource version.
func (t *Timeline) Precedes(revision access.Revision, version uint64) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	i := slices.IndexFunc(t.checkpoints, func(c checkpoint) bool { return c.revision >= revision })
	return i >= 0 && t.checkpoints[i].version < version
}

// Follow returns a channel that receives when the caller's rights or views may have changed, and
// again when that change has settled. It ends with the context.
func (t *Timeline) Follow(ctx context.Context, caller tenancy.Caller) <-chan struct{} {
	s := &subscriber{caller: caller, changes: make(chan struct{}, 1)}
	t.mu.Lock()
	defer t.mu.Unlock()
	s.notified, t.subscribers[s] = t.stateOf(caller), struct{}{}
	context.AfterFunc(ctx, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.subscribers, s)
	})
	return s.changes
}

func (t *Timeline) stateOf(caller tenancy.Caller) callerState {
	revision := model.Ask(t.model, func(m *model.Model) access.Revision { return m.RightsRevisionOf(caller) })
	return callerState{revision, t.Settled(revision)}
}

func (t *Timeline) notify() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for s := range t.subscribers {
		if now := t.stateOf(s.caller); now != s.notified {
			s.notified = now
			s.notify()
		}
	}
}

func (s *subscriber) notify() {
	select {
	case s.changes <- struct{}{}:
	default:
	}
}

// Clock is the resource whose resource version stands for the whole cluster's.
var Clock = access.Namespaces.WithVersion("v1")

// CurrentVersion asks the API server for the latest version of a resource.
func CurrentVersion(ctx context.Context, client metadata.Interface, resource schema.GroupVersionResource) (uint64, error) {
	list, err := client.Resource(resource).List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return 0, err
	}
	return strconv.ParseUint(list.ResourceVersion, 10, 64)
}
