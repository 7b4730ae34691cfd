package stall

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestStalls(t *testing.T) {
	const limit = 90 * time.Second
	// The looks are a minute apart, and the last is judged.
	for name, test := range map[string]struct {
		looks []figures
		want  Reason
	}{
		"idle":                          {[]figures{{}, {}, {}}, ""},
		"a long queue that moves":       {[]figures{{queued: 900, running: 8}, {queued: 900, running: 8, successes: 1}, {queued: 900, running: 8, successes: 2}}, ""},
		"one object that keeps failing": {[]figures{{queued: 1, running: 1}, {queued: 1, running: 1}, {queued: 1, running: 1}}, ""},
		"a slow pass":                   {[]figures{{running: 1, longestPass: limit}}, ""},
		"a stuck pass":                  {[]figures{{running: 1, longestPass: limit + time.Second}}, Pass},
		"a queue after a long rest":     {[]figures{{}, {}, {}, {queued: 5}}, ""},
		"a queue with no worker":        {[]figures{{queued: 1}, {queued: 1}, {queued: 1}}, Queue},
		"a queue whose passes all fail": {[]figures{{queued: 20, running: 8}, {queued: 20, running: 8}, {queued: 20, running: 8}}, Queue},
		"a queue that moves again":      {[]figures{{queued: 9}, {queued: 9}, {queued: 9}, {queued: 8, successes: 1}}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			var got, want []Stall
			history := judge{}
			for i, look := range test.looks {
				got = history.stalls(time.Time{}.Add(time.Duration(i)*time.Minute), limit, map[string]figures{"tenant": look, "other": {}})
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
