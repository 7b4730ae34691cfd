package harness

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tenure-project/tenure/internal/cli/up/sandbox"
	"github.com/tenure-project/tenure/internal/cli/up/sandbox/loopback"
	"github.com/tenure-project/tenure/internal/cli/up/sandbox/process"
	"github.com/tenure-project/tenure/internal/kube/await"
	"github.com/tenure-project/tenure/internal/kube/pki"
)

const stopGrace = 10 * time.Second

// Replica is one manager or proxy process. It keeps its ports across restarts.
type Replica struct {
	// Port serves the webhooks or the proxy.
	Port, MetricsPort, ProbePort loopback.Port

	commandLine []string
	// extraFlags are those of the present start alone.
	extraFlags []string
	logPath    string
	// scraper is a token that may read metrics.
	scraper string
	process *process.Process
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
	if !replica.Exited() {
		t.Fatalf("with %q the proxy neither started nor exited:\n%s", flags, replica.Log(t))
	}
	if replica.process.Succeeded() {
		t.Fatalf("with %q the proxy exited with status zero:\n%s", flags, replica.Log(t))
	}
	return replica.Log(t)
}

// RestartManagers stops all managers, calls meanwhile, and starts them with further flags. The
// test must run alone, and end by restarting them without.
func (c *Cluster) RestartManagers(t *testing.T, meanwhile func(), flags ...string) {
	t.Helper()
	for _, manager := range c.Managers {
		manager.Stop()
	}
	meanwhile()
	for _, manager := range c.Managers {
		manager.extraFlags = flags
		Must(t, manager.launch())
	}
	for _, manager := range c.Managers {
		Must(t, manager.awaitReady(context.WithoutCancel(t.Context())))
	}
}

// Start runs a replica that was stopped or killed, and waits until it is ready.
func (r *Replica) Start(t *testing.T) {
	t.Helper()
	Must(t, r.launch())
	r.AwaitReady(t)
}

// Launch is Start without the wait, and with flags in place of any further ones that it had.
func (r *Replica) Launch(t *testing.T, flags ...string) {
	t.Helper()
	r.extraFlags = flags
	Must(t, r.launch())
}

// AwaitReady ends the test if the replica exits, or never turns ready.
func (r *Replica) AwaitReady(t *testing.T) {
	t.Helper()
	Must(t, r.awaitReady(context.WithoutCancel(t.Context())))
}

// Exited reports whether the process has ended.
func (r *Replica) Exited() bool {
	select {
	case <-r.process.Done():
		return true
	default:
		return false
	}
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
	text, err := fetch(t.Context(), r.MetricsPort, "/metrics", r.scraper)
	Must(t, err)
	return text
}

// MetricsAs asks for /metrics with a token, and returns an error with any answer but 200.
func (r *Replica) MetricsAs(ctx context.Context, token string) error {
	_, err := fetch(ctx, r.MetricsPort, "/metrics", token)
	return err
}

// Metric returns the value of a series, spelled with its labels as /metrics has it.
func (r *Replica) Metric(ctx context.Context, series string) (float64, error) {
	text, err := fetch(ctx, r.MetricsPort, "/metrics", r.scraper)
	for line := range strings.Lines(text) {
		if value, found := strings.CutPrefix(line, series+" "); found {
			return strconv.ParseFloat(strings.TrimSpace(value), 64)
		}
	}
	return 0, errors.Join(fmt.Errorf("there is no series %s", series), err)
}

// Probe returns nil if a path of the probe port answers 200, and otherwise an error with the answer.
func (r *Replica) Probe(ctx context.Context, path string) error {
	_, err := fetch(ctx, r.ProbePort, path, "")
	return err
}

func fetch(ctx context.Context, port loopback.Port, path, token string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+port.Address()+path, nil)
	if err != nil {
		return "", err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s answers %s: %s", path, response.Status, text)
	}
	return string(text), err
}

func (r *Replica) launch() (err error) {
	r.process, err = process.Start(exec.Command(r.commandLine[0], slices.Concat(r.commandLine[1:], r.extraFlags)...), r.logPath)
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
	r := &Replica{logPath: c.path(UniqueName(role) + ".log"), scraper: c.scraper}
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
	config, err := c.installer.AccountConfig(ctx, c.installer.Manager())
	if err != nil {
		return err
	}
	if err := sandbox.WriteKubeconfig(c.path("manager.kubeconfig"), config); err != nil {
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
	config, err := c.installer.AccountConfig(ctx, c.installer.Proxy())
	if err != nil {
		return err
	}
	serving, err := c.ControlPlane.CA.IssueServer(loopback.Host, "localhost")
	if err != nil {
		return err
	}
	if err := errors.Join(
		sandbox.WriteKubeconfig(c.path("proxy.kubeconfig"), config),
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
