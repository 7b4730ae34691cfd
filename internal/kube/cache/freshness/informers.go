// Package freshness knows whether an informer still follows the API server.
//
// A quiet watch looks like a hung one, and bookmarks are not promised. So each watch is asked to last a few seconds: when
// the API server ends it cleanly and on time, every earlier event has arrived. The next watch resumes from there,
// which the informer does not notice. That takes no write and no list, and costs the same however many objects there are.
package freshness

import (
	"fmt"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
)

const (
	// DefaultBound is how long an informer is relied on after it was last confirmed.
	DefaultBound = 30 * time.Second
	// minBound leaves room for a second try, since a watch lasts at least a second.
	minBound = 3 * time.Second
	// brokenGrace replaces the bound once a watch is known to be broken. It is long enough to resume the watch.
	brokenGrace = 2 * time.Second
	// maxBound also applies to informers outside any Set, where it only sets how often watches are renewed.
	maxBound = 15 * time.Minute
)

// AddFlag binds the bound to its flag.
func AddFlag(flags *pflag.FlagSet, bound *time.Duration) {
	flags.DurationVar(bound, "max-staleness", *bound, "refuse to decide once a watch of the API server has gone unconfirmed for this long")
}

// CheckBound validates that flag.
func CheckBound(bound time.Duration) error {
	if bound < minBound || bound > maxBound {
		return fmt.Errorf("--max-staleness is %s; it must be from %s to %s", bound, minBound, maxBound)
	}
	return nil
}

// Informers makes the informers of one cache, whose client must use Transport.
type Informers struct {
	Bound time.Duration

	mu  sync.Mutex
	all []*Informer
}

// Informer is an informer whose watches are confirmed.
type Informer struct {
	toolscache.SharedIndexInformer

	kind    string
	bound   time.Duration
	created time.Time
	set     atomic.Pointer[Set]
}

// New has the signature of toolscache.NewSharedIndexInformer.
func (f *Informers) New(
	source toolscache.ListerWatcher, kind runtime.Object, resync time.Duration, indexers toolscache.Indexers,
) toolscache.SharedIndexInformer {
	informer := &Informer{kind: kind.GetObjectKind().GroupVersionKind().Kind, bound: f.Bound, created: time.Now()}
	if informer.kind == "" {
		informer.kind = reflect.TypeOf(kind).Elem().Name()
	}
	lw := &listWatcher{source: toolscache.ToListerWatcherWithContext(source), informer: informer}
	confirmed := &toolscache.ListWatch{ListWithContextFunc: lw.list, WatchFuncWithContext: lw.watch}
	informer.SharedIndexInformer = toolscache.NewSharedIndexInformer(confirmed, kind, resync, indexers)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.all = append(f.all, informer)
	return informer
}

// Unloaded returns the kinds whose first sync has taken longer than the limit.
func (f *Informers) Unloaded(limit time.Duration) (kinds []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, informer := range f.all {
		if !informer.HasSynced() && time.Since(informer.created) > limit {
			kinds = append(kinds, informer.kind)
		}
	}
	return kinds
}

// SetsLoaded reports whether every informer that is in a Set has had its first sync.
func (f *Informers) SetsLoaded() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, informer := range f.all {
		if informer.set.Load() != nil && !informer.HasSynced() {
			return false
		}
	}
	return true
}
