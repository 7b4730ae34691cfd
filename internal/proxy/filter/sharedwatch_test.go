package filter

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/watch"

	"github.com/tenure-project/tenure/internal/proxy/wire"
)

// fakeServer fakes the API server. Versions count from 1.
type fakeServer struct {
	sharedWatches sharedWatches
	budget        *budget
	events        []wire.Event
	// Each watch that has been opened has a channel and a context.
	upstreams []chan wire.Event
	contexts  []context.Context
}

func newFakeServer() *fakeServer {
	return &fakeServer{budget: newBudget(), sharedWatches: sharedWatches{shared: map[watchKey]*upstreamWatch{}}}
}

func eventAt(t *testing.T, version int, namespace string, bytes int) wire.Event {
	t.Helper()
	event, err := wire.JSON.Codec().NewEventReader(strings.NewReader(fmt.Sprintf(
		`{"type":"ADDED","object":{"metadata":{"name":"a","namespace":%q,"resourceVersion":"%d"},"data":%q}}`, namespace, version, strings.Repeat("x", bytes))))()
	if err != nil {
		t.Fatal(err)
	}
	return event
}

func (j *fakeServer) write(event wire.Event) {
	j.events = append(j.events, event)
	for _, upstream := range j.upstreams {
		upstream <- event
	}
	synctest.Wait()
}

func (j *fakeServer) open() (count int) {
	for _, ctx := range j.contexts {
		if ctx.Err() == nil {
			count++
		}
	}
	return count
}

func (j *fakeServer) subscribe(t *testing.T, position int, namespace string, ordered bool) *subscriber {
	t.Helper()
	defer synctest.Wait()
	created := newSubscriber(share{j.budget, namespace}, strconv.Itoa(position), func(event wire.Event) bool { return event.Item.Meta.Namespace == namespace })
	t.Cleanup(func() { j.sharedWatches.leave(created) })
	if j.sharedWatches.join(watchKey{}, created) {
		return created
	}
	ctx, stop := context.WithCancel(t.Context())
	upstream := make(chan wire.Event, 1000)
	for _, event := range j.events[min(position, len(j.events)):] {
		upstream <- event
	}
	j.upstreams, j.contexts = append(j.upstreams, upstream), append(j.contexts, ctx)
	j.sharedWatches.start(&upstreamWatch{ordered: ordered, stop: stop}, created, position == len(j.events), func() (wire.Event, error) {
		select {
		case event := <-upstream:
			return event, nil
		case <-ctx.Done():
			return wire.Event{}, io.EOF
		}
	})
	return created
}

// follower goes on from its position when it is dropped.
type follower struct {
	namespace  string
	from       int
	subscriber *subscriber
	got        []int
	cutOffs    int
}

func (f *follower) take(t *testing.T, j *fakeServer) (busy bool) {
	t.Helper()
	taken := j.sharedWatches.take(f.subscriber)
	for _, event := range taken.events {
		version := int(parseVersion(event.Item.Meta.ResourceVersion))
		if f.got = append(f.got, version); event.previous != strconv.Itoa(version-1) {
			t.Fatalf("the version before %d is said to be %s", version, event.previous)
		}
	}
	f.subscriber.share.unpin(taken.events)
	fellBehind := errors.Is(taken.err, errFellBehind)
	if fellBehind {
		f.subscriber, f.cutOffs = j.subscribe(t, int(parseVersion(taken.position)), f.namespace, true), f.cutOffs+1
	}
	synctest.Wait()
	return len(taken.events) > 0 || fellBehind
}

// play mixes writes, new followers and their reads at random.
func (j *fakeServer) play(t *testing.T, seed uint64) []*follower {
	t.Helper()
	namespaces := []string{"oil", "gas"}
	random := rand.New(rand.NewPCG(seed, 0))
	var followers []*follower
	for range 150 {
		switch namespace, step := namespaces[random.IntN(2)], random.IntN(10); {
		case step == 0:
			from := max(0, len(j.events)-random.IntN(3)*random.IntN(20))
			followers = append(followers, &follower{namespace: namespace, from: from, subscriber: j.subscribe(t, from, namespace, true)})
		case step < 4 && len(followers) > 0:
			followers[random.IntN(len(followers))].take(t, j)
		default:
			j.write(eventAt(t, len(j.events)+1, namespace, random.IntN(maxQueuedBytes/12)))
		}
	}
	return followers
}

func (j *fakeServer) versionsFor(f *follower) (want []int) {
	for i := f.from; i < len(j.events); i++ {
		if j.events[i].Item.Meta.Namespace == f.namespace {
			want = append(want, i+1)
		}
	}
	return want
}

