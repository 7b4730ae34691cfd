package filter

import (
	"math/rand/v2"
	"testing"

	"github.com/tenure-project/tenure/internal/core/access"
)

var narrow, wide = outlook{"narrow", 1}, outlook{"wide", 2}

func TestASpanNeverVouchesForAVersionHandedOutUnderAnotherView(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	views, vouched := []string{"narrow", "wide"}, 0
	for range 2000 {
		var current span
		handedOut := map[uint64][]string{}
		for range 6 {
			view, version := views[random.IntN(2)], 1+random.Uint64N(8)
			how := []func(span, outlook, uint64) span{span.listed, span.streamed}[random.IntN(2)]
			current = how(current, outlook{view, access.Revision(random.IntN(2))}, version)
			handedOut[version] = append(handedOut[version], view)
		}
		for version, under := range handedOut {
			if !current.vouches(current.outlook, version) {
				continue
			}
			vouched++
			for _, view := range under {
				if view != current.view {
					t.Fatalf("%+v vouches for %d, which was handed out under %v", current, version, under)
				}
			}
		}
	}
	if vouched == 0 {
		t.Fatal("no span vouched for anything")
	}
}

func TestASpanCoversAListAndTheEventsAfterIt(t *testing.T) {
	current := span{}.listed(narrow, 5).listed(wide, 10).streamed(wide, 14)
	for version, want := range map[uint64]bool{5: false, 9: false, 10: true, 12: true, 14: true, 15: false} {
		if current.vouches(wide, version) != want || current.vouches(narrow, version) {
			t.Errorf("%+v is wrong about version %d", current, version)
		}
	}
}

func TestASpanVouchesForNothingFromAnEarlierRevision(t *testing.T) {
	current, narrowAgain := span{}.listed(narrow, 5), outlook{narrow.view, 3}
	if !current.vouches(narrow, 5) || current.vouches(narrowAgain, 5) {
		t.Errorf("%+v must vouch at its own revision alone", current)
	}
}

func TestAnEventStartsNoSpan(t *testing.T) {
	current := span{}.listed(narrow, 5).streamed(wide, 5).streamed(wide, 20)
	for version := range uint64(21) {
		if current.vouches(wide, version) || current.vouches(narrow, version) {
			t.Errorf("%+v vouches for %d", current, version)
		}
	}
}
