package serve

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/tenure-project/tenure/internal/kube/cache/freshness"
	"github.com/tenure-project/tenure/internal/kube/cache/sanitize"
)

// ForOwnUse returns a copy of the config for Tenure's own clients and caches. It alters answers, so no caller's request may use it.
func ForOwnUse(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return sanitize.Transport(freshness.Transport(next)) })
	return config
}

// Cache is what is known about a replica's cache.
type Cache struct {
	Informers  freshness.Informers
	Unreadable sanitize.InvalidObjects
}

// New is a cache.NewCacheFunc. The config must come from ForOwnUse.
func (c *Cache) New(config *rest.Config, options cache.Options) (cache.Cache, error) {
	options.NewInformer = func(
		source toolscache.ListerWatcher, kind runtime.Object, resync time.Duration, indexers toolscache.Indexers,
	) toolscache.SharedIndexInformer {
		informer := c.Informers.New(source, kind, resync, indexers)
		c.Unreadable.Follow(informer, kind)
		return informer
	}
	made, err := cache.New(config, options)
	return modelFirst{made, c.Informers.SetsLoaded}, err
}

// modelFirst counts as synced once the model's kinds are. Any other kind holds up only those who read it.
type modelFirst struct {
	cache.Cache
	loaded toolscache.InformerSynced
}

func (m modelFirst) WaitForCacheSync(ctx context.Context) bool {
	return toolscache.WaitForCacheSync(ctx.Done(), m.loaded)
}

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
