package serve

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"time"
)

// The limits of both programs' servers.
const (
	ReadHeaderLimit = 30 * time.Second
	IdleLimit       = 90 * time.Second
	// DrainLimit stays below a Pod's default grace period.
	DrainLimit = 20 * time.Second
)

// Leaving sends clients elsewhere once a replica has begun to shut down. A load balancer moves only new connections, and
// one that is closed while idle can lose the request that is just being sent on it.
type Leaving struct{ begun atomic.Bool }

// Begin marks the start of the shutdown.
func (l *Leaving) Begin() { l.begun.Store(true) }

// Announce makes an answer the last of its connection, if the shutdown has begun.
func (l *Leaving) Announce(w http.ResponseWriter, r *http.Request) {
	if l.begun.Load() && r.Header.Get("Upgrade") == "" {
		w.Header().Set("Connection", "close")
	}
}

// Drain stops a server from accepting, and cuts off the requests that are still in flight when the context ends.
func Drain(ctx context.Context, server *http.Server) error {
	if err := server.Shutdown(ctx); errors.Is(err, context.DeadlineExceeded) {
		return server.Close()
	}
	return nil
}
