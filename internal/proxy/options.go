package proxy

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/component-base/featuregate"

	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/kube/cache/freshness"
	"github.com/tenure-project/tenure/internal/kube/serve"
	"github.com/tenure-project/tenure/internal/proxy/address"
	"github.com/tenure-project/tenure/internal/proxy/audit"
)

// The feature gates, named as in capsule-proxy.
const (
	clusterScopedGate     featuregate.Feature = "ProxyClusterScoped"
	skipImpersonationGate featuregate.Feature = "SkipImpersonationReview"
	allNamespacedGate     featuregate.Feature = "ProxyAllNamespaced"
)

// The authentication methods.
const (
	certificateMethod = "TLSCertificate"
	tokenMethod       = "BearerToken"
	forwardedMethod   = "XForwardedClientCert"
)

// Options configures a proxy replica. AddFlags says what each field means.
type Options struct {
	Features

	ConfigurationName string
	Namespace         string
	APIServer         string

	ListenHost        string
	ListenPort        int
	TLS               bool
	CertFile, KeyFile string
	ClientCAFile      string
	Metrics           serve.MetricsOptions
	ProbeAddr         string
	Profiling         bool
	ShutdownDelay     time.Duration
	MaxStaleness      time.Duration

	AuthMethods                []string
	ForwardedCertHeader        string
	ForwardedCertCAFile        string
	TrustedRanges              []string
	ImpersonationGroups        string
	IgnoredImpersonationGroups []string

	MaxReads, MaxWatches int

	Audit   audit.Options
	Public  address.Options
	Overlay OverlayOptions
}

// Features are the switches that change what is visible, shared by `tenure proxy` and `tenure up`.
type Features struct {
	Gates              featuregate.MutableVersionedFeatureGate
	Reflector          bool
	DisableCaching     bool
	UnconfinedSettings bool
	IgnoredUsers       []string
	IgnoredGroups      []string
}

// DefaultOptions returns the options of a proxy started without flags.
func DefaultOptions() Options {
	gates := featuregate.NewFeatureGate()
	off := featuregate.FeatureSpec{PreRelease: featuregate.Alpha}
	utilruntime.Must(gates.Add(map[featuregate.Feature]featuregate.FeatureSpec{
		clusterScopedGate: off, skipImpersonationGate: off, allNamespacedGate: off,
	}))
	return Options{
		Features:            Features{Gates: gates},
		ConfigurationName:   "default",
		Namespace:           os.Getenv("NAMESPACE"),
		ListenPort:          9001,
		TLS:                 true,
		Metrics:             serve.DefaultMetricsOptions(),
		ProbeAddr:           ":8081",
		AuthMethods:         []string{certificateMethod, tokenMethod},
		ForwardedCertHeader: "X-Forwarded-Client-Cert",
		MaxStaleness:        freshness.DefaultBound,
		MaxReads:            128,
		MaxWatches:          4096,
		Audit:               audit.DefaultOptions(),
		Overlay:             defaultOverlayOptions(),
	}
}

// AddFlags binds the features to flags, with the present values as defaults.
func (f *Features) AddFlags(flags *pflag.FlagSet) {
	flags.Func("feature-gates", "Name=true|false,...: ProxyClusterScoped (unset: both kinds of grant count), "+
		"SkipImpersonationReview, ProxyAllNamespaced, AllAlpha, AllBeta", f.Gates.Set)
	flags.BoolVar(&f.Reflector, "enable-reflector", f.Reflector, "show a namespace to the subjects of the RoleBindings in it")
	flags.BoolVar(&f.DisableCaching, "disable-caching", f.DisableCaching,
		"ask the API server for every access decision, and turn reflection off")
	flags.BoolVar(&f.UnconfinedSettings, "unconfined-proxy-settings", f.UnconfinedSettings,
		"let a ProxySetting open objects beyond its Tenant's; safe only where administrators alone write them")
	flags.StringSliceVar(&f.IgnoredUsers, "ignored-username", f.IgnoredUsers, "users whose requests are always forwarded")
	flags.StringSliceVar(&f.IgnoredGroups, "ignored-user-group", f.IgnoredGroups, "groups whose requests are always forwarded")
}

