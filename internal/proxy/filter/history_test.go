package filter

import (
	"math/rand/v2"
	"testing"

	"github.com/tenure-project/tenure/internal/core/access"
)

var narrow, wide = viewVersion{"narrow", 1}, viewVersion{"wide", 2}

func TestASpanNeverCoversAVersionSentUnderAnotherView(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	views, vouched := []string{"narrow", "wide"}, 0
	for range 2000 {
		var current span
		handedOut := map[uint64][]string{}
		for range 6 {
			view, version := views[random.IntN(2)], 1+random.Uint64N(8)
			how := []func(span, viewVersion, uint64) span{span.listed, span.streamed}[random.IntN(2)]
			current = how(current, viewVersion{view, access.Revision(random.IntN(2))}, version)
			handedOut[version] = append(handedOut[version], view)
		}
		for version, under := range handedOut {
			if !current.covers(current.viewVersion, version) {
				continue
			}
			vouched++
			for _, view := range under {
				if view != current.view {
					t.Fatalf("%+v covers %d, which was sent under %v", current, version, under)
				}
			}
		}
	}
	if vouched == 0 {
		t.Fatal("no span covered anything")
	}
}

func TestASpanCoversAListAndTheEventsAfterIt(t *testing.T) {
	current := span{}.listed(narrow, 5).listed(wide, 10).streamed(wide, 14)
	for version, want := range map[uint64]bool{5: false, 9: false, 10: true, 12: true, 14: true, 15: false} {
		if current.covers(wide, version) != want || current.covers(narrow, version) {
			t.Errorf("%+v is wrong about version %d", current, version)
		}
	}
}

func TestASpanCoversNothingFromAnEarlierRevision(t *testing.T) {
	current, narrowAgain := span{}.listed(narrow, 5), viewVersion{narrow.view, 3}
	if !current.covers(narrow, 5) || current.covers(narrowAgain, 5) {
		t.Errorf("%+v must cover versions at its own revision alone", current)
	}
}

func TestAnEventStartsNoSpan(t *testing.T) {
	current := span{}.listed(narrow, 5).streamed(wide, 5).streamed(wide, 20)
	for version := range uint64(21) {
		if current.covers(wide, version) || current.covers(narrow, version) {
			t.Errorf("%+v covers %d", current, version)
		}
	}
}
