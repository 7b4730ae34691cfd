package filter

import (
	"context"
	"io"
	"net/http"
	"sync"
	"time"
)

const (
	maxConnections = parallelSegments
	// connectionTimeout is longer than the API server's 60s request timeout. HTTP/1.1 has no ping to detect a dead connection.
	connectionTimeout = 70 * time.Second
)

// connectionPool sends a few gets and lists at a time over dedicated HTTP/1.1 connections. That costs both ends less CPU than
// HTTP/2, and a long list does not delay watch events. When all are busy, requests share the HTTP/2 connection.
type connectionPool struct {
	own, shared http.RoundTripper
	busy        chan struct{}
}

func newConnectionPool(own, shared http.RoundTripper) *connectionPool {
	return &connectionPool{own: own, shared: shared, busy: make(chan struct{}, maxConnections)}
}

// RoundTrip holds a connection until the body is closed or the request's context ends.
func (l *connectionPool) RoundTrip(request *http.Request) (*http.Response, error) {
	select {
	case l.busy <- struct{}{}:
	default:
		return l.shared.RoundTrip(request)
	}
	ctx, cancel := context.WithTimeout(request.Context(), connectionTimeout)
	free := sync.OnceFunc(func() { <-l.busy })
	forget := context.AfterFunc(ctx, free)
	leave := func() { forget(); cancel(); free() }

	response, err := l.own.RoundTrip(request.WithContext(ctx))
	if err != nil {
		leave()
		return nil, err
	}
	response.Body = pooledBody{response.Body, leave}
	return response, nil
}

type pooledBody struct {
	io.ReadCloser
	leave func()
}

func (b pooledBody) Close() error {
	defer b.leave()
	return b.ReadCloser.Close()
}
