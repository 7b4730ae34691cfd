package filter

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tenure-project/tenure/internal/proxy/wire"
)

func bundleOf(t *testing.T, bytes int) *bundle {
	t.Helper()
	b := &bundle{}
	b.add(eventAt(t, 1, "oil", bytes).Item)
	return b
}

func TestTheShelfStaysWithinItsLimits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newShelf()
		has := func(key byte) bool {
			_, shelved := s.get(shelfKey{key})
			return shelved
		}
		if s.put(shelfKey{0}, bundleOf(t, maxBundleBytes)); has(0) {
			t.Error("a bundle above the limit was kept")
		}
		const bundles = 2 * maxShelfBytes / maxBundleBytes
		half := bundleOf(t, maxBundleBytes/2)
		for key := range byte(bundles) {
			s.put(shelfKey{key}, &bundle{items: half.items, bytes: half.bytes})
		}
		if has(0) || !has(1) || !has(bundles-1) || s.bytes > maxShelfBytes {
			t.Errorf("want only the oldest bundle dropped; the shelf has %d with %d bytes", s.bundles.Len(), s.bytes)
		}
		time.Sleep(shelfLife)
		if synctest.Wait(); has(bundles-1) || s.bytes != 0 {
			t.Errorf("%d bytes outlive their time", s.bytes)
		}
	})
}

func TestOnlyAWholeBundleIsShared(t *testing.T) {
	s, fills := newShelf(), 0
	for _, step := range []struct {
		whole, shelved bool
		fills          int
	}{{false, false, 1}, {true, true, 2}, {false, true, 2}} {
		items, shelved := s.load(t.Context(), shelfKey{}, func(into *bundle) bool {
			fills++
			return into.add(eventAt(t, 1, "oil", 0).Item) && step.whole
		})
		if shelved != step.shelved || (len(items) == 1) != step.shelved || fills != step.fills {
			t.Errorf("got %d items, shelved %t, after %d fills; want %+v", len(items), shelved, fills, step)
		}
	}
}

func TestThoseWhoAskTogetherWaitForOneFillButNotBeyondTheirContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, began := newShelf(), time.Now()
		go s.load(t.Context(), shelfKey{}, func(*bundle) bool {
			time.Sleep(10 * time.Second)
			return true
		})
		synctest.Wait()
		for _, step := range []struct {
			patience, ends time.Duration
			shelved        bool
		}{{time.Second, time.Second, false}, {time.Hour, 10 * time.Second, true}} {
			ctx, cancel := context.WithTimeout(t.Context(), step.patience)
			_, shelved := s.load(ctx, shelfKey{}, func(*bundle) bool { panic("a second fill") })
			if cancel(); shelved != step.shelved || time.Since(began) != step.ends {
				t.Errorf("got shelved %t after %s; want %+v", shelved, time.Since(began), step)
			}
		}
	})
}

func TestSecretsAndTablesStayOffTheShelf(t *testing.T) {
	for _, test := range []struct {
		resource, accept string
		want             bool
	}{
		{"configmaps", "application/json", true},
		{"secrets", "application/json", false},
		{"configmaps", "application/json;as=Table;g=meta.k8s.io;v=v1", false},
	} {
		r := &read{format: wire.Negotiate(test.accept, true, false)[0]}
		if r.Resource.Resource = test.resource; r.shelvable() != test.want {
			t.Errorf("%+v: got the opposite", test)
		}
	}
}
