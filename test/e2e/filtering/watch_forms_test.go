package filtering

import (
	"encoding/binary"
	"encoding/json"
	"io"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/tenure-project/tenure/test/harness"
)

// frames returns the encoded events of a watch one by one, and whether each is protobuf.
type frames func() (frame []byte, isProtobuf bool)

type decodedEvent struct {
	Change string
	Object runtime.Object
}

func (next frames) take(t *testing.T, count int) []decodedEvent {
	t.Helper()
	var events []decodedEvent
	for range count {
		var e metav1.WatchEvent
		frame, isProtobuf := next()
		if isProtobuf {
			harness.Must(t, e.Unmarshal(frame))
		} else {
			e = decode[metav1.WatchEvent](t, frame)
		}
		events = append(events, decodedEvent{e.Type, normalized(t, e.Object.Raw)})
	}
	return events
}

func (s *stream) frames(t *testing.T) frames {
	t.Helper()
	return func() ([]byte, bool) {
		defer s.guarded()()
		if !strings.HasPrefix(s.Header.Get("Content-Type"), protobufType) {
			var frame json.RawMessage
			harness.Must(t, s.decoder.Decode(&frame))
			return frame, false
		}
		var length uint32
		harness.Must(t, binary.Read(s.Body, binary.BigEndian, &length))
		frame := make([]byte, length)
		_, err := io.ReadFull(s.Body, frame)
		harness.Must(t, err)
		return frame, true
	}
}

// watchForms leaves out YAML, which the API server cannot stream.
func watchForms() map[string]form {
	streamable := maps.Clone(forms)
	maps.DeleteFunc(streamable, func(_ string, f form) bool { return strings.Contains(f.accept, yamlType) })
	return streamable
}

// changeEverything makes every type of visible change, among hidden ones, and returns the query of a watch that starts before them.
func (c *collection) changeEverything(t *testing.T) (query string, visibleChanges int) {
	t.Helper()
	query = "watch=true&resourceVersion=" + c.currentVersion(t)
	hidden := c.addHidden(t)
	added := c.addVisible(t)
	c.touch(t, hidden)
	c.touch(t, added)
	visibleChanges = 3
	if !c.namespaced {
		c.label(t, added, pairs{"set": "none"})
		c.label(t, added, c.shown)
		visibleChanges += 2
	}
	c.touch(t, hidden)
	c.removeVisible(t, added)
	return query, visibleChanges
}

func (c *collection) checkWatchForms(t *testing.T) {
	query, count := c.changeEverything(t)
	runConcurrently(t, watchForms(), func(t *testing.T, _ string, f form) {
		t.Helper()
		got := openWatch(t, c.reader.User, f.request(c.all(), query))
		want := openWatch(t, cluster.ClusterAdmin, f.request(c.all(), query+"&"+c.reference()))
		harness.WantEqual(t, got.Header.Get("Content-Type"), want.Header.Get("Content-Type"))
		harness.WantEqual(t, got.frames(t).take(t, count), want.frames(t).take(t, count))
	})
}

func (c *collection) checkWebSockets(t *testing.T) {
	query, count := c.changeEverything(t)
	for _, name := range []string{"JSON", "protobuf or JSON", "Table"} {
		t.Run(name, func(t *testing.T) {
			got := openWebSocket(t, c.reader.User, forms[name].request(c.all(), query))
			want := openWebSocket(t, cluster.ClusterAdmin, forms[name].request(c.all(), query+"&"+c.reference()))
			harness.WantEqual(t, got.take(t, count), want.take(t, count))
		})
	}
}

func openWebSocket(t *testing.T, user *harness.User, r request) frames {
	t.Helper()
	socket := user.DialWebSocket(t, r.target, r.accept)
	harness.Must(t, socket.SetReadDeadline(time.Now().Add(testTimeout)))
	return func() ([]byte, bool) {
		messageType, message, err := socket.ReadMessage()
		harness.Must(t, err)
		harness.WantEqual(t, messageType == websocket.BinaryMessage, !json.Valid(message))
		return message, messageType == websocket.BinaryMessage
	}
}
