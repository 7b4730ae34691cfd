// Package manager wires the controllers and the admission webhooks into one process.
package manager

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlconfig "sigs.k8s.io/controller-runtime/pkg/config"
	ctrl "sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	ctrlwebhook "sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/api/netbird/v1alpha1"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/kube/cache"
	"github.com/tenure-project/tenure/internal/kube/discovery"
	"github.com/tenure-project/tenure/internal/kube/events"
	"github.com/tenure-project/tenure/internal/kube/install"
	"github.com/tenure-project/tenure/internal/kube/scheme"
	"github.com/tenure-project/tenure/internal/kube/serve"
	"github.com/tenure-project/tenure/internal/manager/controller"
	"github.com/tenure-project/tenure/internal/manager/controller/additionalmetadata"
	"github.com/tenure-project/tenure/internal/manager/controller/budgets"
	"github.com/tenure-project/tenure/internal/manager/controller/configuration"
	"github.com/tenure-project/tenure/internal/manager/controller/count"
	"github.com/tenure-project/tenure/internal/manager/controller/pool"
	"github.com/tenure-project/tenure/internal/manager/controller/replication"
	"github.com/tenure-project/tenure/internal/manager/controller/rulestatus"
	"github.com/tenure-project/tenure/internal/manager/controller/teardown"
	"github.com/tenure-project/tenure/internal/manager/controller/tenant"
	"github.com/tenure-project/tenure/internal/manager/controller/tenantowner"
	"github.com/tenure-project/tenure/internal/manager/controller/volume"
	"github.com/tenure-project/tenure/internal/manager/ledger"
	"github.com/tenure-project/tenure/internal/manager/replicas"
	"github.com/tenure-project/tenure/internal/manager/stall"
	"github.com/tenure-project/tenure/internal/manager/webhook"
	netbird "github.com/tenure-project/tenure/internal/netbird/controller"
)

// replica is the parts of one process that outlast the assembly.
type replica struct {
	cache    serve.Cache
	model    *cache.Model
	peers    *replicas.Set
	webhooks webhookServer
	watchdog stall.Watchdog
}

// Run runs one replica until the context ends.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	if err := options.validate(); err != nil {
		return err
	}
	config = serve.Config(config, "tenure-manager")
	mapper, err := serve.Await(ctx, config, options.ProbeAddr, func(kind *model.Kind) bool {
		ofNetBird := kind.Group == v1alpha1.GroupVersion.Group
		return kind.FollowedBy != model.Proxy && (!ofNetBird || options.NetBird.Enabled())
	})
	if mapper == nil {
		return err
	}

	r := &replica{}
	r.cache.Informers.Bound = options.MaxStaleness
	mgr, err := r.newManager(ctx, serve.ForOwnUse(config), mapper, options)
	if err == nil {
		err = r.assemble(ctx, mgr, options)
	}
	if err != nil {
		return fmt.Errorf("setting up the manager: %w", err)
	}
	unregister, err := r.registerMetrics(mgr)
	defer unregister()
	if err != nil {
		return fmt.Errorf("registering metrics: %w", err)
	}
	return r.run(ctx, mgr, options)
}

// run keeps the model current, and the lead, until the last webhook call has been answered.
func (r *replica) run(ctx context.Context, mgr ctrl.Manager, options Options) error {
	listener, err := listenForWebhooks(ctx, options)
	if err != nil {
		return err
	}
	following, stopFollowing := context.WithCancel(context.WithoutCancel(ctx))
	defer stopFollowing()
	ended := make(chan error, 1)
	go func() { ended <- mgr.Start(following) }()
	served := make(chan error, 1)
	go func() { served <- r.webhooks.serve(ctx, listener, options.ShutdownDelay) }()

	select {
	case err := <-ended:
		// A replica that has lost the lead must not linger, since its controllers may still be writing.
		return errors.Join(err, listener.Close())
	case err := <-served:
		stopFollowing()
		return errors.Join(err, <-ended)
	}
}

func (r *replica) newManager(ctx context.Context, config *rest.Config, mapper meta.RESTMapper, options Options) (ctrl.Manager, error) {
	cached, cacheErr := cacheOptions(options)
	lock, err := electionLock(config, options.Namespace)
	if err := errors.Join(cacheErr, err); err != nil {
		return nil, err
	}
	return ctrl.New(config, ctrl.Options{
		Scheme:         scheme.New(),
		Logger:         logr.FromContextOrDiscard(ctx),
		BaseContext:    func() context.Context { return context.WithoutCancel(ctx) },
		Cache:          cached,
		NewCache:       r.cache.New,
		NewClient:      newClient,
		MapperProvider: func(*rest.Config, *http.Client) (meta.RESTMapper, error) { return mapper, nil },
		// Otherwise a reconcile that follows another closely would repeat its writes.
		Client:                              client.Options{Cache: &client.CacheOptions{EnableReadYourWritesConsistency: ptr.To(true)}},
		LeaderElection:                      options.LeaderElection,
		LeaderElectionID:                    install.LeaderLease,
		LeaderElectionResourceLockInterface: lock,
		LeaderElectionReleaseOnCancel:       true,
		Metrics:                             serve.Metrics(options.MetricsAddr),
		HealthProbeBindAddress:              options.ProbeAddr,
		Controller: ctrlconfig.Controller{
			MaxConcurrentReconciles: options.Workers,
			// Giving up would end the process, and admission with it. The watchdog reports it instead.
			CacheSyncTimeout:      math.MaxInt64,
			ReconciliationTimeout: 2 * time.Minute,
			SkipNameValidation:    ptr.To(true),
		},
	})
}

