package serve

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
)

// The limits of both programs' servers.
const (
	ReadHeaderLimit = 30 * time.Second
	IdleLimit       = 90 * time.Second
	// drainLimit stays below a Pod's default grace period.
	drainLimit = 20 * time.Second
)

// Endpoint is a listener with the server for it.
type Endpoint struct {
	*http.Server
	listener net.Listener
}

// NewEndpoint serves plain HTTP if config is nil. The HTTP server's own errors are logged at errorLevel.
//
// Once the context has ended, each response closes its connection, so that clients move to another replica. A load balancer
// moves only new connections, and one that is closed while idle can lose the request that is just being sent on it.
func NewEndpoint(ctx context.Context, listener net.Listener, config *tls.Config, handler http.Handler, errorLevel slog.Level) Endpoint {
	return Endpoint{listener: listener, Server: &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if ctx.Err() != nil && r.Header.Get("Upgrade") == "" {
				w.Header().Set("Connection", "close")
			}
			handler.ServeHTTP(w, r)
		}),
		TLSConfig: config, ReadHeaderTimeout: ReadHeaderLimit, IdleTimeout: IdleLimit,
		BaseContext: func(net.Listener) context.Context { return context.WithoutCancel(ctx) },
		ErrorLog:    slog.NewLogLogger(logr.ToSlogHandler(logr.FromContextOrDiscard(ctx)), errorLevel),
	}}
}

// Run answers requests until the context has ended and the delay has passed. It then finishes the requests in flight, and calls
// afterDrain with the time that is left. An endpoint that fails ends it at once, with an error that starts with doing.
func Run(ctx context.Context, doing string, delay time.Duration, afterDrain func(context.Context), endpoints ...Endpoint) error {
	failed := make(chan error, len(endpoints))
	for _, e := range endpoints {
		go func() { failed <- e.serve() }()
	}
	select {
	case err := <-failed:
		return fmt.Errorf("%s: %w", doing, err)
	case <-ctx.Done():
	}

	time.Sleep(delay)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainLimit)
	defer cancel()
	defer afterDrain(ctx)
	var draining errgroup.Group
	for _, e := range endpoints {
		draining.Go(func() error {
			if err := e.Shutdown(ctx); errors.Is(err, context.DeadlineExceeded) {
				return e.Close()
			}
			return nil
		})
	}
	return draining.Wait()
}

func (e Endpoint) serve() error {
	if e.TLSConfig != nil {
		return e.ServeTLS(e.listener, "", "")
	}
	return e.Serve(e.listener)
}
