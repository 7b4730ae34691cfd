package freshness

import (
	"context"
	"errors"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
)

const (
	// listLimit is beyond the API server's own, so it ends only a list that hangs.
	listLimit = 90 * time.Second
	// An informer would pause for up to a minute, and stay stale that long after an outage.
	pauseStep = 250 * time.Millisecond
	maxPause  = time.Second
	// logEvery counts failures in a row.
	logEvery = 30
)

var (
	errHung  = errors.New("the watch did not end on time")
	errCut   = errors.New("the watch was cut short")
	errEnded = errors.New("the informer has been told of a failure")
)

// feed lists and watches for one informer.
type feed struct {
	source   toolscache.ListerWatcherWithContext
	informer *Informer
}

func (f *feed) list(ctx context.Context, options metav1.ListOptions) (list runtime.Object, err error) {
	for failures := 0; ; failures++ {
		began := time.Now()
		limited, cancel := context.WithTimeout(ctx, listLimit)
		list, err = f.source.ListWithContext(limited, options)
		cancel()
		if err == nil {
			f.loaded(began)
			return list, nil
		}
		if f.failed(err); needsNewVersion(err) || !f.pause(ctx, failures, err) {
			return nil, err
		}
	}
}

func (f *feed) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	ctx, stop := context.WithCancel(ctx)
	s := &stream{feed: f, options: options, events: make(chan watch.Event), stop: stop}
	if !ptr.Deref(options.SendInitialEvents, false) {
		go s.run(ctx, func() error { return nil })
		return s, nil
	}
	// The informer must hear of a server that cannot stream a list, and then asks for a plain one.
	for failures := 0; ; failures++ {
		first, err := s.open(ctx, options, f.informer.bound)
		if err == nil {
			go s.run(ctx, func() error { return s.load(ctx, first) })
			return s, nil
		}
		passing := utilnet.IsConnectionRefused(err) || apierrors.IsTooManyRequests(err)
		if f.failed(err); !passing || !f.pause(ctx, failures, err) {
			stop()
			return nil, err
		}
	}
}

// loaded confirms only a first list. After a later one, the short watch that follows gives the view time to take it in.
func (f *feed) loaded(asOf time.Time) {
	if !f.informer.HasSynced() {
		f.confirm(asOf)
	}
}

func (f *feed) confirm(asOf time.Time) {
	f.amend(func(known *assurance) { *known = assurance{asOf, asOf.Add(f.informer.bound)} })
}

func (f *feed) failed(err error) {
	switch {
	case errors.Is(err, errHung):
		// It has used up its share of the bound.
	case apierrors.IsNotFound(err) && len(f.informer.GetStore().ListKeys()) == 0:
		// The CRD is gone, and the informer has seen its objects go.
		f.confirm(time.Now())
	default:
		f.amend(func(known *assurance) {
			if time.Until(known.until) > brokenGrace {
				known.until = time.Now().Add(brokenGrace)
			}
		})
	}
}

func (f *feed) amend(change func(*assurance)) {
	if set := f.informer.set.Load(); set != nil {
		set.amend(f.informer, change)
	}
}

// term returns how long the next watch is to last, and how late it may end. Little time left makes it short.
func (f *feed) term() (length, lateness time.Duration) {
	if f.informer.set.Load() == nil {
		return unguardedBound / 3, f.informer.bound
	}
	f.amend(func(known *assurance) { length = time.Until(known.until) / 3 })
	return max(length.Round(time.Second), time.Second), max(f.informer.bound/3, brokenGrace)
}

// pause waits before another try, and reports whether there should be one.
func (f *feed) pause(ctx context.Context, failures int, err error) bool {
	if ctx.Err() == nil && failures%logEvery == 1 {
		logr.FromContextOrDiscard(ctx).Error(err, "Cannot follow the API server", "kind", f.informer.kind)
	}
	select {
	case <-ctx.Done():
		return false
	case <-time.After(wait.Jitter(min(time.Duration(failures)*pauseStep, maxPause), 0.5)):
		return true
	}
}

