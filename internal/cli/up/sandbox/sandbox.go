// Package sandbox runs a real Kubernetes control plane on loopback, for `tenure up` and for tests.
// It has no nodes and no scheduler, so Pods stay Pending.
package sandbox

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/tenure-project/tenure/internal/cli/up/kubeconfig"
	"github.com/tenure-project/tenure/internal/cli/up/sandbox/loopback"
	"github.com/tenure-project/tenure/internal/cli/up/sandbox/process"
	"github.com/tenure-project/tenure/internal/cli/up/sandbox/programs"
	"github.com/tenure-project/tenure/internal/kube/await"
	"github.com/tenure-project/tenure/internal/kube/pki"
)

// Only etcd has anything to save. The API server would spend a long grace period on open watches.
const (
	etcdGrace      = 10 * time.Second
	statelessGrace = 200 * time.Millisecond
)

// Options configures a control plane.
type Options struct {
	// Dir holds its data, keys and logs. A later start on the same folder finds the data again.
	Dir      string
	Programs programs.Set
	// APIServerArgs are added to the API server's arguments.
	APIServerArgs []string
	// Prepare, if set, runs before the controller manager starts. Its garbage collector and its quotas
	// take half a minute to learn of a kind that is installed later.
	Prepare func(ctx context.Context, admin *rest.Config) error
	// Disposable trades the data's safety in a power cut for speed.
	Disposable bool
}

// ControlPlane is a running etcd, API server and controller manager.
type ControlPlane struct {
	// Admin is a cluster administrator, in the group system:masters.
	Admin *rest.Config
	// CA signs the API server's certificate, and the client certificates that it accepts.
	CA pki.KeyPair

	options                     Options
	etcdPort, peerPort, apiPort loopback.Port
	stops                       []func()
	apiServer                   *program
	alive                       context.Context //nolint:containedctx // It is the control plane's lifetime, not a call's.
	fail                        context.CancelCauseFunc
}

// program is a child process. If it exits, the control plane fails, unless it was killed on purpose.
type program struct {
	*process.Process
	killed atomic.Bool
}

// Start returns once the API server is ready and the controller manager is reconciling.
func Start(ctx context.Context, options Options) (*ControlPlane, error) {
	c := &ControlPlane{options: options}
	c.alive, c.fail = context.WithCancelCause(context.WithoutCancel(ctx))
	ctx, cancel := c.WhileRunning(ctx)
	defer cancel()
	if err := c.start(ctx); err != nil {
		c.Stop()
		return nil, err
	}
	return c, nil
}

// WhileRunning returns a context that also ends when one of the programs does. Its cause then has
// the tail of that program's log.
func (c *ControlPlane) WhileRunning(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	forget := context.AfterFunc(c.alive, func() { cancel(context.Cause(c.alive)) })
	return ctx, func() { forget(); cancel(nil) }
}

// Stop ends the programs, each before the one that it depends on, and waits for them.
func (c *ControlPlane) Stop() {
	c.fail(errors.New("the control plane was stopped"))
	for _, stop := range slices.Backward(c.stops) {
		stop()
	}
}

func (c *ControlPlane) start(ctx context.Context) error {
	// Logs cover one run.
	if err := os.RemoveAll(c.path("logs")); err != nil {
		return err
	}
	if err := errors.Join(
		os.MkdirAll(c.path("logs"), 0o700),
		os.MkdirAll(c.path("pki"), 0o700),
		loopback.Assign(&c.etcdPort, &c.peerPort, &c.apiPort),
	); err != nil {
		return err
	}
	if err := c.issueCredentials(); err != nil {
		return err
	}
	client, err := kubernetes.NewForConfig(c.Admin)
	if err != nil {
		return err
	}

	if _, err := c.run(c.options.Programs.Etcd, c.etcdArgs(), etcdGrace); err != nil {
		return err
	}
	if err := await.Success(ctx, "etcd", c.checkEtcd); err != nil {
		return err
	}
	if err := c.StartAPIServer(ctx); err != nil {
		return err
	}
	if c.options.Prepare != nil {
		if err := c.options.Prepare(ctx, c.Admin); err != nil {
			return err
		}
	}
	if _, err := c.run(c.options.Programs.ControllerManager, c.controllerManagerArgs(), statelessGrace); err != nil {
		return err
	}
	return await.Success(ctx, "the controller manager", func(ctx context.Context) error { return checkControllers(ctx, client) })
}

// KillAPIServer simulates an outage, until StartAPIServer.
func (c *ControlPlane) KillAPIServer() {
	c.apiServer.killed.Store(true)
	c.apiServer.Kill()
}

// StartAPIServer returns once the API server is ready, at the address that it had.
func (c *ControlPlane) StartAPIServer(ctx context.Context) error {
	client, err := kubernetes.NewForConfig(c.Admin)
	if err != nil {
		return err
	}
	c.apiServer, err = c.run(c.options.Programs.APIServer, c.apiServerArgs(), statelessGrace)
	if err != nil {
		return err
	}
	return await.Success(ctx, "the API server", func(ctx context.Context) error {
		return client.RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
	})
}

func (c *ControlPlane) run(path string, args []string, grace time.Duration) (*program, error) {
	started, err := process.Start(exec.Command(path, args...), c.path("logs", filepath.Base(path)+".log"))
	if err != nil {
		return nil, err
	}
	child := &program{Process: started}
	c.stops = append(c.stops, func() { child.Stop(grace) })
	go func() {
		report := child.ExitReport()
		if !child.killed.Load() {
			c.fail(report)
		}
	}()
	return child, nil
}

// Etcd returns the address of etcd, with a client certificate for it.
func (c *ControlPlane) Etcd() *rest.Config {
	return &rest.Config{Host: c.etcdPort.HTTPS(), TLSClientConfig: rest.TLSClientConfig{
		CAFile: c.keys(etcdCA).Cert(), CertFile: c.keys(etcdClient).Cert(), KeyFile: c.keys(etcdClient).Key(),
	}}
}

func (c *ControlPlane) checkEtcd(ctx context.Context) error {
	client, err := kubernetes.NewForConfig(c.Etcd())
	if err != nil {
		return err
	}
	return client.RESTClient().Get().AbsPath("/health").Do(ctx).Error()
}

// checkControllers checks for the default ServiceAccount and the aggregated admin role, which Pods and owners need.
func checkControllers(ctx context.Context, client kubernetes.Interface) error {
	if _, err := client.CoreV1().ServiceAccounts(metav1.NamespaceDefault).Get(ctx, "default", metav1.GetOptions{}); err != nil {
		return err
	}
	admin, err := client.RbacV1().ClusterRoles().Get(ctx, "admin", metav1.GetOptions{})
	if err != nil {
		return err
	}
	// The rules of view are aggregated into edit and then into admin, so they arrive last.
	for _, rule := range admin.Rules {
		if slices.Contains(rule.Resources, "pods") && slices.Contains(rule.Verbs, "list") {
			return nil
		}
	}
	return errors.New("the ClusterRole admin is not aggregated yet")
}

// ClientConfig returns the config of a user with a new client certificate.
func (c *ControlPlane) ClientConfig(user string, groups ...string) (*rest.Config, error) {
	pair, err := c.CA.IssueClient(user, groups...)
	if err != nil {
		return nil, err
	}
	return kubeconfig.ForCertificate(c.apiPort.HTTPS(), c.CA.Cert, pair), nil
}

func (c *ControlPlane) path(elements ...string) string {
	return filepath.Join(c.options.Dir, filepath.Join(elements...))
}
