// Package proxy stands between clients and the API server, and shows each caller its share of the
// collections that RBAC can only open whole.
//
// Every request takes the same steps: authenticate (authn), decide (authz), and then either forward
// with the caller's own rights (forward) or read with the proxy's and filter (filter). Only get,
// list and watch ever run as the proxy, rebuilt from what was authorized. Beyond that it lends a reserved group: for temporary access,
// to write an AccessRequest, and to apply an absent namespace. Each step returns an error in place of writing one,
// so a refusal always ends the request.
package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrl "sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/kube/cache"
	"github.com/tenure-project/tenure/internal/kube/discovery"
	"github.com/tenure-project/tenure/internal/kube/serve"
	"github.com/tenure-project/tenure/internal/proxy/address"
	"github.com/tenure-project/tenure/internal/proxy/audit"
	"github.com/tenure-project/tenure/internal/proxy/authz"
	"github.com/tenure-project/tenure/internal/proxy/filter"
	"github.com/tenure-project/tenure/internal/proxy/forward"
	"github.com/tenure-project/tenure/internal/proxy/metrics"
	"github.com/tenure-project/tenure/internal/proxy/report"
	"github.com/tenure-project/tenure/internal/proxy/review"
	"github.com/tenure-project/tenure/internal/proxy/self"
)

// Profiles hold memory, and so tokens.
const profilingAddr = "127.0.0.1:8082"

// Run runs one replica until the context ends.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	if err := options.validate(); err != nil {
		return err
	}
	config = serve.Config(config, "tenure-proxy")
	config.Host = cmp.Or(options.APIServer, config.Host)
	settings := ctrl.Options{HealthProbeBindAddress: options.ProbeAddr}
	settings.Metrics, settings.Cache.ByObject = options.Metrics.Server(), cache.Selection(model.Proxy, options.ConfigurationName)
	if options.Profiling {
		settings.PprofBindAddress = profilingAddr
	}
	var replica serve.Replica
	replica.Informers.Bound = options.MaxStaleness
	mgr, err := replica.NewManager(ctx, config, func(kind *model.Kind) bool { return kind.FollowedBy&model.Proxy != 0 }, settings)
	if mgr == nil || err != nil {
		return err
	}
	h, err := newHandler(ctx, mgr, config, options)
	if err != nil {
		return err
	}

	if h.audit, err = audit.Open(ctx, options.Audit); err != nil {
		return err
	}
	defer h.audit.Close()
	dropShared, sharedErr := serve.Register(prometheus.Labels{"component": "proxy"}, append(h.decider.Model.Series(), &replica.Unreadable)...)
	defer dropShared()
	dropOwn, ownErr := serve.Register(nil, metrics.All()...)
	defer dropOwn()
	ready := func(*http.Request) error { return errors.Join(h.decider.Model.CheckSynced(), ctx.Err()) }
	if err := errors.Join(sharedErr, ownErr, mgr.AddReadyzCheck("serving", ready)); err != nil {
		return err
	}
	if err := address.Publish(mgr, options.Public); err != nil {
		return err
	}
	endpoints, err := newEndpoints(ctx, mgr, h, options)
	if err != nil {
		return err
	}

	// Grants are followed until the last request has been answered.
	following, stopFollowing := context.WithCancel(context.WithoutCancel(ctx))
	group, serving := errgroup.WithContext(ctx)
	group.Go(func() error { return mgr.Start(following) })
	group.Go(func() error {
		defer stopFollowing()
		return serve.Run(serving, "serving", options.ShutdownDelay, h.streams.await, endpoints...)
	})
	return group.Wait()
}

// newHandler takes the config by which callers' requests are passed on.
func newHandler(ctx context.Context, mgr ctrl.Manager, config *rest.Config, options Options) (h *handler, err error) {
	h = &handler{log: mgr.GetLogger(), streams: &streams{}}
	h.streams.stopping, h.streams.stop = context.WithCancel(context.Background()) //nolint:gosec // Shutdown calls it.
	if h.trusted, err = parseRanges(options.TrustedRanges); err != nil {
		return nil, err
	}
	if err := mgr.GetAPIReader().Get(ctx, client.ObjectKey{Name: options.ConfigurationName}, &v1beta2.CapsuleConfiguration{}); err != nil {
		return nil, fmt.Errorf("reading the CapsuleConfiguration that --capsule-configuration-name names: %w", err)
	}
	clients, err := kubernetes.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	if h.decider, err = newDecider(ctx, mgr, clients, options); err != nil {
		return nil, err
	}
	if h.authenticator, err = newAuthenticator(ctx, mgr, clients, h.decider, options); err != nil {
		return nil, err
	}
	headers := forward.Headers{ForwardedCert: options.ForwardedCertHeader, TrustedPeers: len(h.trusted) > 0}
	if h.forwarder, err = forward.New(config, headers); err != nil {
		return nil, err
	}
	key, err := sharedTokenKey(ctx, clients.CoreV1().Secrets(options.Namespace))
	if err != nil {
		return nil, err
	}
	h.reviews = &review.Server{Decider: h.decider, Forwarder: h.forwarder}
	h.self = &self.Server{Decider: h.decider, Cached: mgr.GetClient(), Live: mgr.GetAPIReader()}
	h.filter, err = filter.New(config, filter.Options{
		Decider: h.decider, TokenKey: key, MaxReads: options.MaxReads, MaxWatches: options.MaxWatches, Log: h.log,
	})
	return h, err
}

func newDecider(ctx context.Context, mgr ctrl.Manager, clients kubernetes.Interface, options Options) (*authz.Decider, error) {
	metadataClient, err := metadata.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	resources, err := discovery.New(ctx, mgr.GetConfig(), mgr.GetCache())
	if err != nil {
		return nil, err
	}
	reporter, settings := report.New(), options.Settings()
	m := model.New(model.Proxy, model.Settings{Proxy: settings})
	m.ObserveGrants(reporter.Notice)
	state, err := cache.Follow(ctx, mgr.GetCache(), model.Proxy, m)
	if err != nil {
		return nil, err
	}
	reporter.Client, reporter.Discovery, reporter.Model = mgr.GetClient(), resources, state
	timeline := authz.NewTimeline(state, metadataClient)

	return &authz.Decider{
		Model: state, Timeline: timeline, Discovery: resources, Metadata: metadataClient,
		Reviewer: authz.NewReviewer(clients.AuthorizationV1(), timeline, options.DisableCaching),
		Settings: settings,
	}, errors.Join(mgr.Add(resources), mgr.Add(timeline), mgr.Add(reporter), report.Settings(mgr, options.ConfigurationName, settings))
}
