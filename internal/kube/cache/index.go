// Package cache feeds a pure model from informers, and guards it for concurrent use.
package cache

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/kube/cache/freshness"
)

// Index holds a model of type M that informers keep current.
type Index[M any] struct {
	mu      sync.RWMutex
	model   M
	seen    Versions
	changed chan struct{}

	feeds   []toolscache.InformerSynced
	loaded  atomic.Bool
	watches freshness.Set
	panics  atomic.Int64
}

// New returns an index over the model. Call Follow for each kind before the informers start.
func New[M any](model M) *Index[M] {
	return &Index[M]{model: model, seen: Versions{}, changed: make(chan struct{})}
}

// Follow feeds the model with every object of one kind.
func Follow[M any, T client.Object](ctx context.Context, x *Index[M], informers cache.Informers, kind T, set, remove func(M, T)) error {
	informer, err := informers.GetInformer(ctx, kind, cache.BlockUntilSynced(false))
	if err != nil {
		return fmt.Errorf("watching %s (are the CRDs installed?): %w", kindOf(kind), err)
	}
	feed := func(update func(M, T), event any) {
		if tombstone, missed := event.(toolscache.DeletedFinalStateUnknown); missed {
			event = tombstone.Obj
		}
		if object, typed := event.(T); typed {
			x.update(ctx, object, func() { update(x.model, object) })
		}
	}
	registration, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { feed(set, object) },
		UpdateFunc: func(_, object any) { feed(set, object) },
		DeleteFunc: func(object any) { feed(remove, object) },
	})
	if err != nil {
		return fmt.Errorf("watching %s: %w", kindOf(kind), err)
	}
	x.feeds = append(x.feeds, registration.HasSynced)
	if confirmed, is := informer.(*freshness.Informer); is {
		x.watches.Add(confirmed)
	}
	return nil
}

func (x *Index[M]) update(ctx context.Context, object client.Object, apply func()) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.contain(ctx, object, apply)
	if !x.seen.Cover(object) {
		x.seen[kindOf(object)] = object.GetResourceVersion()
	}
	close(x.changed)
	x.changed = make(chan struct{})
}

// contain keeps one object from ending every replica, and again at each start.
func (x *Index[M]) contain(ctx context.Context, object client.Object, apply func()) {
	defer func() {
		if cause := recover(); cause != nil {
			x.panics.Add(1)
			logr.FromContextOrDiscard(ctx).Error(fmt.Errorf("panic: %v", cause), "The model could not take an object",
				"kind", kindOf(object), "name", client.ObjectKeyFromObject(object), "stack", string(debug.Stack()))
		}
	}()
	apply()
}

// Read calls read with a model that does not change meanwhile. read must not block.
func (x *Index[M]) Read(read func(M)) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	read(x.model)
}

// Ask is Read for a question with one answer.
func Ask[M, Answer any](x *Index[M], question func(M) Answer) Answer {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return question(x.model)
}

// Seen returns how far the model has come, and a channel that closes at its next update.
func (x *Index[M]) Seen() (Versions, <-chan struct{}) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return maps.Clone(x.seen), x.changed
}

// Synced reports whether the model may be decided on: it has every object that existed at start, and has not gone stale since.
func (x *Index[M]) Synced() bool { return !x.watches.Stale() && (x.loaded.Load() || x.load()) }

func (x *Index[M]) load() bool {
	for _, synced := range x.feeds {
		if !synced() {
			return false
		}
	}
	x.loaded.Store(true)
	return true
}

// CheckSynced is Synced with a reason.
func (x *Index[M]) CheckSynced() error {
	switch {
	case x.Synced():
		return nil
	case !x.loaded.Load():
		return errors.New("the declarations have not been loaded yet")
	}
	return fmt.Errorf("this replica's view is stale: it cannot follow %s", strings.Join(slices.Sorted(slices.Values(x.watches.Lapsed())), ", "))
}

// WaitForSync blocks until Synced.
func (x *Index[M]) WaitForSync(ctx context.Context) error {
	if x.Synced() || toolscache.WaitForCacheSync(ctx.Done(), x.Synced) {
		return nil
	}
	return x.CheckSynced()
}

// SyncChanged returns a channel that closes when the model next goes stale or recovers.
func (x *Index[M]) SyncChanged() <-chan struct{} { return x.watches.Changed() }

// Await blocks until the condition holds.
func (x *Index[M]) Await(ctx context.Context, holds func(M) bool) error {
	for {
		x.mu.RLock()
		done, changed := holds(x.model), x.changed
		x.mu.RUnlock()
		if done {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// CatchUp settles a cache miss: it reads the named object live and, if that exists, waits until
// the model has it. Only informers ever write to the model, so it never goes back in time.
func (x *Index[M]) CatchUp(ctx context.Context, live client.Reader, name string, object client.Object) error {
	if err := live.Get(ctx, client.ObjectKey{Name: name}, object); meta.IsNoMatchError(err) {
		// Its CRD is gone.
		return nil
	} else if err != nil {
		return client.IgnoreNotFound(err)
	}
	if err := x.Await(ctx, func(M) bool { return x.seen.Cover(object) }); err != nil {
		return fmt.Errorf("waiting for %s %q to reach this replica: %w", kindOf(object), name, err)
	}
	return nil
}

// Versions holds the highest resource version seen, by kind.
type Versions map[string]string

// Cover reports whether that version of the object, or anything later of its kind, was seen.
func (v Versions) Cover(object client.Object) bool {
	order, err := resourceversion.CompareResourceVersion(v[kindOf(object)], object.GetResourceVersion())
	return err == nil && order >= 0
}

// Of returns the versions of the given kinds alone.
func (v Versions) Of(kinds ...client.Object) Versions {
	some := Versions{}
	for _, kind := range kinds {
		some[kindOf(kind)] = v[kindOf(kind)]
	}
	return some
}

func kindOf(object client.Object) string { return reflect.TypeOf(object).Elem().Name() }
