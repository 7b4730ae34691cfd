// Package manager wires the controllers and the admission webhooks into one process.
package manager

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"net/http"
	"os"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	ctrlcache "sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlconfig "sigs.k8s.io/controller-runtime/pkg/config"
	ctrl "sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tenure-project/tenure/api/netbird/v1alpha1"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/kube/cache"
	"github.com/tenure-project/tenure/internal/kube/install"
	"github.com/tenure-project/tenure/internal/kube/serve"
	"github.com/tenure-project/tenure/internal/manager/controller"
	"github.com/tenure-project/tenure/internal/manager/controller/configuration"
	"github.com/tenure-project/tenure/internal/manager/controller/tenant"
	"github.com/tenure-project/tenure/internal/manager/controller/volume"
	"github.com/tenure-project/tenure/internal/manager/stall"
)

// renewDeadline is the same as controller-runtime's default.
const renewDeadline = 10 * time.Second

// replica is the parts of one process that outlast the assembly.
type replica struct {
	serve.Replica
	controller.Env
	watchdog       stall.Watchdog
	webhooks       http.Handler
	configurations *configuration.Reconciler
	// capsuleProxy names that program's workload, if there was one at the start.
	capsuleProxy string
	// capsuleIsBack gets the finding that ends this replica.
	capsuleIsBack chan error
}

// Run runs one replica until the context ends.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	if err := options.validate(); err != nil {
		return err
	}
	r := &replica{capsuleIsBack: make(chan error, 1)}
	r.Informers.Bound, r.Precondition = options.MaxStaleness, r.checkCapsule
	mgr, err := r.newManager(ctx, serve.Config(config, "tenure-manager"), options)
	if mgr == nil || err != nil {
		return err
	}
	if r.capsuleProxy != "" {
		mgr.GetLogger().Info("Labelling objects with their Tenant, since capsule-proxy lists by those labels", "found", r.capsuleProxy)
		options.LabelObjects = true
	}
	if err := r.assemble(ctx, mgr, options); err != nil {
		return fmt.Errorf("setting up the manager: %w", err)
	}
	dropShared, sharedErr := serve.Register(prometheus.Labels{"component": "manager"}, append(r.Model.Series(), &r.Unreadable)...)
	defer dropShared()
	dropOwn, ownErr := serve.Register(nil, &r.watchdog)
	defer dropOwn()
	if err := errors.Join(sharedErr, ownErr); err != nil {
		return fmt.Errorf("registering metrics: %w", err)
	}
	return r.run(ctx, mgr, options)
}

// checkCapsule keeps a replica from starting while Capsule runs, since the two would undo each other's writes.
func (r *replica) checkCapsule(ctx context.Context, live client.Reader) (err error) {
	if err := install.CheckCapsuleStopped(ctx, live); err != nil {
		return err
	}
	r.capsuleProxy, err = install.FindCapsuleProxy(ctx, live)
	return err
}

// run keeps the model current, and the lead, until the last webhook call has been answered. controller-runtime's own
// webhook server stops after the caches do, and cancels the requests in flight.
func (r *replica) run(ctx context.Context, mgr ctrl.Manager, options Options) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(options.WebhookHost, strconv.Itoa(options.WebhookPort)))
	if err != nil {
		return fmt.Errorf("serving the webhooks: %w", err)
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		return r.configurations.Certificate(hello.Context())
	}}
	endpoint := serve.NewEndpoint(ctx, listener, config, r.webhooks, slog.LevelInfo)

	following, stopFollowing := context.WithCancel(context.WithoutCancel(ctx))
	defer stopFollowing()
	ended, served := make(chan error, 1), make(chan error, 1)
	go func() { ended <- mgr.Start(following) }()
	go func() {
		served <- serve.Run(ctx, "serving the webhooks", options.ShutdownDelay, func(context.Context) {}, endpoint)
	}()
	select {
	case err := <-ended:
		// A replica that has lost the lead must not linger, since its controllers may still be writing.
		return errors.Join(err, listener.Close())
	case err := <-r.capsuleIsBack:
		stopFollowing()
		return errors.Join(fmt.Errorf("stopping, to stand by after a restart: %w", err), listener.Close(), <-ended)
	case err := <-served:
		stopFollowing()
		return errors.Join(err, <-ended)
	}
}

func (r *replica) newManager(ctx context.Context, config *rest.Config, options Options) (ctrl.Manager, error) {
	// The cache holds only the objects that the manager reads.
	selection := cache.Selection(model.Manager, options.ConfigurationName)
	ownNamespace := ctrlcache.ByObject{Namespaces: map[string]ctrlcache.Config{options.Namespace: {}}}
	selection[&corev1.Secret{}], selection[&coordinationv1.Lease{}] = ownNamespace, ownNamespace
	selection[&corev1.PersistentVolumeClaim{}] = cache.Trimming(volume.TrimClaim)

	// Unlike the default lock, this one records no events, so a restart writes only Leases.
	host, hostErr := os.Hostname()
	identity := resourcelock.ResourceLockConfig{Identity: host + "_" + string(uuid.NewUUID())}
	lock, err := resourcelock.NewFromKubeconfig(
		resourcelock.LeasesResourceLock, options.Namespace, install.LeaderLease, identity, config, renewDeadline)
	if err := errors.Join(hostErr, err, tenant.SelectGenerated(selection)); err != nil {
		return nil, err
	}
	wanted := func(kind *model.Kind) bool {
		return kind.Group != v1alpha1.GroupVersion.Group || options.NetBird.Enabled()
	}
	return r.NewManager(ctx, config, wanted, ctrl.Options{
		Cache:     ctrlcache.Options{ByObject: selection},
		NewClient: newClient,
		// Otherwise a reconcile that follows another closely would repeat its writes.
		Client:                              client.Options{Cache: &client.CacheOptions{EnableReadYourWritesConsistency: new(true)}},
		LeaderElection:                      options.LeaderElection,
		LeaderElectionID:                    install.LeaderLease,
		LeaderElectionResourceLockInterface: lock,
		LeaderElectionReleaseOnCancel:       true,
		Metrics:                             options.Metrics.Server(),
		HealthProbeBindAddress:              options.ProbeAddr,
		Controller: ctrlconfig.Controller{
			MaxConcurrentReconciles: options.Workers,
			// Giving up would end the process, and admission with it. The watchdog reports it instead.
			CacheSyncTimeout:      math.MaxInt64,
			ReconciliationTimeout: 2 * time.Minute,
		},
	})
}
