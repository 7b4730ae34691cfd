package rulestatus

import (
	"context"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

var condition = prometheus.NewDesc("capsule_rulestatus_condition", "1 if the RuleStatus's condition is True.", []string{"name", "target_namespace", "condition"}, nil)

// Gauge reads its series off the cached objects at each scrape, so that none outlives its object.
type Gauge struct{ Cache client.Reader }

// Start serves the gauge until the context ends. The manager calls it on the leader alone.
func (g *Gauge) Start(ctx context.Context) error {
	if err := metrics.Registry.Register(g); err != nil {
		return fmt.Errorf("registering metrics: %w", err)
	}
	defer metrics.Registry.Unregister(g)
	<-ctx.Done()
	return nil
}

// Describe implements prometheus.Collector.
func (g *Gauge) Describe(out chan<- *prometheus.Desc) { out <- condition }

// Collect implements prometheus.Collector.
func (g *Gauge) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	var all v1beta2.RuleStatusList
	if err := g.Cache.List(ctx, &all, client.UnsafeDisableDeepCopy); err != nil {
		out <- prometheus.NewInvalidMetric(condition, err)
		return
	}
	for _, object := range all.Items {
		value := 0.0
		if meta.IsStatusConditionTrue(object.Status.Conditions, v1beta2.ReadyCondition) {
			value = 1
		}
		out <- prometheus.MustNewConstMetric(condition, prometheus.GaugeValue, value, object.Name, object.Namespace, v1beta2.ReadyCondition)
	}
}
