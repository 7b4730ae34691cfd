package serve

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/kube/cache/freshness"
	"github.com/tenure-project/tenure/internal/kube/cache/sanitize"
	"github.com/tenure-project/tenure/internal/kube/scheme"
)

// Replica is what is known about the cache of one process.
type Replica struct {
	Informers  freshness.Informers
	Unreadable sanitize.InvalidObjects
	// Precondition, if set, holds NewManager back.
	Precondition Precondition
}

// NewManager waits until the wanted kinds are served, and returns what runs the informers, controllers, probes and
// metrics. It returns nil if the context ends first. The manager's clients alter answers, so no caller's request may use them.
func (r *Replica) NewManager(
	ctx context.Context, config *rest.Config, wanted func(*model.Kind) bool, options manager.Options,
) (manager.Manager, error) {
	mapper, err := Await(ctx, config, options.HealthProbeBindAddress, wanted, r.Precondition)
	if mapper == nil {
		return nil, err
	}
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return sanitize.Transport(freshness.Transport(next)) })
	options.Scheme, options.Logger, options.NewCache = scheme.New(), logr.FromContextOrDiscard(ctx), r.newCache
	options.BaseContext = func() context.Context { return context.WithoutCancel(ctx) }
	options.MapperProvider = func(*rest.Config, *http.Client) (meta.RESTMapper, error) { return mapper, nil }
	options.Cache.DefaultTransform = cache.TransformStripManagedFields()
	// `tenure up` and the tests start several in one process.
	options.Controller.SkipNameValidation = new(true)
	// One failing series must not hide the others.
	options.Metrics.HandlerOpts = append(options.Metrics.HandlerOpts, func(handler *promhttp.HandlerOpts) {
		handler.ErrorHandling = promhttp.ContinueOnError
	})
	mgr, err := manager.New(config, options)
	if err != nil {
		return nil, err
	}
	return mgr, mgr.AddHealthzCheck("ping", healthz.Ping)
}

func (r *Replica) newCache(config *rest.Config, options cache.Options) (cache.Cache, error) {
	options.NewInformer = func(
		source toolscache.ListerWatcher, kind runtime.Object, resync time.Duration, indexers toolscache.Indexers,
	) toolscache.SharedIndexInformer {
		informer := r.Informers.New(source, kind, resync, indexers)
		r.Unreadable.Follow(informer, kind)
		return informer
	}
	made, err := cache.New(config, options)
	return modelFirst{made, r.Informers.SetsLoaded}, err
}

// modelFirst counts as synced once the model's kinds are. Any other kind holds up only those who read it.
type modelFirst struct {
	cache.Cache
	loaded toolscache.InformerSynced
}

func (m modelFirst) WaitForCacheSync(ctx context.Context) bool {
	return toolscache.WaitForCacheSync(ctx.Done(), m.loaded)
}

// Register adds series to the metrics endpoint until unregister is called, which must be done even after an error.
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
