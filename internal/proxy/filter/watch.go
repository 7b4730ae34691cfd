package filter

import (
	"context"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/proxy/authz"
	"github.com/tenure-project/tenure/internal/proxy/reply"
	"github.com/tenure-project/tenure/internal/proxy/wire"
)

var errViewChanged = apierrors.NewResourceExpired("what the caller may see has changed since that resource version; list again")

// stream is one filtered watch. It filters a single upstream watch, since merging several would
// reorder versions, and a client could then resume past an event that it never got.
type stream struct {
	*read
	// position is the version up to which the client has every visible change.
	position string
	// shown holds the names that the client has of a cluster-scoped resource. An object cannot leave its namespace.
	shown sets.Set[string]

	// envelope comes from the list that the stream began with.
	envelope *wire.Envelope
	// writer and encoder are set once the headers are sent.
	writer  eventWriter
	encoder wire.EventEncoder
	end     context.CancelFunc
}

func (r *read) watch(ctx context.Context) error {
	if timeout := r.options.TimeoutSeconds; timeout != nil && *timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(min(*timeout, 1<<31))*time.Second)
		defer cancel()
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s := &stream{read: r, shown: sets.New[string](), end: cancel}
	return s.finish(ctx, s.run(ctx))
}

// refuseResume answers a watch with 410.
func (r *read) refuseResume(ctx context.Context) error {
	s := &stream{read: r, end: func() {}}
	return s.finish(ctx, errViewChanged)
}

func (s *stream) run(ctx context.Context) error {
	// Decide again after subscribing to view changes, so that none is missed in between.
	changes := s.decider.Changes(ctx, s.who.Principal)
	decision, err := s.decider.Decide(ctx, s.who.Principal, s.Read)
	if err != nil {
		return err
	}
	s.adopt(decision)
	if decision.Route != authz.Filtered {
		return errViewChanged
	}
	listed, err := s.listedView(ctx)
	if err != nil {
		return err
	}
	if s.resumes() && !s.history.canResume(ctx, s.read, listed) {
		return errViewChanged
	}
	if err := s.tryFormats(func() error { return s.begin(ctx) }); err != nil {
		return err
	}
	if s.request.Method == http.MethodHead {
		return s.open()
	}
	return s.follow(ctx, changes)
}

// listedView returns what a list would show, and warns if that is more.
func (s *stream) listedView(ctx context.Context) (access.View, error) {
	if !s.resource.Namespaced {
		return s.view, nil
	}
	list := s.Read
	list.Verb = access.List
	decision, err := s.decider.Decide(ctx, s.who.Principal, list)
	unwatched := sets.New(decision.View.Namespaces()...).Delete(s.view.Namespaces()...)
	if len(unwatched) > 0 || decision.Route == authz.Permitted {
		reply.Warn(s.w.Header(), "this watch covers fewer namespaces than a list, since the caller may not watch %s in all of them",
			s.Resource.GroupResource())
	}
	return decision.View, err
}

// begin finds the position to watch from and the objects visible there, and sends them if initial events are wanted.
func (s *stream) begin(ctx context.Context) error {
	asked := s.options.SendInitialEvents
	sendInitial := !s.resumes() && (asked == nil || *asked)
	view, from := s.view, cursor{}
	switch {
	case !sendInitial && s.resource.Namespaced:
		view = access.View{}
	case s.resumes():
		from.Version = s.options.ResourceVersion
	}
	if !s.resumes() {
		if err := s.awaitVersion(ctx); err != nil {
			return err
		}
	}

	scan := s.newScan(view, from)
	s.envelope = &scan.envelope
	_, err := scan.run(ctx, func(item *wire.Item) error {
		s.track(item, true)
		if sendInitial {
			return s.send(ctx, watch.Added, item, "")
		}
		return nil
	})
	if err != nil {
		return err
	}
	s.position = scan.at.Version
	if s.resumes() {
		s.position = s.options.ResourceVersion
		return nil
	}
	s.history.recordSent(s.read, span.listed, s.position)
	if asked != nil && *asked && s.options.AllowWatchBookmarks {
		return s.bookmark(true)
	}
	return nil
}

func (s *stream) track(item *wire.Item, shown bool) {
	switch {
	case s.resource.Namespaced:
	case shown:
		s.shown.Insert(item.Meta.Name)
	default:
		s.shown.Delete(item.Meta.Name)
	}
}

func (s *stream) clientHas(item *wire.Item) bool {
	if s.resource.Namespaced {
		return s.view.Shows(&item.Meta)
	}
	return s.shown.Has(item.Meta.Name)
}

// open sends the headers, unless they are already sent.
func (s *stream) open() (err error) {
	if s.writer == nil {
		s.encoder = s.format.Codec().NewEventEncoder(s.envelope)
		s.writer, err = s.openWriter(s.end)
	}
	return err
}

func (s *stream) emit(encode func() ([]byte, error)) error {
	if err := s.open(); err != nil {
		return err
	}
	event, err := encode()
	if err != nil {
		return err
	}
	return s.writer.send(event)
}

func (s *stream) send(ctx context.Context, kind watch.EventType, item *wire.Item, version string) error {
	if item.Size() > smallObjectBytes {
		encoded := &hold{share: s.share}
		defer encoded.release()
		if err := s.await(ctx, encoded, item.Size()*copiesPerObject); err != nil {
			return err
		}
	}
	return s.emit(func() ([]byte, error) { return s.encoder.Change(kind, item, version) })
}

func (s *stream) bookmark(endsInitialEvents bool) error {
	return s.emit(func() ([]byte, error) { return s.encoder.Bookmark(s.position, endsInitialEvents) })
}

// finish reports a failure as the API server would: as an ERROR event if the headers are sent or the version has expired.
func (s *stream) finish(ctx context.Context, failure error) error {
	if s.writer == nil && isExpired(failure) {
		err := s.tryFormats(func() error {
			scan := s.newScan(access.View{}, cursor{})
			s.envelope = &scan.envelope
			_, err := scan.run(ctx, nil)
			return err
		})
		if err != nil {
			return err
		}
	} else if s.writer == nil {
		return failure
	}

	if apierrors.IsTooManyRequests(failure) {
		// After a 429 a client would resume, though it may have only a part of the initial events.
		failure = errFellBehind
	}
	if failure != nil && ctx.Err() == nil {
		if !reply.IsRefusal(failure) {
			s.log.Info("A filtered watch failed", "auditID", s.auditID, "cause", failure.Error())
		}
		if err := s.emit(func() ([]byte, error) { return s.encoder.Failure(reply.StatusOf(failure)) }); s.writer == nil {
			return err
		}
	}
	if s.writer == nil {
		return failure
	}
	s.writer.close()
	return nil
}
