package stall

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
)

// The bounds of the interval between checks. A check costs as much as a scrape.
const (
	minInterval = 250 * time.Millisecond
	maxInterval = 30 * time.Second
)

var (
	stalled = prometheus.NewDesc("tenure_manager_stalled", "1 while this replica has any stall.", nil, nil)
	stalls  = prometheus.NewDesc("tenure_manager_stalls", "1 for each controller or kind that is stalled.", []string{"name", "reason"}, nil)
)

// Watchdog checks for stalls while its replica is the leader, and reports them as a prometheus.Collector.
type Watchdog struct {
	// Metrics is controller-runtime's registry.
	Metrics prometheus.Gatherer
	Timeout time.Duration
	// Unloaded returns the kinds whose first sync is overdue.
	Unloaded func() []string

	found atomic.Pointer[[]Stall]
}

// Stalls returns what the last check found.
func (w *Watchdog) Stalls() []Stall {
	if found := w.found.Load(); found != nil {
		return *found
	}
	return nil
}

// Start checks periodically until the context is cancelled.
func (w *Watchdog) Start(ctx context.Context) error {
	history := detector{}
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(min(max(w.Timeout/10, minInterval), maxInterval)):
		}
		// An error comes from an unrelated collector, and Gather still returns the other metrics.
		families, _ := w.Metrics.Gather()
		found := history.stalls(time.Now(), w.Timeout, samplesOf(families))
		for _, kind := range slices.Compact(slices.Sorted(slices.Values(w.Unloaded()))) {
			found = append(found, Stall{kind, Cache})
		}
		if !slices.Equal(found, w.Stalls()) {
			logr.FromContextOrDiscard(ctx).Info("The stalls have changed", "stalls", found)
		}
		w.found.Store(&found)
	}
}

func samplesOf(families []*dto.MetricFamily) map[string]sample {
	controllers := map[string]sample{}
	for _, family := range families {
		for _, series := range family.GetMetric() {
			name := labelOf(series, "controller")
			if name == "" {
				continue
			}
			current, value := controllers[name], series.GetGauge().GetValue()
			switch family.GetName() {
			case "workqueue_depth":
				current.queued += value
			case "workqueue_longest_running_processor_seconds":
				current.longestReconcile = time.Duration(value * float64(time.Second))
			case "controller_runtime_active_workers":
				current.running = value
			case "controller_runtime_reconcile_total":
				if labelOf(series, "result") != "error" {
					current.successes += series.GetCounter().GetValue()
				}
			}
			controllers[name] = current
		}
	}
	return controllers
}

func labelOf(series *dto.Metric, name string) string {
	for _, label := range series.GetLabel() {
		if label.GetName() == name {
			return label.GetValue()
		}
	}
	return ""
}

// Describe implements prometheus.Collector.
func (w *Watchdog) Describe(out chan<- *prometheus.Desc) {
	out <- stalled
	out <- stalls
}

// Collect implements prometheus.Collector.
func (w *Watchdog) Collect(out chan<- prometheus.Metric) {
	found := w.Stalls()
	out <- prometheus.MustNewConstMetric(stalled, prometheus.GaugeValue, float64(min(len(found), 1)))
	for _, stall := range found {
		out <- prometheus.MustNewConstMetric(stalls, prometheus.GaugeValue, 1, stall.Name, string(stall.Reason))
	}
}
