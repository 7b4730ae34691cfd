package filter

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tenure-project/tenure/internal/proxy/wire"
)

func entryOf(t *testing.T, bytes int) *cacheEntry {
	t.Helper()
	b := &cacheEntry{}
	b.add(eventAt(t, 1, "oil", bytes).Item)
	return b
}

func TestTheItemCacheStaysWithinItsLimits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newItemCache()
		has := func(key byte) bool {
			_, cached := s.get(cacheKey{key})
			return cached
		}
		size := func() int {
			s.mu.Lock()
			defer s.mu.Unlock()
			return s.bytes
		}
		s.put(cacheKey{0}, entryOf(t, maxEntryBytes))
		if has(0) {
			t.Error("an entry above the limit was kept")
		}
		const entries = 2 * maxCacheBytes / maxEntryBytes
		half := entryOf(t, maxEntryBytes/2)
		for key := range byte(entries) {
			s.put(cacheKey{key}, &cacheEntry{items: half.items, bytes: half.bytes})
		}
		if has(0) || !has(1) || !has(entries-1) || size() > maxCacheBytes {
			t.Errorf("want only the oldest entry dropped; the cache has %d with %d bytes", s.entries.Len(), size())
		}
		time.Sleep(cacheTTL)
		synctest.Wait()
		if has(entries-1) || size() != 0 {
			t.Errorf("%d bytes outlive their time", size())
		}
	})
}

func TestOnlyACompleteEntryIsShared(t *testing.T) {
	s, fills := newItemCache(), 0
	for _, step := range []struct {
		whole, cached bool
		fills         int
	}{{false, false, 1}, {true, true, 2}, {false, true, 2}} {
		items, cached := s.load(t.Context(), cacheKey{}, func(into *cacheEntry) bool {
			fills++
			return into.add(eventAt(t, 1, "oil", 0).Item) && step.whole
		})
		if cached != step.cached || (len(items) == 1) != step.cached || fills != step.fills {
			t.Errorf("got %d items, cached %t, after %d fills; want %+v", len(items), cached, fills, step)
		}
	}
}

func TestConcurrentLoadsWaitForOneFillUntilTheirContextEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, began := newItemCache(), time.Now()
		go s.load(t.Context(), cacheKey{}, func(*cacheEntry) bool {
			time.Sleep(10 * time.Second)
			return true
		})
		synctest.Wait()
		for _, step := range []struct {
			patience, ends time.Duration
			cached         bool
		}{{time.Second, time.Second, false}, {time.Hour, 10 * time.Second, true}} {
			ctx, cancel := context.WithTimeout(t.Context(), step.patience)
			_, cached := s.load(ctx, cacheKey{}, func(*cacheEntry) bool { panic("a second fill") })
			cancel()
			if cached != step.cached || time.Since(began) != step.ends {
				t.Errorf("got cached %t after %s; want %+v", cached, time.Since(began), step)
			}
		}
	})
}

func TestSecretsAndTablesAreNotCached(t *testing.T) {
	for _, test := range []struct {
		resource, accept string
		want             bool
	}{
		{"configmaps", "application/json", true},
		{"secrets", "application/json", false},
		{"configmaps", "application/json;as=Table;g=meta.k8s.io;v=v1", false},
	} {
		r := &read{format: wire.Negotiate(test.accept, true, false)[0]}
		if r.Resource.Resource = test.resource; r.cacheable() != test.want {
			t.Errorf("%+v: got the opposite", test)
		}
	}
}
