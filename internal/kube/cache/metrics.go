package cache

import "github.com/prometheus/client_golang/prometheus"

// Series returns the metrics of the model, to be registered.
func (x *Model) Series() []prometheus.Collector {
	return []prometheus.Collector{
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "tenure_view_stale", Help: "1 while the replica refuses to decide on its view.",
		}, func() float64 {
			if x.Synced() {
				return 0
			}
			return 1
		}),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "tenure_view_age_seconds", Help: "Time since the least recently confirmed watch was confirmed.",
		},
			func() float64 { return x.watches.Age().Seconds() }),
		prometheus.NewCounterFunc(prometheus.CounterOpts{Name: "tenure_model_panics_total", Help: "Changes that the model could not take."},
			func() float64 { return float64(x.panics.Load()) }),
	}
}
