package filter

import (
	"context"
	"errors"
	"io"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/proxy/wire"
)

const (
	// This many namespaces are listed in parallel.
	parallelSegments = 16
	// A paged scan doubles its chunks between these, so that sparse views need few calls.
	minChunk, maxChunk = 500, 8000

	matchNothing = v1beta2.TenantLabel + ",!" + v1beta2.TenantLabel
)

// errStop is how a visitor ends a scan.
var errStop = errors.New("stop")

// cursor is a position in a snapshot. The zero value is the start of the current one.
type cursor struct {
	Version string `json:"v,omitempty"`
	// After is the key of the last item that was passed.
	After string `json:"a,omitempty"`
	// Page is the API server's token for the page that has the next item, if that is not the first
	// of Segment.
	Segment string `json:"s,omitempty"`
	Page    string `json:"p,omitempty"`
}

// scan walks the visible items of one snapshot, in the API server's order.
type scan struct {
	*read
	view  access.View
	query url.Values
	// at advances with the scan.
	at cursor
	// chunk is the size of upstream pages, or 0 to take each segment whole.
	chunk int64
	// envelope is the first page's. It is complete once run has returned.
	envelope wire.Envelope
	pages    int
}

func (r *read) newScan(view access.View, from cursor) *scan {
	selector := view.Selector()
	if view.Empty() {
		selector = matchNothing
	}
	return &scan{read: r, view: view, at: from, query: narrowed(r.query, labelsParameter, selector)}
}

// run calls visit for each item. If visit returns errStop, s.at is the cursor of that item and more is set.
func (s *scan) run(ctx context.Context, visit func(*wire.Item) error) (more bool, err error) {
	segments, err := s.plan(ctx)
	if err != nil {
		return false, err
	}
	return s.runSegments(ctx, segments, visit)
}

func (s *scan) runSegments(ctx context.Context, segments []string, visit func(*wire.Item) error) (more bool, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if s.at.Segment != segments[0] {
		s.at.Page = ""
	}
	firstPages := make([]pendingPage, len(segments))
	ahead, windows := 1, &hold{share: s.share}
	defer windows.release()
	parallel := windows.try((min(len(segments), parallelSegments) - 1) * windowBytes)
	for i, segment := range segments {
		// Once an answer has fixed the version, the next segments can be asked for at once.
		for ; parallel && (i > 0 || s.at.Version != "") && ahead < min(len(segments), i+parallelSegments); ahead++ {
			firstPages[ahead] = s.prefetch(ctx, segments[ahead])
		}
		s.at.Segment = segment
		if more, err := s.runSegment(ctx, firstPages[i], visit); more || err != nil {
			return more, err
		}
	}
	return false, nil
}

// pendingPage waits for a page that has been requested.
type pendingPage func() (io.ReadCloser, error)

// prefetch starts on the first page of a segment. An answer that is never read ends with the context.
func (s *scan) prefetch(ctx context.Context, segment string) pendingPage {
	format, query := s.format, s.pageQuery("")
	fetch := sync.OnceValues(func() (io.ReadCloser, error) { return s.fetchAs(ctx, format, s.Path(segment), query, true) })
	go fetch() //nolint:errcheck // The next call returns the same result.
	return fetch
}

func (s *scan) pageQuery(page string) url.Values {
	query := without(s.query)
	if s.chunk > 0 {
		query.Set(limitParameter, strconv.FormatInt(s.chunk, 10))
	}
	switch {
	case page != "":
		query.Set(continueParameter, page)
	case s.at.Version != "" && s.versioned():
		query.Set(versionParameter, s.at.Version)
		query.Set(matchParameter, string(metav1.ResourceVersionMatchExact))
	}
	return query
}

// versioned reports whether the resource has a history. Metrics, which cannot be watched, have none.
func (r *read) versioned() bool { return slices.Contains(r.resource.Verbs, access.Watch) }

func (s *scan) runSegment(ctx context.Context, prefetched pendingPage, visit func(*wire.Item) error) (more bool, err error) {
	for {
		var body io.ReadCloser
		if prefetched != nil {
			body, err = prefetched()
		} else {
			body, err = s.fetch(ctx, s.Path(s.at.Segment), s.pageQuery(s.at.Page), true)
		}
		if err != nil {
			return false, err
		}
		next, more, err := s.runPage(ctx, body, visit)
		if more || err != nil {
			return more, err
		}
		s.at.Page, prefetched = next, nil
		if next == "" {
			return false, nil
		}
		if s.chunk < maxChunk {
			s.chunk *= 2
		}
	}
}

// runPage reads a page to its end even when the visitor has had enough, since the version may come last.
func (s *scan) runPage(ctx context.Context, body io.ReadCloser, visit func(*wire.Item) error) (next string, more bool, err error) {
	envelope := &s.envelope
	s.pages++
	if s.pages > 1 {
		envelope = &wire.Envelope{}
	}
	err = s.scanList(ctx, body, envelope, func(item *wire.Item) error {
		if more || !s.view.Shows(&item.Meta) || (s.at.After != "" && item.Key() <= s.at.After) {
			return nil
		}
		err := visit(item)
		more = errors.Is(err, errStop)
		if more {
			return nil
		}
		return err
	})
	s.at.Version = s.envelope.ResourceVersion
	return envelope.Continue, more, err
}

// awaitVersion has the API server check a "not older than" version. The caller then reads the current state, because an older one
// could predate its view.
func (r *read) awaitVersion(ctx context.Context) error {
	if !r.hasVersion() {
		return nil
	}
	probe := r.newScan(access.View{}, cursor{})
	probe.query.Set(versionParameter, r.options.ResourceVersion)
	_, err := probe.run(ctx, nil)
	return err
}

// requestCost is how many objects the API server sends, and the proxy reads, in the time of one more request. A selector does not
// change that: the proxy cannot know how much it drops.
const requestCost = 40

var wholeCluster = []string{metav1.NamespaceAll}

// plan returns the segments: the view's namespaces one by one, or the whole cluster if that is cheaper.
func (s *scan) plan(ctx context.Context) ([]string, error) {
	if !s.resource.Namespaced || (s.at.Segment == "" && s.at.Page != "") {
		return wholeCluster, nil
	}
	passed, _, _ := strings.Cut(s.at.After, "/")
	namespaces := slices.DeleteFunc(s.view.Namespaces(), func(namespace string) bool {
		return (passed != "" && namespace+"/" < passed+"/") || (s.at.Segment != "" && namespace+"/" < s.at.Segment+"/")
	})
	switch {
	case len(namespaces) == 0:
		// Even an empty list needs the kind, the columns and a version. This namespace is small.
		return []string{metav1.NamespacePublic}, nil
	case len(namespaces) <= parallelSegments, s.at.Segment != "":
		return namespaces, nil
	}
	if s.count(ctx) < int64(len(namespaces))*requestCost {
		return wholeCluster, ctx.Err()
	}
	return namespaces, nil
}

// count returns how many objects the cluster has, or 0 if the server does not say. An error recurs in the scan, which decides what
// the caller may be told.
func (s *scan) count(ctx context.Context) int64 {
	if !s.versioned() {
		return 0
	}
	// Any version will do, but the API server ignores the limit with "0".
	anyVersion := metav1.ListOptions{Limit: 1, ResourceVersion: "1", ResourceVersionMatch: metav1.ResourceVersionMatchNotOlderThan}
	first, err := s.decider.Metadata.Resource(s.Resource).List(ctx, anyVersion)
	if err != nil {
		return 0
	}
	return ptr.Deref(first.RemainingItemCount, 0)
}
