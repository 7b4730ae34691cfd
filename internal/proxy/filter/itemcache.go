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
	maxCacheBytes, maxEntryBytes = 32 << 20, 2 << 20
	cacheTTL                     = time.Minute
	// entryOverhead accounts for the key and bookkeeping, so that empty entries count too.
	entryOverhead = 512
)

// itemCache holds recently read items. Keys name immutable content, such as objects at their versions. It is shared by all
// callers, so only a view may decide who gets an item.
type itemCache struct {
	mu      sync.Mutex
	entries *lru.Cache
	bytes   int
	// loading has a channel for each entry that is being filled, closed when the fill ends.
	loading map[cacheKey]chan struct{}
}

type cacheKey [sha256.Size]byte

// cacheEntry is a list of items in the API server's order.
type cacheEntry struct {
	items  []*wire.Item
	bytes  int
	expiry *time.Timer
}

func newItemCache() *itemCache {
	s := &itemCache{loading: map[cacheKey]chan struct{}{}}
	s.entries = lru.NewWithEvictionFunc(0, func(_ lru.Key, value any) {
		if evicted, is := value.(*cacheEntry); is {
			s.bytes -= evicted.bytes + entryOverhead
			evicted.expiry.Stop()
		}
	})
	return s
}

// cacheable is false for Tables, whose cells have ages, and for Secrets, which should not linger in memory.
func (r *read) cacheable() bool { return !r.format.Table() && r.Resource.Resource != "secrets" }

// cacheKey hashes the items' identity with everything in the request that affects their content.
func (r *read) cacheKey(identity string) cacheKey {
	query := without(r.query, timeoutParameters...).Encode()
	return sha256.Sum256(fmt.Appendf(nil, "%q %q %q %s", r.Path(""), r.format.Accept(true), query, identity))
}

// add reports whether the entry is still small enough to cache.
func (b *cacheEntry) add(item *wire.Item) bool {
	b.bytes += item.Size()
	if b.bytes > maxEntryBytes {
		b.items = nil
		return false
	}
	b.items = append(b.items, item.Clone())
	return true
}

func (s *itemCache) get(key cacheKey) (items []*wire.Item, cached bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	value, _ := s.entries.Get(key)
	if found, is := value.(*cacheEntry); is {
		return found.items, true
	}
	return nil, false
}

func (s *itemCache) put(key cacheKey, b *cacheEntry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.entries.Remove(key)
	if b.bytes > maxEntryBytes {
		return
	}
	b.expiry = time.AfterFunc(cacheTTL, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.entries.Remove(key)
	})
	s.entries.Add(key, b)
	for s.bytes += b.bytes + entryOverhead; s.bytes > maxCacheBytes; {
		s.entries.RemoveOldest()
	}
}

// load is get that fills a missing entry. Concurrent callers wait for one fill.
func (s *itemCache) load(ctx context.Context, key cacheKey, fill func(*cacheEntry) (whole bool)) (items []*wire.Item, cached bool) {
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
	filled := &cacheEntry{}
	if _, cached := s.get(key); !cached && fill(filled) {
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
