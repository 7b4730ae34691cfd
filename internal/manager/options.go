package manager

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"time"

	"github.com/spf13/pflag"

	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/kube/cache/freshness"
	"github.com/tenure-project/tenure/internal/kube/serve"
	"github.com/tenure-project/tenure/internal/manager/controller/configuration"
	"github.com/tenure-project/tenure/internal/netbird/controller"
)

// Options configures a manager replica. AddFlags says what each field means.
type Options struct {
	Features

	ConfigurationName string
	Namespace         string
	ServiceAccount    string

	Installation configuration.Installation

	LeaderElection                 bool
	Workers                        int
	CacheSyncTimeout, StallTimeout time.Duration
	MaxStaleness                   time.Duration
	ShutdownDelay                  time.Duration

	WebhookHost string
	WebhookPort int
	WebhookURL  string
	Metrics     serve.MetricsOptions
	ProbeAddr   string
}

// Features are the flags that change behaviour, shared by `tenure manager` and `tenure up`.
type Features struct {
	ForceNamespaceCleanup      bool
	ForceNamespaceCleanupAfter time.Duration

	LabelObjects     bool
	RetainNamespaces bool
	NetBird          controller.Options

	CustomQuotasReportOnly bool
}

// DefaultOptions returns the options of a manager started without flags.
func DefaultOptions() Options {
	return Options{
		Features:          Features{RetainNamespaces: true, ForceNamespaceCleanupAfter: 5 * time.Minute, NetBird: controller.DefaultOptions()},
		ConfigurationName: "default",
		Namespace:         os.Getenv("NAMESPACE"),
		ServiceAccount:    cmp.Or(os.Getenv("SERVICE_ACCOUNT"), "tenure"),
		Workers:           8,
		CacheSyncTimeout:  2 * time.Minute,
		StallTimeout:      5 * time.Minute,
		MaxStaleness:      freshness.DefaultBound,
		WebhookPort:       9443,
		Metrics:           serve.DefaultMetricsOptions(),
		ProbeAddr:         ":10080",
	}
}

// AddFlags binds the features to flags, with the current values as defaults.
func (f *Features) AddFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&f.LabelObjects, "label-objects", f.LabelObjects,
		"label every object that is written in a tenant namespace with its Tenant; costs a webhook call for each")
	flags.BoolVar(&f.ForceNamespaceCleanup, "force-namespace-cleanup", f.ForceNamespaceCleanup,
		"remove the finalizers of objects that hold a deleted tenant namespace, once it has no Pods")
	flags.DurationVar(&f.ForceNamespaceCleanupAfter, "force-namespace-cleanup-after", f.ForceNamespaceCleanupAfter,
		"how long after an object's own deletion its finalizers are removed")
	flags.BoolVar(&f.RetainNamespaces, "retain-namespaces", f.RetainNamespaces,
		"keep the namespaces of a deleted Tenant that has no spec.deletionPolicy")
	flags.BoolVar(&f.CustomQuotasReportOnly, "custom-quotas-report-only", f.CustomQuotasReportOnly,
		"count CustomQuotas and GlobalCustomQuotas, but let them refuse nothing")
	f.NetBird.AddFlags(flags)
}

// AddFlags binds the options to flags, with the current values as defaults.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	o.Features.AddFlags(flags)
	o.Installation.AddFlags(flags)
	flags.StringVar(&o.ConfigurationName, "configuration-name", o.ConfigurationName, "the active CapsuleConfiguration; created if missing")
	flags.StringVar(&o.Namespace, "namespace", o.Namespace, "the manager's own namespace (env NAMESPACE)")
	flags.StringVar(&o.ServiceAccount, "service-account", o.ServiceAccount,
		"the ServiceAccount that the manager runs as (env SERVICE_ACCOUNT)")
	flags.BoolVar(&o.LeaderElection, "enable-leader-election", o.LeaderElection,
		"let one replica reconcile while all answer webhooks; required with several replicas")
	flags.IntVar(&o.Workers, "workers", o.Workers, "objects that each controller reconciles at once")
	flags.DurationVar(&o.CacheSyncTimeout, "cache-sync-timeout", o.CacheSyncTimeout,
		"how long a cache's first sync may take before it counts as a stall")
	flags.DurationVar(&o.StallTimeout, "stall-timeout", o.StallTimeout,
		"how long a pass may run, or a queue stand still, before it counts as a stall")
	freshness.AddFlag(flags, &o.MaxStaleness)
	flags.DurationVar(&o.ShutdownDelay, "shutdown-delay", o.ShutdownDelay,
		"how long to keep answering after turning unready, while the Service notices")
	flags.StringVar(&o.WebhookHost, "webhook-host", o.WebhookHost, "the address to serve webhooks on (default all interfaces)")
	flags.IntVar(&o.WebhookPort, "webhook-port", o.WebhookPort, "the port to serve webhooks on")
	flags.StringVar(&o.WebhookURL, "webhook-url", o.WebhookURL,
		"the https URL at which the API server reaches the webhooks, for a manager outside the cluster")
	o.Metrics.AddFlags(flags)
	flags.StringVar(&o.ProbeAddr, "probe-addr", o.ProbeAddr, `the address of /healthz and /readyz, or "0" for none`)
}

func (o *Options) settings() model.ManagerSettings {
	return model.ManagerSettings{
		Namespace: o.Namespace, ServiceAccount: o.ServiceAccount,
		RetainNamespaces: o.RetainNamespaces, LabelObjects: o.LabelObjects, CustomQuotasReportOnly: o.CustomQuotasReportOnly,
		NetBirdNamespaces: o.NetBird.Namespaces,
	}
}

func (o *Options) validate() error {
	if o.Namespace == "" {
		return errors.New("the manager's namespace is unknown: set --namespace or the variable NAMESPACE")
	}
	if o.Workers < 1 {
		return fmt.Errorf("--workers is %d; it must be at least 1", o.Workers)
	}
	if o.ForceNamespaceCleanupAfter < time.Second {
		return fmt.Errorf("--force-namespace-cleanup-after is %s; it must be at least 1s", o.ForceNamespaceCleanupAfter)
	}
	if o.StallTimeout < time.Second {
		return fmt.Errorf("--stall-timeout is %s; it must be at least 1s", o.StallTimeout)
	}
	if o.WebhookURL != "" {
		if address, err := url.Parse(o.WebhookURL); err != nil || address.Scheme != "https" || address.Host == "" {
			return fmt.Errorf("--webhook-url is %q; it must look like https://host:port", o.WebhookURL)
		}
	}
	return errors.Join(freshness.CheckBound(o.MaxStaleness), o.Installation.Validate(), o.NetBird.Validate())
}
