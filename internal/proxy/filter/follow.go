package filter

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/tenure-project/tenure/internal/core/access"

	"k8s.io/apimachinery/pkg/watch"

	"github.com/tenure-project/tenure/internal/proxy/wire"
)

var (
	// errResubscribe means that the subscriber filters for an outdated view.
	errResubscribe = errors.New("the subscriber must be replaced")
	// errEnded ends a watch without an error event. The client resumes, as it would if it had lost the API server itself.
	errEnded = errors.New("the watch has ended")
)

const maxSelectorWatches = 512

// follow streams changes of the collection and of the view until either side ends the watch.
func (s *stream) follow(ctx context.Context, viewChanges <-chan struct{}) error {
	sub, err := s.subscribe(ctx, !s.resumes())
	if err != nil {
		return err
	}
	defer func() { s.sharedWatches.leave(sub) }()
	if err := s.open(); err != nil {
		return err
	}
	for {
		if err := s.consume(ctx, sub, viewChanges); errors.Is(err, errEnded) {
			return nil
		} else if !errors.Is(err, errResubscribe) {
			return err
		}
		// The old subscriber keeps the shared watch open in the meantime.
		next, err := s.subscribe(ctx, false)
		if err != nil {
			return err
		}
		s.sharedWatches.leave(sub)
		sub = next
	}
}

// subscribe returns a subscriber for the stream's position and view.
func (s *stream) subscribe(ctx context.Context, current bool) (*subscriber, error) {
	// The stream's context enforces the timeout.
	query := without(s.query, timeoutParameters...)
	key, sub := watchKey{s.Path(""), s.format.Accept(false), query.Encode()}, newSubscriber(s.share, s.position, s.eventFilter())
	if s.sharedWatches.join(key, sub) {
		return sub, nil
	}

	// Both the API server and the proxy keep buffers for each such watch.
	leave := func() {}
	if key.query != "" {
		var err error
		if leave, err = s.share.enter("watches with different selectors", maxSelectorWatches); err != nil {
			return nil, err
		}
	}
	query.Set(watchParameter, "true")
	query.Set(versionParameter, s.position)
	// Bookmarks keep the position recent enough to list at.
	query.Set(bookmarkParameter, "true")
	upstream, stop := context.WithCancel(context.WithoutCancel(ctx))
	context.AfterFunc(upstream, leave)
	source, opened := &upstreamWatch{key: key, ordered: s.history.sharesCounter(ctx, s.read), stop: stop}, context.AfterFunc(ctx, stop)
	body, err := s.fetch(upstream, key.path, query, false)
	if !opened() || err != nil {
		stop()
		return nil, cmp.Or(err, ctx.Err())
	}
	context.AfterFunc(upstream, func() { _ = body.Close() })
	events := &meter{Reader: eofReader{body}, afford: func(bytes int) error {
		return s.sharedWatches.afford(upstream, source, bytes*copiesPerEvent)
	}}
	next := s.format.Codec().NewEventReader(events)
	s.sharedWatches.start(source, sub, current, func() (wire.Event, error) {
		events.read = 0
		return next()
	})
	return sub, nil
}

// eofReader reports a lost connection as io.ErrUnexpectedEOF, so that it is not mistaken for malformed data.
type eofReader struct{ io.Reader }

func (s eofReader) Read(into []byte) (int, error) {
	read, err := s.Reader.Read(into)
	if err != nil && !errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return read, err
}

// eventFilter selects the events that matter to the current view. It runs ahead of the stream, in the upstream watch's goroutine,
// so it tracks the client's objects in a copy of its own.
func (s *stream) eventFilter() func(wire.Event) bool {
	view, shown := s.view, s.shown.Clone()
	if s.resource.Namespaced {
		return func(event wire.Event) bool { return view.Shows(&event.Item.Meta) }
	}
	return func(event wire.Event) bool {
		name := event.Item.Meta.Name
		had, shows := shown.Has(name), view.Shows(&event.Item.Meta)
		delete(shown, name)
		if shows && event.Type != watch.Deleted {
			shown.Insert(name)
		}
		return had || shows
	}
}

