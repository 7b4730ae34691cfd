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
	closeTimeout          = time.Second
)

// eventWriter writes watch events to the client.
type eventWriter interface {
	send(event []byte) error
	// flush delivers what has been sent.
	flush() error
	close()
}

// openWriter sends the headers. gone is called if a WebSocket client disconnects.
func (r *read) openWriter(gone context.CancelFunc) (eventWriter, error) {
	r.begun = true
	if websocket.IsWebSocketUpgrade(r.request) {
		return r.openWebSocket(gone)
	}
	setHeaders(r.w, r.format.StreamType())
	r.w.WriteHeader(http.StatusOK)
	out := httpWriter{r}
	return out, out.flush()
}

// httpWriter is never compressed, so nothing delays an event.
type httpWriter struct{ *read }

func (s httpWriter) send(event []byte) error {
	_, err := deadlineWriter{s.w}.Write(s.format.Frame(event))
	return err
}

func (s httpWriter) flush() error {
	return deadlineWriter{s.w}.withDeadline((*http.ResponseController).Flush)
}
func (s httpWriter) close() {}

type webSocketWriter struct {
	conn        *websocket.Conn
	messageType int
}

func (r *read) openWebSocket(gone context.CancelFunc) (eventWriter, error) {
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
		return webSocketWriter{conn, websocket.BinaryMessage}, nil
	}
	return webSocketWriter{conn, websocket.TextMessage}, nil
}

func (s webSocketWriter) send(event []byte) error {
	if err := s.conn.SetWriteDeadline(time.Now().Add(writeTimeout)); err != nil {
		return err
	}
	return s.conn.WriteMessage(s.messageType, event)
}

func (s webSocketWriter) flush() error { return nil }

func (s webSocketWriter) close() {
	message := websocket.FormatCloseMessage(websocket.CloseNormalClosure, "")
	// The client may have gone already.
	_ = s.conn.WriteControl(websocket.CloseMessage, message, time.Now().Add(closeTimeout))
	_ = s.conn.Close()
}
