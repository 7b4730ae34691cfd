package filtering

import (
	"errors"
	"io"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/tenure-project/tenure/test/harness"
)

func TestWatches(t *testing.T) {
	t.Parallel()
	forEachCollection(t, func(t *testing.T, c *collection) {
		t.Helper()
		t.Run("initial state", c.checkInitialState)
		t.Run("streaming lists", c.checkStreamingLists)
		t.Run("legacy paths", c.checkLegacyPaths)
		t.Run("order", c.checkOrder)
		t.Run("timeout", c.checkTimeoutAndBookmarks)
	})
}

func (c *collection) checkInitialState(t *testing.T) {
	for _, query := range []string{"watch=true", "watch", "watch=no", "watch=1&watch=0", "watch=true&resourceVersion=0"} {
		events := openWatch(t, c.reader.User, request{target: c.all() + "?" + query})
		events.expect(t, watch.Added, c.visible...)
		c.touch(t, c.hidden[0])
		c.touch(t, c.visible[0])
		events.expect(t, watch.Modified, c.visible[0])
	}
	for _, query := range []string{"watch=0", "watch=FALSE", "watch=false&watch=true"} {
		harness.WantEqual(t, listKeys(t, c.reader.User, c.all()+"?"+query), c.visible)
	}
}

func (c *collection) checkStreamingLists(t *testing.T) {
	follow(t, c.stranger.User, c.kind)
	withState := follow(t, c.reader.User, c.kind, c.visible...)
	withoutState := openWatch(t, c.reader.User, request{
		target: c.all() + "?watch=true&sendInitialEvents=false&resourceVersionMatch=NotOlderThan&resourceVersion=" + c.currentVersion(t),
	})
	c.addHidden(t)
	added := c.addVisible(t)
	withState.expect(t, watch.Added, added)
	withoutState.expect(t, watch.Added, added)

	for _, name := range []string{"protobuf or JSON", "metadata in protobuf", "metadata"} {
		events := openWatch(t, c.reader.User, forms[name].request(c.all(), streamingList)).frames(t).take(t, len(c.visible)+1)
		last := events[len(c.visible)]
		harness.WantEqual(t, last.Change, string(watch.Bookmark))
		bookmark, err := meta.Accessor(last.Object)
		harness.Must(t, err)
		harness.WantEqual(t, bookmark.GetAnnotations()[metav1.InitialEventsAnnotationKey], "true")
	}
}

func (c *collection) checkLegacyPaths(t *testing.T) {
	legacy := c.root() + "/watch/" + c.resource
	whole := openWatch(t, c.reader.User, request{target: legacy})
	whole.expect(t, watch.Added, c.visible...)
	c.addHidden(t)
	whole.expect(t, watch.Added, c.addVisible(t))
	if c.namespaced {
		return
	}

	single := openWatch(t, c.reader.User, request{target: legacy + "/" + c.visible[1]})
	single.expect(t, watch.Added, c.visible[1])
	c.touch(t, c.visible[0])
	c.touch(t, c.visible[1])
	single.expect(t, watch.Modified, c.visible[1])

	hidden, err := openWatch(t, c.reader.User, request{target: legacy + "/" + c.hidden[0] + "?" + streamingList}).initialState()
	harness.Must(t, err)
	harness.WantEqual(t, hidden, nil)
}

// checkOrder resumes on the other replica after each event, from that event's version.
func (c *collection) checkOrder(t *testing.T) {
	c.reader.awaitSettled(t, c.kind, c.visible[0])
	version := c.currentVersion(t)
	unbroken := watchFrom(t, c.reader.User, c.kind, version)
	var versions []string
	for _, key := range slices.Backward(c.visible[:6]) {
		versions = append(versions, c.touch(t, key).ResourceVersion)
		c.touch(t, c.hidden[0])
	}
	for i, want := range versions {
		harness.WantEqual(t, unbroken.next(t).ResourceVersion, want)
		resumed := watchFrom(t, c.reader.replicas[i%len(c.reader.replicas)], c.kind, version)
		version = resumed.next(t).ResourceVersion
		resumed.stop()
		harness.Must(t, harness.Equal(version, want))
	}
}

// The API server sends a bookmark two seconds before a watch times out.
func (c *collection) checkTimeoutAndBookmarks(t *testing.T) {
	c.reader.awaitSettled(t, c.kind, c.visible[0])
	start := c.currentVersion(t)
	target := c.all() + "?watch=true&timeoutSeconds=4&resourceVersion=" + start
	asked := openWatch(t, c.reader.User, request{target: target + "&allowWatchBookmarks=true"})
	unasked := openWatch(t, c.reader.User, request{target: target})
	c.touch(t, c.hidden[0])

	harness.WantEqual(t, len(unasked.drain(t)), 0)
	bookmarks := asked.drain(t)
	if len(bookmarks) == 0 {
		t.Fatal("no bookmark came")
	}
	for _, bookmark := range bookmarks {
		harness.WantEqual(t, bookmark.change, watch.Bookmark)
		harness.WantEqual(t, bookmark.ObjectMeta, metav1.ObjectMeta{ResourceVersion: bookmark.ResourceVersion})
	}
	resumed := watchFrom(t, c.reader.replicas[1], c.kind, bookmarks[len(bookmarks)-1].ResourceVersion)
	resumed.expect(t, watch.Added, c.addVisible(t))
}

// drain returns the events up to the end of the stream, which must be a clean one.
func (s *stream) drain(t *testing.T) (events []event) {
	t.Helper()
	defer s.guarded()()
	for {
		e, err := s.read()
		if errors.Is(err, io.EOF) {
			return events
		}
		harness.Must(t, err)
		events = append(events, e)
	}
}
