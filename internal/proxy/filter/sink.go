package filter

import (
	"context"
	"net/http"
	"time"

	"github.com/gorilla/websocket"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/tenure-project/tenure/internal/proxy/authn"
)

const (
	maxClientMessageBytes = 4096
	farewellLimit         = time.Second
)

// sink is the client's end of a watch.
type sink interface {
	send(event []byte) error
	// flush delivers what has been sent.
	flush() error
	close()
}

// openSink sends the headers. gone is called if a WebSocket's client leaves.
func (r *read) openSink(gone context.CancelFunc) (sink, error) {
	if websocket.IsWebSocketUpgrade(r.request) {
		return r.openWebSocket(gone)
	}
	setHeaders(r.w, r.format.StreamType())
	r.w.WriteHeader(http.StatusOK)
	out := httpSink{r}
	return out, out.flush()
}

// httpSink is never compressed, so nothing delays an event.
type httpSink struct{ *read }

func (s httpSink) send(event []byte) error {
	_, err := impatient{s.w}.Write(s.format.Frame(event))
	return err
}

func (s httpSink) flush() error { return impatient{s.w}.within((*http.ResponseController).Flush) }
func (s httpSink) close()       {}

type webSocketSink struct {
	conn        *websocket.Conn
	messageType int
}

func (r *read) openWebSocket(gone context.CancelFunc) (sink, error) {
	upgrader := websocket.Upgrader{
		Subprotocols: authn.Protocols(r.request.Header),
		// The API server accepts any origin too.
		CheckOrigin: func(*http.Request) bool { return true },
		Error:       func(http.ResponseWriter, *http.Request, int, error) {},
	}
	conn, err := upgrader.Upgrade(r.w, r.request, r.w.Header())
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	conn.SetReadLimit(maxClientMessageBytes)
	go func() {
		// Reading answers pings and notices the end.
		defer gone()
		for {
			if _, _, err := conn.NextReader(); err != nil {
				return
			}
		}
	}()
	if r.format.Binary() {
		return webSocketSink{conn, websocket.BinaryMessage}, nil
	}
	return webSocketSink{conn, websocket.TextMessage}, nil
}

func (s webSocketSink) send(event []byte) error {
	if err := s.conn.SetWriteDeadline(time.Now().Add(stallLimit)); err != nil {
		return err
	}
	return s.conn.WriteMessage(s.messageType, event)
}

func (s webSocketSink) flush() error { return nil }

func (s webSocketSink) close() {
	// The client may have gone already.
	_ = s.conn.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(websocket.CloseNormalClosure, ""), time.Now().Add(farewellLimit))
	_ = s.conn.Close()
}
