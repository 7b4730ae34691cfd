package filter

import (
	"context"
	"crypto/sha256"
	"fmt"
	"sync"
	"time"

	"k8s.io/utils/lru"

	"github.com/tenure-project/tenure/internal/proxy/wire"
)

const (
	maxShelfBytes, maxBundleBytes = 32 << 20, 2 << 20
	shelfLife                     = time.Minute
	// bundleOverhead stands for the key and the bookkeeping, so that empty bundles count too.
	bundleOverhead = 512
)

// shelf keeps items that were read lately. A key names what cannot change, such as objects at
// their versions. It knows no callers: only a view decides who gets an item.
type shelf struct {
	mu      sync.Mutex
	bundles *lru.Cache
	bytes   int
	// loading has a channel for each bundle that is being filled, which closes when that ends.
	loading map[shelfKey]chan struct{}
}

type shelfKey [sha256.Size]byte

// bundle is a run of items in the API server's order.
type bundle struct {
	items  []*wire.Item
	bytes  int
	expiry *time.Timer
}

func newShelf() *shelf {
	s := &shelf{loading: map[shelfKey]chan struct{}{}}
	s.bundles = lru.NewWithEvictionFunc(0, func(_ lru.Key, value any) {
		if evicted, is := value.(*bundle); is {
			s.bytes -= evicted.bytes + bundleOverhead
			evicted.expiry.Stop()
		}
	})
	return s
}

// shelvable is false for Tables, whose cells have ages, and for Secrets, which should not linger in memory.
func (r *read) shelvable() bool { return !r.format.Table() && r.Resource.Resource != "secrets" }

// shelfKey adds all that shapes the items of a read to what identifies them.
func (r *read) shelfKey(identity string) shelfKey {
	return sha256.Sum256(fmt.Appendf(nil, "%q %q %q %s", r.Path(""), r.format.Accept(true), without(r.query, timeoutParameters...).Encode(), identity))
}

// add reports whether the bundle is still small enough to be kept.
func (b *bundle) add(item *wire.Item) bool {
	if b.bytes += item.Size(); b.bytes > maxBundleBytes {
		b.items = nil
		return false
	}
	b.items = append(b.items, item.Clone())
	return true
}

func (s *shelf) get(key shelfKey) (items []*wire.Item, shelved bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	value, _ := s.bundles.Get(key)
	if found, is := value.(*bundle); is {
		return found.items, true
	}
	return nil, false
}

func (s *shelf) put(key shelfKey, b *bundle) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bundles.Remove(key); b.bytes > maxBundleBytes {
		return
	}
	b.expiry = time.AfterFunc(shelfLife, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.bundles.Remove(key)
	})
	s.bundles.Add(key, b)
	for s.bytes += b.bytes + bundleOverhead; s.bytes > maxShelfBytes; {
		s.bundles.RemoveOldest()
	}
}

// load is get, after one of those who ask at the same time has filled the bundle if it was missing.
func (s *shelf) load(ctx context.Context, key shelfKey, fill func(*bundle) (whole bool)) (items []*wire.Item, shelved bool) {
	s.mu.Lock()
	done, underWay := s.loading[key]
	if !underWay {
		done = make(chan struct{})
		s.loading[key] = done
	}
	s.mu.Unlock()
	if underWay {
		select {
		case <-done:
		case <-ctx.Done():
		}
		return s.get(key)
	}

	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.loading, key)
		close(done)
	}()
	filled := &bundle{}
	if _, shelved := s.get(key); !shelved && fill(filled) {
		s.put(key, filled)
	}
	return s.get(key)
}

func visitAll(items []*wire.Item, visit func(*wire.Item) error) error {
	for _, item := range items {
		if err := visit(item); err != nil {
			return err
		}
	}
	return nil
}