// consume returns only with an error, which may be errResubscribe or errEnded.
func (s *stream) consume(ctx context.Context, sub *subscriber, viewChanges <-chan struct{}) (err error) {
	for err == nil {
		if err := s.writer.flush(); err != nil {
			return err
		}
		select {
		case <-sub.ready:
			err = s.deliver(ctx, s.sharedWatches.take(sub))
		case <-viewChanges:
			// The view may have changed again since a change that the batch brought to light.
			if err = s.deliver(ctx, s.sharedWatches.take(sub)); err == nil || errors.Is(err, errResubscribe) {
				err = cmp.Or(s.decideAgain(ctx), err)
			}
		case <-ctx.Done():
			return cmp.Or(s.finalBookmark(ctx, s.sharedWatches.take(sub)), errEnded)
		}
	}
	return err
}

func (s *stream) deliver(ctx context.Context, taken batch) error {
	defer s.share.unpin(taken.events)
	// Resync before passing the version from which other replicas assume that the client has the new view.
	if revision := s.latestRevision(); revision != s.revision && s.decider.Timeline.Precedes(revision, parseVersion(taken.position)) {
		if err := s.decideAgain(ctx); err != nil {
			return err
		}
	}
	for _, event := range taken.events {
		if err := s.handle(ctx, event); err != nil {
			return err
		}
	}
	s.position = taken.position
	return taken.outcome()
}

// outcome is nil if more will come.
func (b batch) outcome() error {
	switch {
	case errors.Is(b.err, errFellBehind):
		return b.err
	case errors.Is(b.err, wire.ErrMalformed) && !errors.Is(b.err, io.ErrUnexpectedEOF):
		return b.err
	case b.err != nil:
		return errEnded
	}
	return nil
}

// finalBookmark ends a timed-out watch with a bookmark, so that the client's next watch can join the shared one at once.
func (s *stream) finalBookmark(ctx context.Context, taken batch) error {
	defer s.share.unpin(taken.events)
	if !errors.Is(ctx.Err(), context.DeadlineExceeded) || !s.options.AllowWatchBookmarks || len(taken.events) > 0 || s.outdated() {
		return nil
	}
	// A version that the client named may never have been issued.
	s.position = taken.position
	if s.position == s.options.ResourceVersion {
		return nil
	}
	s.history.recordSent(s.read, span.streamed, s.position)
	return s.bookmark(false)
}

func (s *stream) latestRevision() access.Revision {
	return s.decider.RevisionOf(s.who.Principal, s.resource)
}

func (s *stream) outdated() bool { return s.latestRevision() != s.revision }

func (s *stream) handle(ctx context.Context, event change) error {
	if event.Type == watch.Error {
		return s.clientError(event.Status)
	}
	s.position = event.previous
	if s.outdated() {
		if err := s.decideAgain(ctx); err != nil {
			return err
		}
	}
	item := event.Item
	s.position = item.Meta.ResourceVersion
	s.history.recordSent(s.read, span.streamed, s.position)
	if event.Type == watch.Bookmark {
		if !s.options.AllowWatchBookmarks {
			return nil
		}
		return s.bookmark(false)
	}

	had, shows := s.clientHas(item), s.view.Shows(&item.Meta)
	s.track(item, shows && event.Type != watch.Deleted)
	switch {
	case had && shows:
		return s.send(ctx, event.Type, item, "")
	case had:
		return s.sendRemoval(ctx, item.Meta.Name, event.previous)
	case shows && event.Type != watch.Deleted:
		return s.send(ctx, watch.Added, item, "")
	}
	return nil
}

// sendRemoval sends DELETED for an object that left the view, with the last content that was visible.
func (s *stream) sendRemoval(ctx context.Context, name, visibleAt string) error {
	scan, found := s.newScan(s.view, cursor{Version: visibleAt}), false
	scan.query = narrowed(scan.query, fieldsParameter, named(name))
	_, err := scan.run(ctx, func(item *wire.Item) error {
		found = true
		return s.send(ctx, watch.Deleted, item, s.position)
	})
	if err != nil || !found {
		return errViewChanged
	}
	return nil
}
