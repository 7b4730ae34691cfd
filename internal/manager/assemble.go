package manager

import (
	"context"
	"errors"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/client-go/dynamic"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrl "sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	ctrlwebhook "sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/kube/discovery"
	"github.com/tenure-project/tenure/internal/kube/events"
	"github.com/tenure-project/tenure/internal/kube/serve"
	"github.com/tenure-project/tenure/internal/manager/controller"
	"github.com/tenure-project/tenure/internal/manager/controller/accessrequest"
	"github.com/tenure-project/tenure/internal/manager/controller/additionalmetadata"
	"github.com/tenure-project/tenure/internal/manager/controller/budgets"
	"github.com/tenure-project/tenure/internal/manager/controller/configuration"
	"github.com/tenure-project/tenure/internal/manager/controller/count"
	"github.com/tenure-project/tenure/internal/manager/controller/hold"
	"github.com/tenure-project/tenure/internal/manager/controller/isolation"
	"github.com/tenure-project/tenure/internal/manager/controller/pool"
	"github.com/tenure-project/tenure/internal/manager/controller/replication"
	"github.com/tenure-project/tenure/internal/manager/controller/rulestatus"
	"github.com/tenure-project/tenure/internal/manager/controller/teardown"
	"github.com/tenure-project/tenure/internal/manager/controller/tenant"
	"github.com/tenure-project/tenure/internal/manager/controller/tenantclass"
	"github.com/tenure-project/tenure/internal/manager/controller/tenantowner"
	"github.com/tenure-project/tenure/internal/manager/controller/volume"
	"github.com/tenure-project/tenure/internal/manager/ledger"
	"github.com/tenure-project/tenure/internal/manager/metrics"
	"github.com/tenure-project/tenure/internal/manager/replicas"
	"github.com/tenure-project/tenure/internal/manager/webhook"
	netbird "github.com/tenure-project/tenure/internal/netbird/controller"
)

// assemble connects the model, the controllers and the webhooks.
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
	dynamicClient, err := dynamic.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	core, err := corev1client.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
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
	hostnames := discovery.NewHostnames(dynamicClient, resources)
	quotas := &budgets.Controllers{
		Env: env, Trigger: &triggers.budgets, RoutesChanged: func() { triggers.configuration.Add(options.ConfigurationName) },
	}
	teardowns := &teardown.Reconciler{
		Env: env, Force: options.ForceNamespaceCleanup, Grace: options.ForceNamespaceCleanupAfter, Progressed: triggers.tenants.Add,
	}
	configurations := &configuration.Reconciler{
		Env: env, Trigger: &triggers.configuration, Metered: quotas.Routes, Core: core.RESTClient(),
		Name: options.ConfigurationName, Settings: options.settings(), WebhookURL: options.WebhookURL, Installation: options.Installation,
		CapsuleProxyRuns: r.capsuleProxy != "", CapsuleIsBack: r.capsuleIsBack,
	}
	for _, c := range []interface {
		SetUp(context.Context, ctrl.Manager) error
	}{
		configurations, teardowns, quotas,
		&tenant.Reconciler{
			Env: env, Trigger: &triggers.tenants, Revocations: &triggers.revocations, Rejoins: &triggers.rejoins,
			Classes: classes, Teardown: teardowns.Condition, Routed: quotas.Routed,
		},
		&tenantclass.Reconciler{Env: env, Trigger: &triggers.classes},
		&accessrequest.Reconciler{Env: env, Trigger: &triggers.requests},
		&tenantowner.Reconciler{Env: env, Trigger: &triggers.tenantOwners},
		&isolation.Reconciler{Env: env, Trigger: &triggers.isolation, Hostnames: hostnames},
		&hold.Reconciler{Env: env, Namespace: options.Namespace},
		&volume.Labeller{Env: env, Trigger: &triggers.volumes},
		&volume.Matcher{Env: env, Trigger: &triggers.freeVolumes},
		&additionalmetadata.Reconciler{Env: env, Trigger: &triggers.additionalMetadata},
		&count.Reconciler{Env: env, Trigger: &triggers.counts},
		&rulestatus.Reconciler{Env: env, Trigger: &triggers.rules},
		&pool.Reconciler{Env: env},
		&replication.Reconciler{
			Env: env, ClassMembers: &triggers.classMembers, Config: mgr.GetConfig(), ConfigurationName: options.ConfigurationName,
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
		Cached: mgr.GetCache(), Classes: classes, HostnameIndex: hostnames, Discovery: resources,
	}
	webhooks.Register(server)

	r.Env, r.webhooks, r.configurations = env, server.WebhookMux(), configurations
	r.watchdog.Metrics, r.watchdog.Timeout = ctrlmetrics.Registry, options.StallTimeout
	r.watchdog.Unloaded = func() []string { return r.Informers.Unloaded(options.CacheSyncTimeout) }

	return errors.Join(
		mgr.Add(resources), mgr.Add(env.Replicas), mgr.Add(env.Events), mgr.Add(classes), mgr.Add(hostnames),
		netbird.SetUp(ctx, mgr, live, options.NetBird, options.ConfigurationName),
		mgr.Add(onLeader(&metrics.Collector{Cache: mgr.GetCache(), SharedQuotas: tenant.SharedQuotas, Effective: env.Effective})),
		mgr.Add(&r.watchdog), r.reportUnreadable(mgr), r.addChecks(ctx, mgr),
	)
}

// onLeader serves gauges only while this replica is the leader, so that they can be summed over replicas.
func onLeader(gauges prometheus.Collector) ctrl.RunnableFunc {
	return func(ctx context.Context) error {
		unregister, err := serve.Register(nil, gauges)
		defer unregister()
		if err == nil {
			<-ctx.Done()
		}
		return err
	}
}
