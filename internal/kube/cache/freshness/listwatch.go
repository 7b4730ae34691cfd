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
	// listTimeout is longer than the API server's, so it only ends a list that hangs.
	listTimeout = 90 * time.Second
	// Retries happen here, because an informer backs off for up to a minute and would stay stale that long after an outage.
	pauseStep = 250 * time.Millisecond
	maxPause  = time.Second
	// One in logEvery consecutive failures is logged.
	logEvery = 30
)

var (
	errHung  = errors.New("the watch did not end on time")
	errCut   = errors.New("the watch was cut short")
	errEnded = errors.New("the informer has been told of a failure")
)

// listWatcher lists and watches for one informer, and records how fresh it is.
type listWatcher struct {
	source   toolscache.ListerWatcherWithContext
	informer *Informer
}

func (f *listWatcher) list(ctx context.Context, options metav1.ListOptions) (list runtime.Object, err error) {
	for failures := 0; ; failures++ {
		began := time.Now()
		limited, cancel := context.WithTimeout(ctx, listTimeout)
		list, err = f.source.ListWithContext(limited, options)
		cancel()
		if err == nil {
			f.loaded(began)
			return list, nil
		}
		f.failed(err)
		if needsNewVersion(err) || !f.pause(ctx, failures, err) {
			return nil, err
		}
	}
}

func (f *listWatcher) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	ctx, stop := context.WithCancel(ctx)
	s := &stream{listWatcher: f, options: options, events: make(chan watch.Event), stop: stop}
	if !ptr.Deref(options.SendInitialEvents, false) {
		go s.run(ctx, func() error { return nil })
		return s, nil
	}
	// Return the error of a server that cannot stream lists, so that the informer falls back to a plain list.
	for failures := 0; ; failures++ {
		first, err := s.open(ctx, options, f.informer.bound)
		if err == nil {
			go s.run(ctx, func() error { return s.load(ctx, first) })
			return s, nil
		}
		transient := utilnet.IsConnectionRefused(err) || apierrors.IsTooManyRequests(err)
		f.failed(err)
		if !transient || !f.pause(ctx, failures, err) {
			stop()
			return nil, err
		}
	}
}

// loaded confirms only the first list. A relist is confirmed by the next watch, which gives handlers time to process it.
func (f *listWatcher) loaded(asOf time.Time) {
	if !f.informer.HasSynced() {
		f.confirm(asOf)
	}
}

func (f *listWatcher) confirm(asOf time.Time) {
	f.update(func(known *confirmation) { *known = confirmation{asOf, asOf.Add(f.informer.bound)} })
}

func (f *listWatcher) failed(err error) {
	switch {
	case errors.Is(err, errHung):
		// Waiting for it has already used up part of the bound, so the deadline stays.
	case apierrors.IsNotFound(err) && len(f.informer.GetStore().ListKeys()) == 0:
		// The CRD is gone, and the informer has seen its objects go.
		f.confirm(time.Now())
	default:
		f.update(func(known *confirmation) {
			if time.Until(known.until) > brokenGrace {
				known.until = time.Now().Add(brokenGrace)
			}
		})
	}
}

func (f *listWatcher) update(change func(*confirmation)) {
	if set := f.informer.set.Load(); set != nil {
		set.update(f.informer, change)
	}
}

// nextTimeout returns the next watch's timeout, and how late it may end. The nearer the deadline, the shorter the watch.
func (f *listWatcher) nextTimeout() (length, grace time.Duration) {
	if f.informer.set.Load() == nil {
		return maxBound / 3, f.informer.bound
	}
	f.update(func(known *confirmation) { length = time.Until(known.until) / 3 })
	return max(length.Round(time.Second), time.Second), max(f.informer.bound/3, brokenGrace)
}

// pause waits before another try, and reports whether there should be one.
func (f *listWatcher) pause(ctx context.Context, failures int, err error) bool {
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

// stream presents a series of short watches on the API server to the informer as one watch.
type stream struct {
	*listWatcher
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
		s.failed(err)
		if needsNewVersion(err) {
			err = s.send(ctx, watch.Event{Type: watch.Error, Object: &apierrors.NewResourceExpired(err.Error()).ErrStatus})
		}
		if errors.Is(err, errEnded) || !s.pause(ctx, failures, err) {
			return
		}
		failures++
	}
}

// shortWatch is one watch on the API server. It is cancelled when its timer fires.
type shortWatch struct {
	events <-chan watch.Event
	began  time.Time
	timer  *time.Timer
	// outcome, called after events has closed, returns nil if the API server ended the watch cleanly.
	outcome func() error
	close   func()
}

func (s *stream) open(ctx context.Context, options metav1.ListOptions, limit time.Duration) (*shortWatch, error) {
	ctx, ended := trackEOF(ctx)
	ctx, cancel := context.WithCancelCause(ctx)
	l := &shortWatch{began: time.Now(), timer: time.AfterFunc(limit, func() { cancel(errHung) })}
	upstream, err := s.source.WatchWithContext(ctx, options)
	if err != nil {
		l.timer.Stop()
		cancel(err)
		return nil, context.Cause(ctx)
	}

	l.events = upstream.ResultChan()
	l.close = func() { l.timer.Stop(); upstream.Stop(); cancel(nil) }
	l.outcome = func() error {
		if ctx.Err() == nil && !ended.Load() {
			return errCut
		}
		return context.Cause(ctx)
	}
	return l, nil
}

// load forwards a streamed list. It times out only if no events arrive.
func (s *stream) load(ctx context.Context, l *shortWatch) error {
	defer l.close()
	for event := range l.events {
		l.timer.Reset(s.informer.bound)
		object, err := meta.Accessor(event.Object)
		complete := err == nil && event.Type == watch.Bookmark && object.GetAnnotations()[metav1.InitialEventsAnnotationKey] == "true"
		if complete {
			s.loaded(l.began)
		}
		if err := s.send(ctx, event); err != nil || complete {
			return err
		}
	}
	return errCut
}

// resume forwards one short watch, and confirms the informer if the watch lasts its full timeout.
func (s *stream) resume(ctx context.Context) error {
	length, grace := s.nextTimeout()
	s.options.TimeoutSeconds = new(int64(length / time.Second))
	l, err := s.open(ctx, s.options, length+grace)
	if err != nil {
		return err
	}
	defer l.close()
	for event := range l.events {
		if event.Type == watch.Error && errors.Is(l.outcome(), errHung) {
			break
		}
		if err := s.send(ctx, event); err != nil {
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

func (s *stream) send(ctx context.Context, event watch.Event) error {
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
