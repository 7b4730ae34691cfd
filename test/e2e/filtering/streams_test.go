package filtering

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/tenure-project/tenure/test/harness"
)

const (
	// testTimeout only keeps a broken test from hanging.
	testTimeout = time.Minute

	streamingList = "watch=true&sendInitialEvents=true&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=true"
)

// event is one event of a JSON watch.
type event struct {
	metav1.PartialObjectMetadata

	change watch.EventType
	raw    []byte
}

func (e event) String() string {
	if e.change == watch.Error {
		return "ERROR " + string(e.raw)
	}
	return string(e.change) + " " + keyOf(&e)
}

func (e event) endsInitialEvents() bool {
	return e.change == watch.Bookmark && e.Annotations[metav1.InitialEventsAnnotationKey] == "true"
}

// stream is the answer to a watch, read only as far as a test asks.
type stream struct {
	*http.Response

	decoder *json.Decoder
	// guard ends a stream that a test has awaited for too long.
	guard *time.Timer
	stop  func()
}

func startWatch(ctx context.Context, user *harness.User, r request) (*stream, error) {
	ctx, cancel := context.WithCancel(ctx)
	guard := time.AfterFunc(testTimeout, cancel)
	defer guard.Stop()
	response, err := r.start(ctx, user) //nolint:bodyclose // stop closes it.
	if err != nil {
		cancel()
		return nil, err
	}
	return &stream{response, json.NewDecoder(response.Body), guard, func() { cancel(); _ = response.Body.Close() }}, nil
}

// openWatch returns a watch that was answered with 200, and lasts until the test ends.
func openWatch(t *testing.T, user *harness.User, r request) *stream {
	t.Helper()
	s, err := startWatch(t.Context(), user, r)
	harness.Must(t, err)
	t.Cleanup(s.stop)
	harness.Must(t, s.accepted())
	return s
}

func resuming(k kind, version string) string {
	return k.all() + "?watch=true&resourceVersion=" + version
}

func watchFrom(t *testing.T, user *harness.User, k kind, version string) *stream {
	t.Helper()
	return openWatch(t, user, request{target: resuming(k, version)})
}

// follow returns a watch that has delivered exactly these keys as its initial state.
func follow(t *testing.T, user *harness.User, k kind, want ...string) *stream {
	t.Helper()
	s := openWatch(t, user, request{target: k.all() + "?" + streamingList})
	state, err := s.initialState()
	harness.Must(t, err)
	harness.Must(t, harness.Equal(state, sorted(want...)))
	return s
}

func (s *stream) guarded() (done func()) {
	s.guard.Reset(testTimeout)
	return func() { s.guard.Stop() }
}

func (s *stream) accepted() error {
	defer s.guarded()()
	if s.StatusCode == http.StatusOK {
		return nil
	}
	body, err := io.ReadAll(s.Body)
	return errors.Join(err, reply{code: s.StatusCode, body: body}.is(http.StatusOK))
}

func (s *stream) read() (event, error) {
	var frame metav1.WatchEvent
	if err := s.decoder.Decode(&frame); err != nil {
		return event{}, err
	}
	e := event{change: watch.EventType(frame.Type), raw: frame.Object.Raw}
	return e, json.Unmarshal(e.raw, &e.PartialObjectMetadata)
}

// initialState reads a streaming list up to its closing bookmark, and returns the keys sorted.
func (s *stream) initialState() ([]string, error) {
	defer s.guarded()()
	var keys []string
	for {
		e, err := s.read()
		switch {
		case err != nil:
			return nil, fmt.Errorf("after the initial events %v: %w", keys, err)
		case e.endsInitialEvents():
			return sorted(keys...), nil
		case e.change == watch.Added:
			keys = append(keys, keyOf(&e))
		case e.change != watch.Bookmark:
			return nil, fmt.Errorf("among the initial events: %s", e)
		}
	}
}

// next returns the next event other than a bookmark.
func (s *stream) next(t *testing.T) event {
	t.Helper()
	defer s.guarded()()
	for {
		e, err := s.read()
		harness.Must(t, err)
		if e.change != watch.Bookmark {
			return e
		}
	}
}

// expect checks that the next events are this change to each of the keys, in any order, and returns
// the last. Tests show that something is not delivered by expecting a change made after it.
func (s *stream) expect(t *testing.T, change watch.EventType, keys ...string) (last event) {
	t.Helper()
	for pending := slices.Clone(keys); len(pending) > 0; {
		last = s.next(t)
		i := slices.Index(pending, keyOf(&last))
		if last.change != change || i < 0 {
			t.Fatalf("got %s, want %s of one of %v", last, change, pending)
		}
		pending = slices.Delete(pending, i, i+1)
	}
	return last
}

// expectGone checks that a watch is told to list again, by its status or by its first event.
func expectGone(t *testing.T, user *harness.User, target string) {
	t.Helper()
	s, err := startWatch(t.Context(), user, request{target: target})
	harness.Must(t, err)
	defer s.stop()
	if s.StatusCode == http.StatusGone {
		return
	}
	harness.Must(t, s.accepted())
	first := s.next(t)
	if first.change != watch.Error {
		t.Fatalf("got %s, want an ERROR", first)
	}
	harness.WantEqual(t, decode[metav1.Status](t, first.raw).Code, http.StatusGone)
}