// AddFlags binds the options to flags, with the present values as defaults.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	o.Features.AddFlags(flags)
	o.Overlay.addFlags(flags)
	o.Public.AddFlags(flags)
	o.Audit.AddFlags(flags)
	flags.StringVar(&o.APIServer, "api-server", o.APIServer, "the https URL of the API server, in place of the one that was found")
	flags.StringVar(&o.ConfigurationName, "capsule-configuration-name", o.ConfigurationName,
		"the active CapsuleConfiguration, which must exist")
	flags.StringVar(&o.Namespace, "namespace", o.Namespace, "the proxy's own namespace (env NAMESPACE)")
	flags.StringVar(&o.ListenHost, "listening-host", o.ListenHost, "the address to serve on (default all interfaces)")
	flags.IntVar(&o.ListenPort, "listening-port", o.ListenPort, "the port to serve on")
	flags.BoolVar(&o.TLS, "enable-ssl", o.TLS, "serve TLS")
	flags.StringVar(&o.CertFile, "ssl-cert-path", o.CertFile, "the serving certificate; reloaded when it changes")
	flags.StringVar(&o.KeyFile, "ssl-key-path", o.KeyFile, "the serving certificate's key")
	flags.StringVar(&o.ClientCAFile, "client-ca-file", o.ClientCAFile,
		"the CA of client certificates; reloaded when it changes (default the one that the API server publishes)")
	o.Metrics.AddFlags(flags)
	flags.StringVar(&o.ProbeAddr, "probe-addr", o.ProbeAddr, `the address of /healthz and /readyz, or "0" for none`)
	flags.BoolVar(&o.Profiling, "enable-pprof", o.Profiling, "serve profiles on port 8082")
	flags.DurationVar(&o.ShutdownDelay, "shutdown-delay", o.ShutdownDelay,
		"how long to keep serving after turning unready, while load balancers notice")
	freshness.AddFlag(flags, &o.MaxStaleness)
	flags.StringSliceVar(&o.AuthMethods, "auth-preferred-types", o.AuthMethods,
		"the methods to try, in order: TLSCertificate, BearerToken, XForwardedClientCert")
	flags.StringVar(&o.ForwardedCertHeader, "xfcc-header-name", o.ForwardedCertHeader, "the header of forwarded client certificates")
	flags.StringVar(&o.ForwardedCertCAFile, "xfcc-ca-file", o.ForwardedCertCAFile,
		"the CA of forwarded client certificates (default --client-ca-file, if given)")
	flags.StringSliceVar(&o.TrustedRanges, "trusted-proxy-cidrs", o.TrustedRanges, "refuse connections from outside these ranges")
	flags.StringVar(&o.ImpersonationGroups, "impersonation-group-regexp", o.ImpersonationGroups,
		"keep only the impersonated groups that match")
	flags.StringSliceVar(&o.IgnoredImpersonationGroups, "ignored-impersonation-group", o.IgnoredImpersonationGroups,
		"drop the impersonated groups that match any of these expressions")
	flags.IntVar(&o.MaxReads, "max-reads-per-caller", o.MaxReads, "filtered gets and lists that the callers of one Tenant may have in flight")
	flags.IntVar(&o.MaxWatches, "max-watches-per-caller", o.MaxWatches, "filtered watches that the callers of one Tenant may have open")

	const noEffect = "accepted and without effect"
	flags.Duration("rolebindings-resync-period", 10*time.Hour, noEffect)
	flags.StringSlice("allowed-paths", []string{"/api", "/apis", "/version"}, noEffect)
	flags.String("oidc-username-claim", "preferred_username", noEffect)
	flags.Bool("enable-leader-election", false, noEffect)
	flags.Int("webhook-port", 9443, noEffect)
}

func (o *Options) validate() error {
	switch {
	case o.Namespace == "":
		return errors.New("the proxy's namespace is unknown: set --namespace or the variable NAMESPACE")
	case o.APIServer != "" && !strings.HasPrefix(o.APIServer, "https://"):
		return fmt.Errorf("--api-server is %q; it must start with https://", o.APIServer)
	case o.TLS && !o.overlayOnly() && (o.CertFile == "" || o.KeyFile == ""):
		return errors.New("TLS needs both --ssl-cert-path and --ssl-key-path")
	case !o.TLS && (o.CertFile != "" || o.KeyFile != ""):
		return errors.New("--ssl-cert-path and --ssl-key-path contradict --enable-ssl=false")
	case len(o.AuthMethods) == 0:
		return errors.New("--auth-preferred-types is empty, so nobody could be authenticated")
	case o.accepts(forwardedMethod) && len(o.TrustedRanges) == 0:
		return errors.New(forwardedMethod + " needs --trusted-proxy-cidrs, or anyone could send the header")
	case o.MaxReads < 1 || o.MaxWatches < 1:
		return fmt.Errorf("--max-reads-per-caller (%d) and --max-watches-per-caller (%d) must be at least 1", o.MaxReads, o.MaxWatches)
	}
	return errors.Join(freshness.CheckBound(o.MaxStaleness), o.Overlay.validate(), o.Public.Validate())
}

func (o *Options) overlayOnly() bool {
	return o.Overlay.Interface != "" && o.TLS && o.CertFile+o.KeyFile == ""
}

func (o *Options) accepts(method string) bool { return slices.Contains(o.AuthMethods, method) }

// Settings returns the features that the access model takes.
func (f *Features) Settings() access.Settings {
	settings := access.Settings{
		Unconfined: f.UnconfinedSettings, Reflection: f.Reflector && !f.DisableCaching,
		IgnoredUsers: f.IgnoredUsers, IgnoredGroups: f.IgnoredGroups,
	}
	switch {
	case f.Gates.Enabled(clusterScopedGate):
		settings.Mode = access.ResourcesOnly
	case f.Gates.ExplicitlySet(clusterScopedGate):
		settings.Mode = access.KindsOnly
	}
	return settings
}