func (r *replica) assemble(ctx context.Context, mgr ctrl.Manager, options Options) error {
	live, err := client.New(mgr.GetConfig(),
		client.Options{Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(), HTTPClient: mgr.GetHTTPClient()})
	if err != nil {
		return err
	}
	metadataClient, err := metadata.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	resources, err := discovery.New(ctx, mgr.GetConfig(), mgr.GetCache())
	if err != nil {
		return err
	}
	triggers := newTriggers(options.ConfigurationName)
	state, err := followModel(ctx, mgr.GetCache(), options, triggers)
	if err != nil {
		return err
	}

	env := controller.Env{
		Client: mgr.GetClient(), Live: live, Metadata: metadataClient, Discovery: resources, Model: state,
		Replicas:     replicas.NewSet(live, mgr.GetCache(), state, options.Namespace, mgr.Elected()),
		Reservations: ledger.NewStore(live, options.settings()),
		Events: events.NewRecorder(live, func() string {
			return model.Ask(state, func(m *model.Model) string { return m.Configuration().Spec.Events.Namespace })
		}),
	}
	classes := discovery.NewClasses(metadataClient, resources, func() {
		triggers.tenants.Add(model.Ask(state, (*model.Model).TenantNames)...)
	})
	quotas := &budgets.Controllers{
		Env: env, Trigger: &triggers.budgets, RoutesChanged: func() { triggers.configuration.Add(options.ConfigurationName) },
	}
	teardowns := &teardown.Reconciler{Env: env, Force: options.ForceNamespaceCleanup, Progressed: triggers.tenants.Add}
	configurations := &configuration.Reconciler{
		Env: env, Trigger: &triggers.configuration, Metered: quotas.Routes,
		Name: options.ConfigurationName, Settings: options.settings(), WebhookURL: options.WebhookURL, Installation: options.Installation,
	}
	for _, c := range []interface {
		SetUp(context.Context, ctrl.Manager) error
	}{
		configurations, teardowns, quotas,
		&tenant.Reconciler{Env: env, Trigger: &triggers.tenants, Classes: classes, Teardown: teardowns.Condition, Routed: quotas.Routed},
		&tenantowner.Reconciler{Env: env, Trigger: &triggers.tenantOwners},
		&volume.Reconciler{Env: env, Trigger: &triggers.volumes},
		&additionalmetadata.Reconciler{Env: env, Trigger: &triggers.additionalMetadata},
		&count.Reconciler{Env: env, Trigger: &triggers.counts},
		&rulestatus.Reconciler{Env: env, Trigger: &triggers.rules},
		&pool.Reconciler{Env: env},
		&replication.Reconciler{
			Env: env, Config: mgr.GetConfig(), ConfigurationName: options.ConfigurationName,
			Account: v1beta2.AccountReference{Namespace: options.Namespace, Name: options.ServiceAccount},
		},
	} {
		if err := c.SetUp(ctx, mgr); err != nil {
			return err
		}
	}

	// It only routes and counts the calls.
	server := ctrlwebhook.NewServer(ctrlwebhook.Options{})
	webhooks := &webhook.Webhooks{
		Model: state, Live: live, Reservations: env.Reservations, Events: env.Events,
		Cached: mgr.GetCache(), Classes: classes, Discovery: resources,
	}
	webhooks.Register(server)

	r.model, r.peers = state, env.Replicas
	r.webhooks.handler, r.webhooks.certificate = server.WebhookMux(), configurations.Certificate
	r.watchdog.Metrics, r.watchdog.Timeout = metrics.Registry, options.StallTimeout
	r.watchdog.Unloaded = func() []string { return r.cache.Informers.Unloaded(options.CacheSyncTimeout) }

	return errors.Join(
		mgr.Add(resources), mgr.Add(env.Replicas), mgr.Add(env.Events), mgr.Add(classes),
		netbird.SetUp(ctx, mgr, live, options.NetBird, options.ConfigurationName),
		mgr.Add(&r.watchdog), mgr.Add(newUnreadableReporter(live, &r.cache.Unreadable)), r.addChecks(ctx, mgr),
	)
}
