//go:build soak

// Package soak keeps a cluster in steady churn, and fails if a replica's heap or goroutines grow.
//
//	go test -tags soak -v -count 1 -timeout 0 ./test/soak -duration 15m
package soak

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tenure-project/tenure/test/harness"
)

var (
	cluster  harness.Cluster
	duration = flag.Duration("duration", 15*time.Minute, "how long the churn lasts; the first fifth is warm-up")
)

func TestMain(m *testing.M) { cluster.Run(m, harness.Options{}) }

const (
	// A step replaces the oldest team by a new one.
	step  = 4 * time.Second
	teams = 6
	// The run is cut into windows. The first is warm-up, and the second is compared with the last.
	windows = 5
	mib     = 1 << 20
)

// gauge is a figure that must not grow by more than its slack.
type gauge struct {
	title, series string
	unit, slack   float64
}

var gauges = []gauge{
	{"live heap, MiB", "go_gc_heap_live_bytes", mib, 1},
	{"goroutines", "go_goroutines", 1, 10},
}

// samples holds what one gauge of one replica read, by window.
type samples struct {
	gauge
	name     string
	replica  *harness.Replica
	readings [windows][]float64
}

func TestMemoryAndGoroutinesStayFlat(t *testing.T) {
	if *duration < windows*teams*step {
		t.Fatalf("-duration must be at least %s, for the population to be steady after the warm-up", windows*teams*step)
	}
	var all []*samples
	for _, g := range gauges {
		for i, replica := range slices.Concat(cluster.Managers, cluster.Proxies) {
			all = append(all, &samples{gauge: g, name: nameOf(t, i, replica), replica: replica})
		}
	}

	c := newChurn(t)
	pace := time.NewTicker(step)
	defer pace.Stop()
	for began := time.Now(); time.Since(began) < *duration; <-pace.C {
		window := min(int(time.Since(began)*windows / *duration), windows-1)
		for _, s := range all {
			value, err := s.replica.Metric(t.Context(), s.series)
			harness.Must(t, err)
			s.readings[window] = append(s.readings[window], value/s.unit)
		}
		c.step(t)
	}

	t.Logf("%d Tenants and %d callers came and went in %s. The lower quartile of each fifth of the run:", c.tenants, c.callers, *duration)
	for _, s := range all {
		s.check(t)
	}
}

func nameOf(t *testing.T, i int, replica *harness.Replica) string {
	t.Helper()
	switch {
	case i >= len(cluster.Managers):
		return fmt.Sprint("proxy ", i-len(cluster.Managers)+1)
	case strings.Contains(replica.Metrics(t), "capsule_config_condition"):
		return "leading manager"
	}
	return "other manager"
}

// check compares the lower quartile, since work in flight only ever adds to a reading.
func (s *samples) check(t *testing.T) {
	t.Helper()
	var levels [windows]float64
	for i, readings := range s.readings {
		if len(readings) == 0 {
			t.Fatalf("no sample fell in part %d of the run", i+1)
		}
		levels[i] = slices.Sorted(slices.Values(readings))[len(readings)/4]
	}
	t.Logf("%-15s %-16s %7.1f", s.title, s.name, levels)
	if growth := levels[windows-1] - levels[1]; growth > s.slack {
		t.Errorf("%s: %s grew by %.1f after the warm-up; the limit is %.0f", s.name, s.title, growth, s.slack)
	}
}