func TestEachSubscriberGetsExactlyItsEventsAtAnyPace(t *testing.T) {
	cutOffs := 0
	for seed := range uint64(4) {
		synctest.Test(t, func(t *testing.T) {
			j := newFakeServer()
			followers := j.play(t, seed)
			catchUp := func() {
				for slices.ContainsFunc(followers, func(f *follower) bool { return f.take(t, j) }) {
					synctest.Wait()
				}
			}
			catchUp()
			j.write(eventAt(t, len(j.events)+1, "oil", 0))
			catchUp()

			for _, f := range followers {
				want := j.versionsFor(f)
				if cutOffs += f.cutOffs; !slices.Equal(f.got, want) {
					t.Errorf("seed %d: from %d in %s: got %v, want %v", seed, f.from, f.namespace, f.got, want)
				}
			}
			if j.open() != 1 {
				t.Errorf("seed %d: %d upstream watches are open once all have caught up", seed, j.open())
			}
			for _, f := range followers {
				j.sharedWatches.leave(f.subscriber)
			}
			if j.open() != 0 || len(j.sharedWatches.shared) != 0 {
				t.Errorf("seed %d: a watch outlives its subscribers", seed)
			}
			if j.budget.bytes != 0 || len(j.budget.shares) != 0 {
				t.Errorf("seed %d: %d bytes are still charged", seed, j.budget.bytes)
			}
		})
	}
	if cutOffs == 0 {
		t.Error("no subscriber ever fell behind")
	}
}

func TestWhichWatchesAreShared(t *testing.T) {
	for name, test := range map[string]struct {
		first, second int
		unordered     bool
		silence       time.Duration
		want          int
	}{
		"one at the same version":              {first: 2, second: 2, want: 1},
		"not one that is past the version":     {first: 2, second: 1, want: 2},
		"not one at a version that is unknown": {first: 9, second: 9, want: 2},
		"not one whose versions do not count":  {first: 2, second: 2, unordered: true, want: 2},
		"not one that has fallen silent":       {first: 2, second: 2, silence: maxSilence, want: 2},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				j := newFakeServer()
				j.write(eventAt(t, 1, "oil", 0))
				j.write(eventAt(t, 2, "oil", 0))
				j.subscribe(t, test.first, "oil", !test.unordered)
				time.Sleep(test.silence)
				j.subscribe(t, test.second, "oil", !test.unordered)
				if len(j.upstreams) != test.want {
					t.Errorf("%d upstream watches were opened, want %d", len(j.upstreams), test.want)
				}
			})
		})
	}
}

func TestAnErrorReachesEverySubscriberAndEndsTheWatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := newFakeServer()
		subscribers := []*subscriber{j.subscribe(t, 0, "oil", true), j.subscribe(t, 0, "gas", true)}
		j.write(wire.Event{Type: watch.Error})
		for _, each := range subscribers {
			if events := j.sharedWatches.take(each).events; len(events) != 1 || events[0].Type != watch.Error {
				t.Errorf("got %v, want the error", events)
			}
		}
		if j.open() != 0 {
			t.Error("the watch is still open")
		}
	})
}

func TestStalledWatchesShareTheirEventsAndGetNoWatchOfTheirOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := newFakeServer()
		neighbour := &follower{namespace: "gas", subscriber: j.subscribe(t, 0, "gas", true)}
		var stalled []*subscriber
		for range 200 {
			stalled = append(stalled, j.subscribe(t, 0, "oil", true))
		}
		peak := 0
		for range 20 {
			j.write(eventAt(t, len(j.events)+1, "oil", 500_000))
			j.write(eventAt(t, len(j.events)+1, "gas", 0))
			neighbour.take(t, j)
			peak = max(peak, j.budget.bytes)
		}
		if peak < maxQueuedBytes || peak > queueBytes || j.budget.bytes != 0 || len(j.upstreams) != 1 {
			t.Errorf("got %d bytes at the peak, %d at the end, and %d upstream watches", peak, j.budget.bytes, len(j.upstreams))
		}
		if !slices.Equal(neighbour.got, j.versionsFor(neighbour)) || neighbour.cutOffs > 0 {
			t.Errorf("the neighbour got %v, and was dropped %d times", neighbour.got, neighbour.cutOffs)
		}
		for _, each := range stalled {
			if err := j.sharedWatches.take(each).outcome(); !isExpired(err) {
				t.Fatalf("a stalled watch ends with %v, want 410", err)
			}
		}
	})
}

func TestAFullShareLosesItsPlaceInAWatchWithASelectorAndAnotherPays(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := newFakeServer()
		oil, gas := j.subscribe(t, 0, "oil", true), j.subscribe(t, 0, "gas", true)
		w := oil.source
		(&hold{share: oil.share}).try(shareBytes)
		if err := j.sharedWatches.afford(t.Context(), w, 1<<20); err != nil || w.reading.bytes != 0 {
			t.Errorf("the watch of a whole collection: got %v, and %d bytes charged", err, w.reading.bytes)
		}
		w.key.query, w.reading.share = "labelSelector=a", oil.share
		began := time.Now()
		err := j.sharedWatches.afford(t.Context(), w, 1<<20)
		if err != nil || w.reading != (hold{gas.share, 1 << 20}) || time.Since(began) > 0 {
			t.Errorf("got %v after %s, with the hold %+v", err, time.Since(began), w.reading)
		}
		if !isExpired(j.sharedWatches.take(oil).err) || j.sharedWatches.take(gas).err != nil {
			t.Error("want only the full share's subscriber dropped")
		}
	})
}
