package freshness

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync/atomic"
)

// eofKey is the context key of an *atomic.Bool that is set when the response body has been read to io.EOF.
type eofKey struct{}

func trackEOF(ctx context.Context) (context.Context, *atomic.Bool) {
	ended := new(atomic.Bool)
	return context.WithValue(ctx, eofKey{}, ended), ended
}

// Transport tells a watch that ended cleanly from one that was cut off or timed out. client-go reports both the same way.
func Transport(next http.RoundTripper) http.RoundTripper { return transport{next} }

type transport struct{ next http.RoundTripper }

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if ended, asked := request.Context().Value(eofKey{}).(*atomic.Bool); asked && err == nil && response.StatusCode == http.StatusOK {
		response.Body = body{response.Body, ended}
	}
	return response, err
}

// WrappedRoundTripper lets client-go reach the transport below.
func (t transport) WrappedRoundTripper() http.RoundTripper { return t.next }

type body struct {
	io.ReadCloser
	ended *atomic.Bool
}

func (b body) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	if errors.Is(err, io.EOF) {
		b.ended.Store(true)
	}
	return n, err
}
