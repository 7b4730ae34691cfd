package filter

import (
	"context"
	"errors"
	"io"

	"k8s.io/apimachinery/pkg/watch"

	"github.com/tenure-project/tenure/internal/proxy/authz"
	"github.com/tenure-project/tenure/internal/proxy/wire"
)

// follow passes on the changes of the collection, and those of the view, until either side ends.
func (s *stream) follow(ctx context.Context, viewChanges <-chan struct{}) error {
	query := without(s.query)
	query.Set(watchParameter, "true")
	query.Set(versionParameter, s.position)
	// Bookmarks keep the position recent enough to list at.
	query.Set(bookmarkParameter, "true")
	body, err := s.fetch(ctx, s.Path(""), query, false)
	if err != nil {
		return err
	}
	defer body.Close()
	if err := s.open(); err != nil {
		return err
	}

	events, broke := s.receive(ctx, body)
	for unflushed := true; ; {
		if unflushed {
			if err := s.sink.flush(); err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case err := <-broke:
			if errors.Is(err, wire.ErrMalformed) && !errors.Is(err, io.ErrUnexpectedEOF) {
				return err
			}
			// The client resumes, as it would if it had lost the API server itself.
			return nil
		case <-viewChanges:
			unflushed, err = true, s.decideAgain(ctx)
		case event := <-events:
			unflushed, err = s.handle(ctx, event)
		}
		if err != nil {
			return err
		}
	}
}

func (s *stream) receive(ctx context.Context, body io.Reader) (<-chan wire.Event, <-chan error) {
	events, broke := make(chan wire.Event), make(chan error, 1)
	next := s.format.Codec().NewEventReader(body)
	go func() {
		for {
			event, err := next()
			if err != nil {
				broke <- err
				return
			}
			select {
			case events <- event:
			case <-ctx.Done():
				return
			}
		}
	}()
	return events, broke
}

func (s *stream) handle(ctx context.Context, event wire.Event) (relevant bool, err error) {
	if event.Type == watch.Error {
		return false, s.refusalOf(event.Status)
	}
	item := event.Item
	relevant = event.Type == watch.Bookmark || s.clientHas(item) || s.view.Shows(&item.Meta)
	if relevant && s.decider.RevisionOf(s.who.Principal, s.resource) != s.revision {
		if err := s.decideAgain(ctx); err != nil {
			return false, err
		}
	}
	previous := s.position
	if s.position = item.Meta.ResourceVersion; !relevant {
		return false, nil
	}
	s.history.handOut(s.read, span.streamed, s.position)
	if event.Type == watch.Bookmark {
		if s.options.AllowWatchBookmarks {
			err = s.bookmark(false)
		}
		return true, err
	}

	had, shows := s.clientHas(item), s.view.Shows(&item.Meta)
	s.note(item, shows && event.Type != watch.Deleted)
	switch {
	case had && shows:
		err = s.send(event.Type, item, "")
	case had:
		err = s.withdraw(ctx, item.Meta.Name, previous)
	case shows && event.Type != watch.Deleted:
		err = s.send(watch.Added, item, "")
	}
	return true, err
}

// withdraw sends DELETED for an object that changed out of the view, with the content that it had while visible.
func (s *stream) withdraw(ctx context.Context, name, visibleAt string) error {
	scan, found := s.newScan(s.view, place{Version: visibleAt}), false
	scan.query = narrowed(scan.query, fieldsParameter, named(name))
	_, err := scan.run(ctx, func(item *wire.Item) error {
		found = true
		return s.send(watch.Deleted, item, s.position)
	})
	if err != nil || !found {
		return errViewChanged
	}
	return nil
}

func (s *stream) decideAgain(ctx context.Context) error {
	decision, err := s.decider.Decide(ctx, s.who.Principal, s.Read)
	if errors.Is(err, authz.ErrStale) {
		// The client may have missed a change of view, which a replica that saw it in time would take for delivered.
		return errViewChanged
	} else if err != nil {
		return err
	}
	// The whole collection is the API server's to serve.
	if decision.Route == authz.Permitted {
		return errViewChanged
	}
	if err := s.bridge(ctx, decision); err != nil || decision.Route != authz.Filtered {
		return errViewChanged
	}
	return nil
}

// bridge changes the view, and sends the difference as it was at the position. No event of a
// bridge is later than that, so a client that stops halfway cannot resume, and lists again.
func (s *stream) bridge(ctx context.Context, decision authz.Decision) error {
	before := s.view
	if decision.View.Fingerprint() == s.fingerprint() {
		s.revision = decision.Revision
		return nil
	}
	s.history.handOut(s.read, span.streamed, s.position)
	s.adopt(decision)
	s.history.handOut(s.read, span.streamed, s.position)

	_, err := s.newScan(before.Changes(s.view), place{Version: s.position}).run(ctx, func(item *wire.Item) error {
		had, shows := before.Shows(&item.Meta), s.view.Shows(&item.Meta)
		switch s.note(item, shows); {
		case shows && !had:
			return s.send(watch.Added, item, "")
		case had && !shows:
			return s.send(watch.Deleted, item, s.position)
		}
		return nil
	})
	return err
}
