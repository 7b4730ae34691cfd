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

// history judges whether a client that holds a resource version holds it as its present view shows
// it. Only then may it resume a watch. There are two ways to know:
//
//   - this replica handed the version to this caller, with no change of view since;
//   - the version is later than the caller's last change of view, on every replica.
type history struct {
	decider *authz.Decider

	mu    sync.Mutex
	spans *lru.Cache
	// inStep holds the resources whose versions count along with those of namespaces.
	inStep map[schema.GroupResource]bool
}

type spanKey struct {
	caller   [sha256.Size]byte
	resource schema.GroupResource
	name     string
}

// outlook is a view at one revision. The same view at a later revision may have been another in
// between, which a client can have seen on another replica.
type outlook struct {
	view     string
	revision access.Revision
}

// span is a range of versions that were handed out under one outlook and no other.
type span struct {
	outlook
	first, last uint64
}

// listed returns the span after a read of the present, which is later than the change behind its outlook.
func (s span) listed(under outlook, version uint64) span {
	switch {
	case under.view != s.view:
		s.first = max(version, s.last+1)
	case under.revision != s.revision:
		s.first = max(s.first, version)
	}
	return span{under, s.first, max(s.last, version)}
}

// streamed returns the span after an event. That never starts a span: a watch may take up a view at
// a version long before the change, and other replicas have served the old view since then.
func (s span) streamed(under outlook, version uint64) span {
	if under != s.outlook {
		s.first = max(s.first, version+1)
	}
	s.last = max(s.last, version)
	return s
}

func (s span) vouches(under outlook, version uint64) bool {
	return under == s.outlook && s.first <= version && version <= s.last
}

func newHistory(decider *authz.Decider) *history {
	return &history{decider: decider, spans: lru.New(maxSpans), inStep: map[schema.GroupResource]bool{}}
}

func (r *read) spanKey() spanKey { return spanKey{r.who.Key, r.Resource.GroupResource(), r.Name} }

func (r *read) outlook() outlook { return outlook{r.fingerprint(), r.revision} }

func (h *history) spanOf(r *read) span {
	stored, _ := h.spans.Get(r.spanKey())
	known, _ := stored.(span)
	return known
}

// handOut notes that the caller is about to hold a version, as the read's present view shows it.
func (h *history) handOut(r *read, how func(span, outlook, uint64) span, version string) {
	if number := numberOf(version); number > 0 && !r.InNamespace() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.spans.Add(r.spanKey(), how(h.spanOf(r), r.outlook(), number))
	}
}

// canResume reports whether a filtered watch may go on from its version. listed is the caller's view for lists.
func (h *history) canResume(ctx context.Context, r *read, listed access.View) bool {
	version, known := numberOf(r.options.ResourceVersion), h.spanOf(r)
	return known.vouches(r.outlook(), version) || known.vouches(outlook{listed.Fingerprint(), r.revision}, version) ||
		(h.decider.Timeline.Precedes(r.revision, version) && h.countsInStep(ctx, r))
}

// predatesRights reports whether a read's version may be from before the caller could read the whole collection.
func (h *history) predatesRights(ctx context.Context, r *read) bool {
	version, known := numberOf(r.options.ResourceVersion), h.spanOf(r)
	return (known.last > 0 && version <= known.last) || (version < h.decider.PermittedSince(r.who.Principal, r.Read) && h.countsInStep(ctx, r))
}

// countsInStep finds out by reading the resource's version between two of the cluster's. Aggregated
// APIs, and events in some clusters, have a store and a counter of their own.
func (h *history) countsInStep(ctx context.Context, r *read) bool {
	h.mu.Lock()
	verdict, known := h.inStep[r.Resource.GroupResource()]
	h.mu.Unlock()
	if known {
		return verdict
	}
	var versions [3]uint64
	for i, resource := range []schema.GroupVersionResource{authz.Clock, r.Resource, authz.Clock} {
		var err error
		if versions[i], err = authz.CurrentVersion(ctx, h.decider.Metadata, resource); err != nil {
			return false
		}
	}
	verdict = versions[0] <= versions[1] && versions[1] <= versions[2]
	h.mu.Lock()
	defer h.mu.Unlock()
	h.inStep[r.Resource.GroupResource()] = verdict
	return verdict
}
