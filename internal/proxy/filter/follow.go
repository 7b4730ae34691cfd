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
	// errTapSpent asks for a new tap: the present one fell behind, or collects for a view that is no more.
	errTapSpent = errors.New("the tap is spent")
	// errEnded ends a watch without an error event. The client resumes, as it would if it had lost the API server itself.
	errEnded = errors.New("the watch has ended")
)

// follow passes on the changes of the collection, and those of the view, until either side ends.
func (s *stream) follow(ctx context.Context, viewChanges <-chan struct{}) error {
	t, err := s.subscribe(ctx, !s.resumes())
	if err != nil {
		return err
	}
	defer func() { s.feeds.leave(t) }()
	if err := s.open(); err != nil {
		return err
	}
	for {
		if err := s.consume(ctx, t, viewChanges); errors.Is(err, errEnded) {
			return nil
		} else if !errors.Is(err, errTapSpent) {
			return err
		}
		// The old tap keeps a shared feed alive meanwhile.
		next, err := s.subscribe(ctx, false)
		if err != nil {
			return err
		}
		s.feeds.leave(t)
		t = next
	}
}

// subscribe returns a tap at the stream's position, for its present view.
func (s *stream) subscribe(ctx context.Context, current bool) (*tap, error) {
	// The stream's own context ends it in time.
	query := without(s.query, timeoutParameters...)
	key, t := feedKey{s.Path(""), s.format.Accept(false), query.Encode()}, newTap(s.position, s.interest())
	if s.feeds.join(key, t) {
		return t, nil
	}

	query.Set(watchParameter, "true")
	query.Set(versionParameter, s.position)
	// Bookmarks keep the position recent enough to list at.
	query.Set(bookmarkParameter, "true")
	upstream, stop := context.WithCancel(context.WithoutCancel(ctx))
	f, opened := &feed{key: key, ordered: s.history.countsInStep(ctx, s.read), stop: stop}, context.AfterFunc(ctx, stop)
	body, err := s.fetch(upstream, key.path, query, false)
	if !opened() || err != nil {
		stop()
		return nil, cmp.Or(err, ctx.Err())
	}
	context.AfterFunc(upstream, func() { _ = body.Close() })
	s.feeds.start(f, t, current, s.format.Codec().NewEventReader(severable{body}))
	return t, nil
}

// severable makes every loss of a connection look like a stream that ends too early, and not like a malformed one.
type severable struct{ io.Reader }

func (s severable) Read(into []byte) (int, error) {
	read, err := s.Reader.Read(into)
	if err != nil && !errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return read, err
}

// interest picks the events that can matter under the present view. It runs on the feed, ahead of
// the stream, and so keeps its own record of what the client will have by then.
func (s *stream) interest() func(wire.Event) bool {
	view, shown := s.view, s.shown.Clone()
	if s.resource.Namespaced {
		return func(event wire.Event) bool { return view.Shows(&event.Item.Meta) }
	}
	return func(event wire.Event) bool {
		name := event.Item.Meta.Name
		had, shows := shown.Has(name), view.Shows(&event.Item.Meta)
		if delete(shown, name); shows && event.Type != watch.Deleted {
			shown.Insert(name)
		}
		return had || shows
	}
}

// consume returns only with an error, which may be errTapSpent or errEnded.
func (s *stream) consume(ctx context.Context, t *tap, viewChanges <-chan struct{}) (err error) {
	for err == nil {
		if err := s.sink.flush(); err != nil {
			return err
		}
		select {
		case <-t.ready:
			err = s.deliver(ctx, s.feeds.take(t))
		case <-viewChanges:
			// The notice must not be lost if the batch spends the tap.
			if err = s.deliver(ctx, s.feeds.take(t)); err == nil || errors.Is(err, errTapSpent) {
				err = cmp.Or(s.decideAgain(ctx), err)
			}
		case <-ctx.Done():
			return cmp.Or(s.farewell(ctx, s.feeds.take(t)), errEnded)
		}
	}
	return err
}

func (s *stream) deliver(ctx context.Context, taken batch) error {
	// A bridge must come before the version from which every replica takes the new view for delivered.
	if revision := s.latestRevision(); revision != s.revision && s.decider.Timeline.Precedes(revision, numberOf(taken.position)) {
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
	case b.cutOff:
		return errTapSpent
	case errors.Is(b.broke, wire.ErrMalformed) && !errors.Is(b.broke, io.ErrUnexpectedEOF):
		return b.broke
	case b.broke != nil:
		return errEnded
	}
	return nil
}

// farewell ends a watch that has timed out with a bookmark, so that the next can join the shared feed at once.
func (s *stream) farewell(ctx context.Context, taken batch) error {
	if !errors.Is(ctx.Err(), context.DeadlineExceeded) || !s.options.AllowWatchBookmarks || len(taken.events) > 0 || s.outdated() {
		return nil
	}
	// A version that the client named may never have been issued.
	if s.position = taken.position; s.position == s.options.ResourceVersion {
		return nil
	}
	s.history.handOut(s.read, span.streamed, s.position)
	return s.bookmark(false)
}

func (s *stream) latestRevision() access.Revision {
	return s.decider.RevisionOf(s.who.Principal, s.resource)
}

func (s *stream) outdated() bool { return s.latestRevision() != s.revision }

func (s *stream) handle(ctx context.Context, event change) error {
	if event.Type == watch.Error {
		return s.refusalOf(event.Status)
	}
	if s.position = event.previous; s.outdated() {
		if err := s.decideAgain(ctx); err != nil {
			return err
		}
	}
	item := event.Item
	s.position = item.Meta.ResourceVersion
	s.history.handOut(s.read, span.streamed, s.position)
	if event.Type == watch.Bookmark {
		if !s.options.AllowWatchBookmarks {
			return nil
		}
		return s.bookmark(false)
	}

	had, shows := s.clientHas(item), s.view.Shows(&item.Meta)
	switch s.note(item, shows && event.Type != watch.Deleted); {
	case had && shows:
		return s.send(event.Type, item, "")
	case had:
		return s.withdraw(ctx, item.Meta.Name, event.previous)
	case shows && event.Type != watch.Deleted:
		return s.send(watch.Added, item, "")
	}
	return nil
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
