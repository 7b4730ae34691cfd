package serve

import (
	"errors"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

// Metrics returns the options of a metrics endpoint on which one failing series does not hide the others.
func Metrics(address string) metricsserver.Options {
	return metricsserver.Options{BindAddress: address, HandlerOpts: []func(*promhttp.HandlerOpts){
		func(options *promhttp.HandlerOpts) { options.ErrorHandling = promhttp.ContinueOnError },
	}}
}

// Register adds series to that endpoint until unregister is called, which must be done even after an error.
func Register(labels prometheus.Labels, collectors ...prometheus.Collector) (unregister func(), err error) {
	registry := prometheus.WrapRegistererWith(labels, metrics.Registry)
	for _, collector := range collectors {
		err = errors.Join(err, registry.Register(collector))
	}
	return func() {
		for _, collector := range collectors {
			registry.Unregister(collector)
		}
	}, err
}
