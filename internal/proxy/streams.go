package proxy

import (
	"context"
	"sync"
)

// streams ends the requests that would otherwise outlast a shutdown.
type streams struct {
	stopping chan struct{}
	// open is held for reading by each stream. The HTTP server does not wait for upgraded ones.
	open sync.RWMutex
}

func (s *streams) untilShutdown(ctx context.Context) (_ context.Context, release func()) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		select {
		case <-s.stopping:
			cancel()
		case <-ctx.Done():
		}
	}()
	s.open.RLock()
	return ctx, func() {
		cancel()
		s.open.RUnlock()
	}
}

// await returns once every stream has ended, or the context has.
func (s *streams) await(ctx context.Context) {
	ended := make(chan struct{})
	go func() {
		s.open.Lock()
		defer s.open.Unlock()
		close(ended)
	}()
	select {
	case <-ended:
	case <-ctx.Done():
	}
}
