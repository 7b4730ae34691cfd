// Package cache feeds the model from informers, and guards it for concurrent use.
package cache

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/kube/cache/freshness"
)

// Model guards a model that informers keep current. It is a model.Reader.
type Model struct {
	mu      sync.RWMutex
	model   *model.Model
	seen    Versions
	changed chan struct{}
	feeds   []toolscache.InformerSynced
	loaded  atomic.Bool
	watches freshness.Set
	panics  atomic.Int64

	// due is when the model must next be told the time, or nil. alarm tells it then, even if nobody asks anything.
	due   atomic.Pointer[time.Time]
	alarm *time.Timer
}

// Follow feeds a model with the kinds that a program follows. Call it before the informers start.
func Follow(ctx context.Context, informers cache.Informers, program model.Program, m *model.Model) (*Model, error) {
	x := newModel(m)
	for _, kind := range model.Kinds {
		if kind.FollowedBy&program == 0 {
			continue
		}
		if err := x.follow(ctx, informers, kind); err != nil {
			return nil, fmt.Errorf("watching %s (are the CRDs installed?): %w", kind.Kind, err)
		}
	}
	return x, nil
}

func newModel(m *model.Model) *Model {
	x := &Model{model: m, seen: Versions{}, changed: make(chan struct{})}
	x.alarm = time.AfterFunc(math.MaxInt64, x.tick)
	return x
}

func (x *Model) follow(ctx context.Context, informers cache.Informers, kind *model.Kind) error {
	informer, err := informers.GetInformer(ctx, kind.New(), cache.BlockUntilSynced(false))
	if err != nil {
		return err
	}
	feed := func(update func(*model.Model, model.Object), event any) {
		if tombstone, missed := event.(toolscache.DeletedFinalStateUnknown); missed {
			event = tombstone.Obj
		}
		if object, typed := event.(client.Object); typed {
			x.update(ctx, object, func() { update(x.model, object) })
		}
	}
	registration, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { feed(kind.Set, object) },
		UpdateFunc: func(_, object any) { feed(kind.Set, object) },
		DeleteFunc: func(object any) { feed(kind.Remove, object) },
	})
	if err != nil {
		return err
	}
	x.feeds = append(x.feeds, registration.HasSynced)
	if confirmed, is := informer.(*freshness.Informer); is {
		x.watches.Add(confirmed)
	}
	return nil
}

func (x *Model) update(ctx context.Context, object client.Object, apply func()) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.model.SetTime(time.Now().Round(0))
	x.contain(ctx, object, apply)
	if !x.seen.Cover(object) {
		x.seen[kindOf(object)] = object.GetResourceVersion()
	}
	x.announce()
	x.setAlarm()
}

func (x *Model) tick() {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.model.SetTime(time.Now().Round(0)) {
		x.announce()
	}
	x.setAlarm()
}

func (x *Model) announce() {
	close(x.changed)
	x.changed = make(chan struct{})
}

// alarmRecheck bounds how late an open session learns that the wall clock has jumped.
const alarmRecheck = time.Second

func (x *Model) setAlarm() {
	if next := x.model.NextChange(); next.IsZero() {
		x.due.Store(nil)
	} else {
		x.due.Store(&next)
		x.alarm.Reset(min(time.Until(next), alarmRecheck))
	}
}

// contain keeps one object from ending every replica, and again at each start.
func (x *Model) contain(ctx context.Context, object client.Object, apply func()) {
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
func (x *Model) Read(read func(*model.Model)) {
	if due := x.due.Load(); due != nil && !time.Now().Before(*due) {
		x.tick()
	}
	x.mu.RLock()
	defer x.mu.RUnlock()
	read(x.model)
}

// Seen returns how far the model has come, and a channel that closes at its next update.
func (x *Model) Seen() (Versions, <-chan struct{}) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return maps.Clone(x.seen), x.changed
}

// Synced reports whether the model may be decided on: it has every object that existed at start, and has not gone stale since.
func (x *Model) Synced() bool { return !x.watches.Stale() && (x.loaded.Load() || x.load()) }

func (x *Model) load() bool {
	for _, synced := range x.feeds {
		if !synced() {
			return false
		}
	}
	x.loaded.Store(true)
	return true
}

// CheckSynced is Synced with a reason.
func (x *Model) CheckSynced() error {
	switch {
	case x.Synced():
		return nil
	case !x.loaded.Load():
		return errors.New("the declarations have not been loaded yet")
	}
	return fmt.Errorf("this replica's view is stale: it cannot follow %s",
		strings.Join(slices.Sorted(slices.Values(x.watches.StaleKinds())), ", "))
}

// WaitForSync blocks until Synced.
func (x *Model) WaitForSync(ctx context.Context) error {
	if x.Synced() || toolscache.WaitForCacheSync(ctx.Done(), x.Synced) {
		return nil
	}
	return x.CheckSynced()
}

// SyncChanged returns a channel that closes when the model next goes stale or recovers.
func (x *Model) SyncChanged() <-chan struct{} { return x.watches.Changed() }

// Await blocks until the condition holds.
func (x *Model) Await(ctx context.Context, holds func(*model.Model) bool) error {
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
func (x *Model) CatchUp(ctx context.Context, live client.Reader, name string, object client.Object) error {
	if err := live.Get(ctx, client.ObjectKey{Name: name}, object); meta.IsNoMatchError(err) {
		// Its CRD is gone.
		return nil
	} else if err != nil {
		return client.IgnoreNotFound(err)
	}
	if err := x.Await(ctx, func(*model.Model) bool { return x.seen.Cover(object) }); err != nil {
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

// Awaited returns the versions of the kinds that Ready waits for.
func (v Versions) Awaited() Versions {
	awaited := Versions{}
	for _, kind := range model.Kinds {
		if kind.Awaited {
			awaited[kind.Kind] = v[kind.Kind]
		}
	}
	return awaited
}

func kindOf(object client.Object) string { return reflect.TypeOf(object).Elem().Name() }

// Series returns the metrics of the model, to be registered.
func (x *Model) Series() []prometheus.Collector {
	return []prometheus.Collector{
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "tenure_view_stale", Help: "1 while the replica refuses to decide on its view.",
		}, func() float64 {
			if x.Synced() {
				return 0
			}
			return 1
		}),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "tenure_view_age_seconds", Help: "Time since the least recently confirmed watch was confirmed.",
		},
			func() float64 { return x.watches.Age().Seconds() }),
		prometheus.NewCounterFunc(prometheus.CounterOpts{Name: "tenure_model_panics_total", Help: "Changes that the model could not take."},
			func() float64 { return float64(x.panics.Load()) }),
	}
}
