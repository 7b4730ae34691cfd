package filter

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/watch"

	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/proxy/authz"
	"github.com/tenure-project/tenure/internal/proxy/wire"
)

// decideAgain returns errTapSpent if the view has changed, and the client has been sent the difference.
func (s *stream) decideAgain(ctx context.Context) error {
	decision, err := s.decider.DecideAgain(ctx, s.who.Principal, s.Read)
	switch {
	case errors.Is(err, authz.ErrStale):
		// The client may have missed a change of view, which a replica that saw it in time would take for delivered.
		return errViewChanged
	case err != nil:
		return err
	case decision.Route == authz.Permitted:
		// The whole collection is the API server's to serve.
		return errViewChanged
	case decision.Route == authz.Filtered && decision.View.Fingerprint() == s.fingerprint():
		s.revision = decision.Revision
		return nil
	case s.bridge(ctx, decision) != nil, decision.Route != authz.Filtered:
		return errViewChanged
	}
	return errTapSpent
}

// bridge changes the view, and sends the difference as it was at the position. No event of a
// bridge is later than that, so a client that stops halfway cannot resume, and lists again.
func (s *stream) bridge(ctx context.Context, decision authz.Decision) error {
	before := s.view
	s.history.handOut(s.read, span.streamed, s.position)
	s.adopt(decision)
	s.history.handOut(s.read, span.streamed, s.position)

	if err := s.scanOnce(ctx, before.Changes(s.view), func(item *wire.Item) error {
		had, shows := before.Shows(&item.Meta), s.view.Shows(&item.Meta)
		switch s.note(item, shows); {
		case shows && !had:
			return s.send(watch.Added, item, "")
		case had && !shows:
			return s.send(watch.Deleted, item, s.position)
		}
		return nil
	}); err != nil {
		return err
	}
	return s.sink.flush()
}

// scanOnce reads what a view shows at the position. One grant can change thousands of watches alike,
// and the past is the same for all of them, so they share a small answer.
func (s *stream) scanOnce(ctx context.Context, view access.View, visit func(*wire.Item) error) error {
	scan := func(visit func(*wire.Item) error) (more bool, err error) {
		return s.newScan(view, place{Version: s.position}).run(ctx, visit)
	}
	if !s.shelvable() {
		_, err := scan(visit)
		return err
	}
	items, shelved := s.shelf.load(ctx, s.shelfKey(s.position+" "+view.Fingerprint()), func(into *bundle) bool {
		more, err := scan(func(item *wire.Item) error {
			if !into.add(item) {
				return errEnough
			}
			return nil
		})
		return !more && err == nil
	})
	if shelved {
		return visitAll(items, visit)
	}
	_, err := scan(visit)
	return err
}
