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

// A look costs as much as a scrape.
const (
	minInterval = 250 * time.Millisecond
	maxInterval = 30 * time.Second
)

var (
	stalled = prometheus.NewDesc("tenure_manager_stalled", "1 while this replica has any stall.", nil, nil)
	stalls  = prometheus.NewDesc("tenure_manager_stalls", "1 for each controller or kind that is stalled.", []string{"name", "reason"}, nil)
)

// Watchdog looks for stalls while its replica leads, and is the collector of their gauges.
type Watchdog struct {
	// Figures has controller-runtime's metrics.
	Figures prometheus.Gatherer
	Limit   time.Duration
	// Unloaded returns the kinds whose first sync is overdue.
	Unloaded func() []string

	found atomic.Pointer[[]Stall]
}

// Stalls returns what the last look found.
func (w *Watchdog) Stalls() []Stall {
	if found := w.found.Load(); found != nil {
		return *found
	}
	return nil
}

// Start looks until the context ends.
func (w *Watchdog) Start(ctx context.Context) error {
	history := judge{}
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(min(max(w.Limit/10, minInterval), maxInterval)):
		}
		// An error is that of some other series, and the rest are still returned.
		families, _ := w.Figures.Gather()
		found := history.stalls(time.Now(), w.Limit, figuresOf(families))
		for _, kind := range slices.Compact(slices.Sorted(slices.Values(w.Unloaded()))) {
			found = append(found, Stall{kind, Cache})
		}
		if !slices.Equal(found, w.Stalls()) {
			logr.FromContextOrDiscard(ctx).Info("The stalls have changed", "stalls", found)
		}
		w.found.Store(&found)
	}
}

func figuresOf(families []*dto.MetricFamily) map[string]figures {
	controllers := map[string]figures{}
	for _, family := range families {
		for _, series := range family.GetMetric() {
			name := labelOf(series, "controller")
			if name == "" {
				continue
			}
			known, level := controllers[name], series.GetGauge().GetValue()
			switch family.GetName() {
			case "workqueue_depth":
				known.queued += level
			case "workqueue_longest_running_processor_seconds":
				known.longestPass = time.Duration(level * float64(time.Second))
			case "controller_runtime_active_workers":
				known.running = level
			case "controller_runtime_reconcile_total":
				if labelOf(series, "result") != "error" {
					known.successes += series.GetCounter().GetValue()
				}
			}
			controllers[name] = known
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
