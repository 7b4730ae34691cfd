package filter

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/watch"

	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/proxy/authz"
	"github.com/tenure-project/tenure/internal/proxy/wire"
)

// decideAgain returns errResubscribe if the view has changed and the client has been sent the difference.
func (s *stream) decideAgain(ctx context.Context) error {
	decision, err := s.decider.DecideAgain(ctx, s.who.Principal, s.Read)
	switch {
	case errors.Is(err, authz.ErrStale):
		// The client may have missed a view change. If it resumed, another replica would assume that it had seen it.
		return errViewChanged
	case err != nil:
		return err
	case decision.Route == authz.Permitted:
		// The caller may now watch the whole collection, which the API server serves.
		return errViewChanged
	case decision.Route == authz.Filtered && decision.View.Fingerprint() == s.fingerprint():
		s.revision = decision.Revision
		return nil
	case s.resync(ctx, decision) != nil, decision.Route != authz.Filtered:
		return errViewChanged
	}
	return errResubscribe
}

// resync switches to the new view and sends the difference as of the current position. None of its events has a later version, so
// a client that disconnects halfway cannot resume and has to list again.
func (s *stream) resync(ctx context.Context, decision authz.Decision) error {
	before := s.view
	s.history.recordSent(s.read, span.streamed, s.position)
	s.adopt(decision)
	s.history.recordSent(s.read, span.streamed, s.position)

	if err := s.scanOnce(ctx, before.Changes(s.view), func(item *wire.Item) error {
		had, shows := before.Shows(&item.Meta), s.view.Shows(&item.Meta)
		s.track(item, shows)
		switch {
		case shows && !had:
			return s.send(ctx, watch.Added, item, "")
		case had && !shows:
			return s.send(ctx, watch.Deleted, item, s.position)
		}
		return nil
	}); err != nil {
		return err
	}
	return s.writer.flush()
}

// scanOnce reads what a view shows at the current position. One grant can change thousands of watches in the same way, so they
// share a small result through the item cache.
func (s *stream) scanOnce(ctx context.Context, view access.View, visit func(*wire.Item) error) error {
	scan := func(visit func(*wire.Item) error) (more bool, err error) {
		return s.newScan(view, cursor{Version: s.position}).run(ctx, visit)
	}
	if !s.cacheable() {
		_, err := scan(visit)
		return err
	}
	items, cached := s.cache.load(ctx, s.cacheKey(s.position+" "+view.Fingerprint()), func(into *cacheEntry) bool {
		more, err := scan(func(item *wire.Item) error {
			if !into.add(item) {
				return errStop
			}
			return nil
		})
		return !more && err == nil
	})
	if cached {
		return visitAll(items, visit)
	}
	_, err := scan(visit)
	return err
}
