package stall

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestStalls(t *testing.T) {
	const timeout = 90 * time.Second
	// The samples are a minute apart. Only the result for the last one is checked.
	for name, test := range map[string]struct {
		samples []sample
		want    Reason
	}{
		"idle":                              {[]sample{{}, {}, {}}, ""},
		"a long queue that moves":           {[]sample{{queued: 900, running: 8}, {queued: 900, running: 8, successes: 1}, {queued: 900, running: 8, successes: 2}}, ""},
		"one object that keeps failing":     {[]sample{{queued: 1, running: 1}, {queued: 1, running: 1}, {queued: 1, running: 1}}, ""},
		"a slow reconcile":                  {[]sample{{running: 1, longestReconcile: timeout}}, ""},
		"a stuck reconcile":                 {[]sample{{running: 1, longestReconcile: timeout + time.Second}}, Reconcile},
		"a queue after a long idle time":    {[]sample{{}, {}, {}, {queued: 5}}, ""},
		"a queue with no worker":            {[]sample{{queued: 1}, {queued: 1}, {queued: 1}}, Queue},
		"a queue whose reconciles all fail": {[]sample{{queued: 20, running: 8}, {queued: 20, running: 8}, {queued: 20, running: 8}}, Queue},
		"a queue that moves again":          {[]sample{{queued: 9}, {queued: 9}, {queued: 9}, {queued: 8, successes: 1}}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			var got, want []Stall
			history := detector{}
			for i, current := range test.samples {
				got = history.stalls(time.Time{}.Add(time.Duration(i)*time.Minute), timeout, map[string]sample{"tenant": current, "other": {}})
			}
			if test.want != "" {
				want = []Stall{{"tenant", test.want}}
			}
			if difference := cmp.Diff(want, got); difference != "" {
				t.Error(difference)
			}
		})
	}
}
