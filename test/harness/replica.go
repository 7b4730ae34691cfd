package harness

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/tenure-project/tenure/internal/await"
	"github.com/tenure-project/tenure/internal/kubeconfig"
	"github.com/tenure-project/tenure/internal/pki"
	"github.com/tenure-project/tenure/internal/sandbox/loopback"
	"github.com/tenure-project/tenure/internal/sandbox/process"
)

const stopGrace = 10 * time.Second

// Replica is one manager or proxy process. It keeps its ports across restarts.
type Replica struct {
	// Port serves the webhooks or the proxy.
	Port, MetricsPort, ProbePort loopback.Port

	commandLine []string
	logPath     string
	process     *process.Process
}

// StartProxy runs a further proxy until the test ends. The flags override the usual ones.
func (c *Cluster) StartProxy(t *testing.T, flags ...string) *Replica {
	t.Helper()
	replica, err := c.newProxy(flags...)
	Must(t, err)
	replica.Start(t)
	t.Cleanup(replica.Kill)
	return replica
}

// FailToStartProxy runs a proxy that must exit with a failure before it is ready, and returns what it wrote.
func (c *Cluster) FailToStartProxy(t *testing.T, flags ...string) string {
	t.Helper()
	replica, err := c.newProxy(flags...)
	Must(t, err)
	Must(t, replica.launch())
	defer replica.Kill()
	if replica.awaitReady(t.Context()) == nil {
		t.Fatalf("the proxy started with %q", flags)
	}
	select {
	case <-replica.process.Done():
	default:
		t.Fatalf("with %q the proxy neither started nor exited:\n%s", flags, replica.Log(t))
	}
	if replica.process.Succeeded() {
		t.Fatalf("with %q the proxy exited with status zero:\n%s", flags, replica.Log(t))
	}
	return replica.Log(t)
}

// Start runs a replica that was stopped or killed, and waits until it is ready.
func (r *Replica) Start(t *testing.T) {
	t.Helper()
	Must(t, r.launch())
	Must(t, r.awaitReady(context.WithoutCancel(t.Context())))
}

// Stop sends SIGTERM and waits. It reports whether the replica exited with status zero.
func (r *Replica) Stop() (clean bool) {
	r.process.Stop(stopGrace)
	return r.process.Succeeded()
}

// Kill ends the replica without warning.
func (r *Replica) Kill() { r.process.Kill() }

// Log returns all that the replica has written, over all its starts.
func (r *Replica) Log(t *testing.T) string {
	t.Helper()
	content, err := os.ReadFile(r.logPath)
	Must(t, err)
	return string(content)
}

// Metrics returns the text of /metrics.
func (r *Replica) Metrics(t *testing.T) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+r.MetricsPort.Address()+"/metrics", nil)
	Must(t, err)
	response, err := http.DefaultClient.Do(request)
	Must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	Must(t, err)
	return string(text)
}

func (r *Replica) launch() (err error) {
	r.process, err = process.Start(exec.Command(r.commandLine[0], r.commandLine[1:]...), r.logPath)
	return err
}

func (r *Replica) awaitReady(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	child := r.process
	go func() { cancel(child.ExitReport()) }()
	return await.Success(ctx, "the replica that logs to "+r.logPath, r.ProbePort.CheckReady)
}

func (c *Cluster) newReplica(role string) (*Replica, error) {
	r := &Replica{logPath: c.path(UniqueName(role) + ".log")}
	err := loopback.Assign(&r.Port, &r.MetricsPort, &r.ProbePort)
	r.commandLine = []string{
		c.binary, role, "--kubeconfig", c.path(role + ".kubeconfig"), "--namespace", Namespace,
		"--metrics-addr", r.MetricsPort.Address(), "--probe-addr", r.ProbePort.Address(),
	}
	return r, err
}

func (c *Cluster) launchAll(replicas []*Replica) error {
	for _, replica := range replicas {
		if err := replica.launch(); err != nil {
			return err
		}
		c.stops = append(c.stops, replica.Kill)
	}
	return nil
}

func (c *Cluster) startManagers(ctx context.Context, options Options) error {
	netBirdFlags, err := c.prepareNetBird(ctx, options.NetBird)
	if err != nil {
		return err
	}
	config, err := c.installer.ManagerConfig(ctx)
	if err != nil {
		return err
	}
	if err := kubeconfig.Write(c.path("manager.kubeconfig"), config); err != nil {
		return err
	}
	for range replicaCount {
		replica, err := c.newReplica("manager")
		if err != nil {
			return err
		}
		c.Managers = append(c.Managers, replica)
		if options.LoneManager {
			break
		}
	}
	webhookURL, err := c.startBalancer()
	if err != nil {
		return err
	}
	for _, replica := range c.Managers {
		replica.commandLine = append(replica.commandLine, "--service-account", ServiceAccount, "--enable-leader-election",
			"--webhook-host", loopback.Host, "--webhook-port", replica.Port.String(), "--webhook-url", webhookURL)
		replica.commandLine = append(replica.commandLine, netBirdFlags...)
		if options.LoneManager {
			replica.commandLine = append(replica.commandLine, "--enable-leader-election=false")
		}
	}
	return c.launchAll(c.Managers)
}

func (c *Cluster) startProxies(ctx context.Context) error {
	config, err := c.installer.ProxyConfig(ctx)
	if err != nil {
		return err
	}
	serving, err := c.ControlPlane.CA.IssueServer(loopback.Host, "localhost")
	if err != nil {
		return err
	}
	if err := errors.Join(
		kubeconfig.Write(c.path("proxy.kubeconfig"), config),
		pki.Files(c.path("proxy")).Save(serving),
		os.WriteFile(c.path("client-ca.crt"), c.ControlPlane.CA.Cert, 0o600),
	); err != nil {
		return err
	}
	for range replicaCount {
		replica, err := c.newProxy()
		if err != nil {
			return err
		}
		c.Proxies = append(c.Proxies, replica)
	}
	return c.launchAll(c.Proxies)
}

func (c *Cluster) newProxy(flags ...string) (*Replica, error) {
	replica, err := c.newReplica("proxy")
	serving := pki.Files(c.path("proxy"))
	replica.commandLine = slices.Concat(replica.commandLine, []string{
		"--listening-host", loopback.Host, "--listening-port", replica.Port.String(),
		"--ssl-cert-path", serving.Cert(), "--ssl-key-path", serving.Key(), "--client-ca-file", c.path("client-ca.crt"),
	}, flags)
	return replica, err
}