func needsNewVersion(err error) bool {
	return apierrors.IsResourceExpired(err) || apierrors.IsGone(err) || apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge)
}

// stream is one watch to the informer, and many in a row to the API server.
type stream struct {
	*feed
	// options has the version of the last event.
	options metav1.ListOptions
	events  chan watch.Event
	stop    context.CancelFunc
}

func (s *stream) ResultChan() <-chan watch.Event { return s.events }

func (s *stream) Stop() { s.stop() }

func (s *stream) run(ctx context.Context, load func() error) {
	defer close(s.events)
	if err := load(); err != nil {
		s.failed(err)
		return
	}
	s.options.SendInitialEvents, s.options.ResourceVersionMatch = nil, ""
	for failures := 0; ctx.Err() == nil; {
		err := s.resume(ctx)
		if err == nil {
			failures = 0
			continue
		}
		if s.failed(err); needsNewVersion(err) {
			err = s.pass(ctx, watch.Event{Type: watch.Error, Object: &apierrors.NewResourceExpired(err.Error()).ErrStatus})
		}
		if errors.Is(err, errEnded) || !s.pause(ctx, failures, err) {
			return
		}
		failures++
	}
}

// leg is one watch of the API server. It is given up when its alarm rings.
type leg struct {
	events <-chan watch.Event
	began  time.Time
	alarm  *time.Timer
	// outcome is for when the events have ended: nil if the API server ended them.
	outcome func() error
	close   func()
}

func (s *stream) open(ctx context.Context, options metav1.ListOptions, limit time.Duration) (*leg, error) {
	ctx, ended := noticeEnd(ctx)
	ctx, cancel := context.WithCancelCause(ctx)
	l := &leg{began: time.Now(), alarm: time.AfterFunc(limit, func() { cancel(errHung) })}
	upstream, err := s.source.WatchWithContext(ctx, options)
	if err != nil {
		l.alarm.Stop()
		cancel(err)
		return nil, context.Cause(ctx)
	}

	l.events = upstream.ResultChan()
	l.close = func() { l.alarm.Stop(); upstream.Stop(); cancel(nil) }
	l.outcome = func() error {
		if ctx.Err() == nil && !ended.Load() {
			return errCut
		}
		return context.Cause(ctx)
	}
	return l, nil
}

// load passes on a streamed list, which may take as long as it keeps moving.
func (s *stream) load(ctx context.Context, l *leg) error {
	defer l.close()
	for event := range l.events {
		l.alarm.Reset(s.informer.bound)
		object, err := meta.Accessor(event.Object)
		complete := err == nil && event.Type == watch.Bookmark && object.GetAnnotations()[metav1.InitialEventsAnnotationKey] == "true"
		if complete {
			s.loaded(l.began)
		}
		if err := s.pass(ctx, event); err != nil || complete {
			return err
		}
	}
	return errCut
}

// resume passes on one short watch, and confirms the informer if that runs its course.
func (s *stream) resume(ctx context.Context) error {
	length, lateness := s.term()
	s.options.TimeoutSeconds = new(int64(length / time.Second))
	l, err := s.open(ctx, s.options, length+lateness)
	if err != nil {
		return err
	}
	defer l.close()
	for event := range l.events {
		if event.Type == watch.Error && errors.Is(l.outcome(), errHung) {
			break
		}
		if err := s.pass(ctx, event); err != nil {
			return err
		}
	}
	if err := l.outcome(); err != nil {
		return err
	}
	if time.Since(l.began) < length*9/10 {
		// The API server is going away, or found this client too slow.
		return errCut
	}
	s.confirm(l.began.Add(min(length, time.Since(l.began))))
	return nil
}

func (s *stream) pass(ctx context.Context, event watch.Event) error {
	if object, err := meta.Accessor(event.Object); err == nil && event.Type != watch.Error {
		s.options.ResourceVersion = object.GetResourceVersion()
	}
	select {
	case s.events <- event:
	case <-ctx.Done():
		return ctx.Err()
	}
	if event.Type == watch.Error {
		return errEnded
	}
	return nil
}
