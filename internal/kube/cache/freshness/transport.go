package freshness

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync/atomic"
)

// endKey is the key of an *atomic.Bool that is set when the answer to a request has been read to its proper end.
type endKey struct{}

func noticeEnd(ctx context.Context) (context.Context, *atomic.Bool) {
	ended := new(atomic.Bool)
	return context.WithValue(ctx, endKey{}, ended), ended
}

// Transport tells a watch that ended from one that was cut or timed out, which client-go reports alike.
func Transport(next http.RoundTripper) http.RoundTripper { return transport{next} }

type transport struct{ next http.RoundTripper }

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if ended, asked := request.Context().Value(endKey{}).(*atomic.Bool); asked && err == nil && response.StatusCode == http.StatusOK {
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
