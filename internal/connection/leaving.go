package connection

import (
	"net/http"
	"sync/atomic"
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
