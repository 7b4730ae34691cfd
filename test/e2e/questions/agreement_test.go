package questions_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
)

var (
	firstSeed = flag.Uint64("seed", 3, "the first scenario")
	seedCount = flag.Uint64("seeds", 2, "how many scenarios to try")
)

func TestAnswersAgreeWithRealRequests(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seedCount; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			f := install(t, seed)
			t.Run("explain and who-can", func(t *testing.T) { report(t, persistent(t, f.compareWithRequests)) })
			t.Run("from manifests", func(t *testing.T) { report(t, f.compareWithManifests(t)) })
			t.Run("access", func(t *testing.T) { report(t, f.compareAccess(t)) })
			t.Run("check", func(t *testing.T) { report(t, f.compareCheck(t)) })
			// This one is last, since it changes the cluster.
			t.Run("diff", func(t *testing.T) { report(t, f.compareDiffs(t)) })
		})
	}
}

// persistent repeats a comparison until it finds nothing, or finds a fault twice in a row.
// The proxy and the authorizer learn of a change a moment after the test does.
func persistent(t *testing.T, compare func(*testing.T) []string) []string {
	t.Helper()
	var previous []string
	for {
		faults := compare(t)
		if len(faults) == 0 || slices.ContainsFunc(faults, func(fault string) bool { return slices.Contains(previous, fault) }) {
			return faults
		}
		previous = faults
	}
}

// report fails the test with the first few faults, or with all of them under -v.
func report(t *testing.T, faults []string) {
	t.Helper()
	shown := slices.Sorted(slices.Values(faults))
	if !testing.Verbose() {
		shown = shown[:min(len(shown), 12)]
	}
	if len(faults) > 0 {
		t.Errorf("%d disagreements:\n%s", len(faults), strings.Join(shown, "\n"))
	}
}
