package filter

import (
	"context"
	"crypto/sha256"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/lru"

	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/proxy/authz"
)

const maxSpans = 50_000

// history decides whether a client's state at a resource version matches its current view. Only then may it resume
// a watch. That is so if either:
//
//   - this replica sent the version to this caller, and the view has not changed since; or
//   - the version is later than the caller's last change of view, on every replica.
type history struct {
	decider *authz.Decider

	mu    sync.Mutex
	spans *lru.Cache
	// sameCounter records which resources take their versions from the same counter as namespaces.
	sameCounter map[schema.GroupResource]bool
}

type spanKey struct {
	caller   [sha256.Size]byte
	resource schema.GroupResource
	name     string
}

// viewVersion is a view at one revision. The revision matters because a view can change and change back, and the client may have
// seen the state in between on another replica.
type viewVersion struct {
	view     string
	revision access.Revision
}

// span is a range of resource versions that were all sent under the same view version.
type span struct {
	viewVersion
	first, last uint64
}

// listed returns the span after a list of the current state, which is always later than the last view change.
func (s span) listed(under viewVersion, version uint64) span {
	switch {
	case under.view != s.view:
		s.first = max(version, s.last+1)
	case under.revision != s.revision:
		s.first = max(s.first, version)
	}
	return span{under, s.first, max(s.last, version)}
}

// streamed returns the span after an event. An event never starts a span: a watch may switch views at a version long before the
// change, and other replicas have served the old view since that version.
func (s span) streamed(under viewVersion, version uint64) span {
	if under != s.viewVersion {
		s.first = max(s.first, version+1)
	}
	s.last = max(s.last, version)
	return s
}

func (s span) covers(under viewVersion, version uint64) bool {
	return under == s.viewVersion && s.first <= version && version <= s.last
}

func newHistory(decider *authz.Decider) *history {
	return &history{decider: decider, spans: lru.New(maxSpans), sameCounter: map[schema.GroupResource]bool{}}
}

func (r *read) spanKey() spanKey { return spanKey{r.who.Key, r.Resource.GroupResource(), r.Name} }

func (r *read) viewVersion() viewVersion { return viewVersion{r.fingerprint(), r.revision} }

func (h *history) spanOf(r *read) span {
	stored, _ := h.spans.Get(r.spanKey())
	known, _ := stored.(span)
	return known
}

// recordSent records that the caller is being sent a version under the read's current view.
func (h *history) recordSent(r *read, how func(span, viewVersion, uint64) span, version string) {
	if number := parseVersion(version); number > 0 && !r.InNamespace() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.spans.Add(r.spanKey(), how(h.spanOf(r), r.viewVersion(), number))
	}
}

// canResume reports whether a filtered watch may go on from its version. listed is the caller's view for lists.
func (h *history) canResume(ctx context.Context, r *read, listed access.View) bool {
	version, known := parseVersion(r.options.ResourceVersion), h.spanOf(r)
	return known.covers(r.viewVersion(), version) || known.covers(viewVersion{listed.Fingerprint(), r.revision}, version) ||
		(h.decider.Timeline.Precedes(r.revision, version) && h.sharesCounter(ctx, r))
}

// predatesRights reports whether a read's version may be from before the caller could read the whole collection.
func (h *history) predatesRights(ctx context.Context, r *read) bool {
	version, known := parseVersion(r.options.ResourceVersion), h.spanOf(r)
	return (known.last > 0 && version <= known.last) ||
		(version < h.decider.PermittedSince(r.who.Principal, r.Read) && h.sharesCounter(ctx, r))
}

// sharesCounter reports whether the resource's version falls between two reads of the namespaces' version. Aggregated APIs, and
// events in some clusters, have their own store and counter.
func (h *history) sharesCounter(ctx context.Context, r *read) bool {
	h.mu.Lock()
	same, known := h.sameCounter[r.Resource.GroupResource()]
	h.mu.Unlock()
	if known {
		return same
	}
	var versions [3]uint64
	for i, resource := range []schema.GroupVersionResource{authz.Clock, r.Resource, authz.Clock} {
		var err error
		if versions[i], err = authz.CurrentVersion(ctx, h.decider.Metadata, resource); err != nil {
			return false
		}
	}
	same = versions[0] <= versions[1] && versions[1] <= versions[2]
	h.mu.Lock()
	defer h.mu.Unlock()
	h.sameCounter[r.Resource.GroupResource()] = same
	return same
}
