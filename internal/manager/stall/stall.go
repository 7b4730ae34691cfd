// Package stall notices controllers that have stopped working. It reads the figures that controller-runtime keeps of each
// one, so no controller can be left out.
package stall

import (
	"cmp"
	"slices"
	"time"
)

// Reason is the way in which something is stalled.
type Reason string

// The reasons.
const (
	// Pass is a controller with a pass that does not return.
	Pass Reason = "pass"
	// Queue is a controller with objects waiting and no pass that succeeds.
	Queue Reason = "queue"
	// Cache is a kind that has never been loaded.
	Cache Reason = "cache"
)

// Stall names a controller or a kind.
type Stall struct {
	Name   string
	Reason Reason
}

func (s Stall) String() string {
	return s.Name + map[Reason]string{Pass: " has a pass that does not end", Queue: " has a queue that does not move", Cache: " has not been loaded"}[s.Reason]
}

// figures are those of one controller at one moment.
type figures struct {
	// queued leaves out objects that wait for a retry. successes only ever grows.
	queued, running, successes float64
	longestPass                time.Duration
}

// progress is when a controller last succeeded or had nothing waiting.
type progress struct {
	successes float64
	at        time.Time
}

// judge remembers progress by controller.
type judge map[string]progress

func (j judge) stalls(now time.Time, limit time.Duration, controllers map[string]figures) (found []Stall) {
	for name, current := range controllers {
		// An object can be queued again while its pass runs, so one that keeps failing is never more than that.
		if last, known := j[name]; !known || current.successes != last.successes || current.queued <= current.running {
			j[name] = progress{current.successes, now}
		}
		switch {
		case current.longestPass > limit:
			found = append(found, Stall{name, Pass})
		case now.Sub(j[name].at) > limit:
			found = append(found, Stall{name, Queue})
		}
	}
	slices.SortFunc(found, func(a, b Stall) int { return cmp.Compare(a.Name, b.Name) })
	return found
}
