package filter

import (
	"errors"
	"io"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

func TestAShareIsBoundedAndLeavesTheOthersTheirs(t *testing.T) {
	b := newBudget()
	take := func(holder string, bytes int) bool { return (&hold{share: share{b, holder}}).try(bytes) }
	if !take("oil", shareBytes) || take("oil", 1) || !take("gas", shareBytes) {
		t.Error("want each share to get all of its bytes, and no more")
	}
	for i := 0; take(strconv.Itoa(i), shareBytes); i++ {
		if b.bytes > replicaBytes {
			t.Fatalf("the replica holds %d bytes", b.bytes)
		}
	}
	take("the rest", replicaBytes-b.bytes)
	if !take("late", floorBytes) || take("late", 1) {
		t.Error("want a full replica to leave exactly the floor")
	}
}

func TestOpenRequestsAreCountedByShareAndSort(t *testing.T) {
	b := newBudget()
	oil := share{b, "the Tenant oil"}
	leave, first := oil.enter("lists", 1)
	_, second := oil.enter("lists", 1)
	if first != nil || !apierrors.IsTooManyRequests(second) || !strings.Contains(second.Error(), "the Tenant oil may have 1 lists") {
		t.Fatalf("got %v, then %v", first, second)
	}
	for _, other := range []struct{ holder, what string }{{oil.holder, "watches"}, {"gas", "lists"}} {
		leave, err := share{b, other.holder}.enter(other.what, 1)
		if err != nil {
			t.Fatalf("%v: %v", other, err)
		}
		leave()
	}
	leave()
	if len(b.shares) != 0 {
		t.Errorf("%d shares are remembered", len(b.shares))
	}
}

func TestHoldsThatGrowSideBySideAllFinish(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		oil := share{newBudget(), "oil"}
		var readers sync.WaitGroup
		for range 200 {
			readers.Go(func() {
				h := &hold{share: oil}
				defer h.release()
				for bytes := 64 << 10; bytes <= overdraftBytes; bytes *= 2 {
					if err := h.await(t.Context(), bytes, patience); err != nil {
						t.Errorf("at %d bytes: %v", bytes, err)
						return
					}
					oil.update(func(u *usage) {
						if u.held > shareBytes+overdraftBytes {
							t.Errorf("the share holds %d bytes", u.held)
						}
					})
					time.Sleep(time.Millisecond)
				}
			})
		}
		readers.Wait()
	})
}

func TestALargeObjectIsRefusedBeforeItIsRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := &read{share: share{newBudget(), "oil"}}
		full := &hold{share: r.share}
		readAll := func(bytes int) (int, error) {
			content, err := io.ReadAll(r.metered(t.Context(), strings.NewReader(strings.Repeat("x", bytes)), &hold{share: r.share}))
			return len(content), err
		}
		_, small := readAll(smallObjectBytes)
		if err := errors.Join(full.await(t.Context(), shareBytes+overdraftBytes, 0), small); err != nil {
			t.Fatal(err)
		}
		if read, err := readAll(1 << 20); !apierrors.IsTooManyRequests(err) || read > 2*smallObjectBytes {
			t.Errorf("in a full share: got %v after %d bytes", err, read)
		}
		time.AfterFunc(patience/2, full.release)
		if _, err := readAll(1 << 20); err != nil {
			t.Errorf("once there is room: %v", err)
		}
	})
}
