package filter

import (
	"context"
	"io"
	"net/http"
	"sync"
	"time"
)

const (
	maxLanes = parallelSegments
	// laneLimit is above the API server's own minute. HTTP/1.1 has no ping to tell that a connection has died.
	laneLimit = 70 * time.Second
)

// lanes sends a few gets and lists at a time over HTTP/1.1 connections of their own. That takes less
// work at both ends than HTTP/2, and a long list holds up no event. The rest share an HTTP/2 connection.
type lanes struct {
	own, shared http.RoundTripper
	busy        chan struct{}
}

func newLanes(own, shared http.RoundTripper) *lanes {
	return &lanes{own: own, shared: shared, busy: make(chan struct{}, maxLanes)}
}

// RoundTrip keeps a lane until the body is closed or the request's context ends.
func (l *lanes) RoundTrip(request *http.Request) (*http.Response, error) {
	select {
	case l.busy <- struct{}{}:
	default:
		return l.shared.RoundTrip(request)
	}
	ctx, cancel := context.WithTimeout(request.Context(), laneLimit)
	free := sync.OnceFunc(func() { <-l.busy })
	forget := context.AfterFunc(ctx, free)
	leave := func() { forget(); cancel(); free() }

	response, err := l.own.RoundTrip(request.WithContext(ctx))
	if err != nil {
		leave()
		return nil, err
	}
	response.Body = laneBody{response.Body, leave}
	return response, nil
}

type laneBody struct {
	io.ReadCloser
	leave func()
}

func (b laneBody) Close() error {
	defer b.leave()
	return b.ReadCloser.Close()
}
