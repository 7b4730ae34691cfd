// Package stall detects controllers that have stopped working. It reads the metrics that controller-runtime keeps for every
// controller, so none has to register with it.
package stall

import (
	"cmp"
	"slices"
	"time"
)

// Reason says how a controller or kind is stalled.
type Reason string

// The values of the reason label of tenure_manager_stalls.
const (
	// Reconcile is a controller with a reconcile that does not return.
	Reconcile Reason = "pass"
	// Queue is a controller with objects waiting and no reconcile that succeeds.
	Queue Reason = "queue"
	// Cache is a kind whose informer has never synced.
	Cache Reason = "cache"
)

// Stall is a stalled controller or kind.
type Stall struct {
	Name   string
	Reason Reason
}

func (s Stall) String() string {
	return s.Name + map[Reason]string{
		Reconcile: " has a reconcile that does not end", Queue: " has a queue that does not move", Cache: " has not been loaded",
	}[s.Reason]
}

// sample holds the metrics of one controller at one moment.
type sample struct {
	// queued excludes objects that are backing off before a retry. successes is a counter.
	queued, running, successes float64
	longestReconcile           time.Duration
}

// progress is when a controller last succeeded or had nothing waiting.
type progress struct {
	successes float64
	at        time.Time
}

// detector holds the last progress of each controller, by name.
type detector map[string]progress

func (d detector) stalls(now time.Time, timeout time.Duration, controllers map[string]sample) (found []Stall) {
	for name, current := range controllers {
		// An object can be queued again while it is being reconciled, so queued <= running counts as nothing waiting.
		// Otherwise a single object that keeps failing would be reported as a stall.
		if last, known := d[name]; !known || current.successes != last.successes || current.queued <= current.running {
			d[name] = progress{current.successes, now}
		}
		switch {
		case current.longestReconcile > timeout:
			found = append(found, Stall{name, Reconcile})
		case now.Sub(d[name].at) > timeout:
			found = append(found, Stall{name, Queue})
		}
	}
	slices.SortFunc(found, func(a, b Stall) int { return cmp.Compare(a.Name, b.Name) })
	return found
}
