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
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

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
	// Hosts are further names and addresses for the API server's certificate.
	Hosts []string
	// Prepare, if set, runs before the controller manager starts. Its garbage collector and its quotas
	// take half a minute to learn of a kind that is installed later.
	Prepare func(ctx context.Context, admin *rest.Config) error
	// Disposable trades the data's safety in a power cut for speed.
	Disposable bool
	// OnCrash, if set, is called when a program ends by itself. The error has the tail of its log.
	OnCrash func(error)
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
	apiServer                   *process.Process
	// abortStart ends the waits of Start.
	abortStart context.CancelCauseFunc
}

// Start returns once the API server is ready and the controller manager is reconciling.
func Start(ctx context.Context, options Options) (*ControlPlane, error) {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	c := &ControlPlane{options: options, abortStart: abort}
	if err := c.start(ctx); err != nil {
		c.Stop()
		return nil, err
	}
	return c, nil
}

// Stop ends the programs, each before the one that it depends on, and waits for them.
func (c *ControlPlane) Stop() {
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
	if err := awaitHealthy(ctx, "etcd", c.Etcd(), "/health"); err != nil {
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
func (c *ControlPlane) KillAPIServer() { c.apiServer.Kill() }

// StartAPIServer returns once the API server is ready, at the address that it had.
func (c *ControlPlane) StartAPIServer(ctx context.Context) (err error) {
	c.apiServer, err = c.run(c.options.Programs.APIServer, c.apiServerArgs(), statelessGrace)
	if err != nil {
		return err
	}
	return awaitHealthy(ctx, "the API server", c.Admin, "/readyz")
}

func (c *ControlPlane) run(path string, args []string, grace time.Duration) (*process.Process, error) {
	child, err := process.Start(exec.Command(path, args...), c.path("logs", filepath.Base(path)+".log"))
	if err != nil {
		return nil, err
	}
	c.stops = append(c.stops, func() { child.Stop(grace) })
	go func() {
		if report := child.AwaitCrash(); report != nil {
			if c.options.OnCrash != nil {
				c.options.OnCrash(report)
			}
			c.abortStart(report)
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

func awaitHealthy(ctx context.Context, what string, config *rest.Config, path string) error {
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	return await.Success(ctx, what, func(ctx context.Context) error {
		return client.RESTClient().Get().AbsPath(path).MaxRetries(0).Do(ctx).Error()
	})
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
	return CertificateConfig(c.apiPort.HTTPS(), c.CA.Cert, pair), nil
}

func (c *ControlPlane) path(elements ...string) string {
	return filepath.Join(c.options.Dir, filepath.Join(elements...))
}
