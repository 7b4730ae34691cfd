package harness

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/cli/up/sandbox/loopback"
	"github.com/tenure-project/tenure/internal/kube/install"
)

// The chart is installed as Release, with an image in Repository. Nothing is ever pulled from there.
const (
	Release    = "tenure"
	Repository = "registry.invalid/tenure"
)

// ChartCluster is a cluster without Tenure, for tests that install the chart. A fake node
// runs the chart's Pods as local processes, and a fake network carries calls to Services. Managers and
// Proxies stay empty, and Administrator is one only if the configuration names it.
//
//	var cluster harness.ChartCluster
//
//	func TestMain(m *testing.M) { cluster.Run(m) }
type ChartCluster struct {
	Cluster
	// Checkout is the top folder of this checkout, and Chart that of its chart.
	Checkout, Chart string
	// Namespace is the release's. Unless it is set before Run, it is the usual one.
	Namespace string

	node *node
}

// Run starts the cluster, runs the tests, and exits. Call it from TestMain.
func (c *ChartCluster) Run(m *testing.M) { c.run(m, c.startWithFakeNode) }

func (c *ChartCluster) startWithFakeNode(ctx context.Context) error {
	c.node = &node{cluster: &c.Cluster}
	egressArg, err := c.node.serveEgress()
	if err != nil {
		return err
	}
	if err := c.startEmpty(ctx, egressArg); err != nil {
		return err
	}
	c.stops = append(c.stops, c.node.start(ctx))
	return nil
}

func (c *ChartCluster) startEmpty(ctx context.Context, apiServerArgs ...string) error {
	module, err := goOutput("env", "GOMOD")
	if err != nil {
		return err
	}
	c.Namespace, c.Checkout = cmp.Or(c.Namespace, Namespace), filepath.Dir(module)
	c.Chart = filepath.Join(c.Checkout, "charts", "tenure")
	if err := c.startControlPlane(ctx, apiServerArgs, nil); err != nil {
		return err
	}
	c.installer, err = install.New(c.ControlPlane.Admin, install.Identity{Namespace: c.Namespace, ServiceAccount: ServiceAccount})
	return err
}

// InstallChart runs `helm upgrade --install --wait` with further arguments, and waits until the configuration is in force.
func (c *ChartCluster) InstallChart(t *testing.T, args ...string) {
	t.Helper()
	if output, err := c.TryChart(t, c.Chart, args...); err != nil {
		t.Fatalf("helm: %v\n%s", err, output)
	}
	c.AwaitActive(t)
}

// TryChart runs `helm upgrade --install --wait` on a chart, and returns what Helm wrote.
func (c *ChartCluster) TryChart(t *testing.T, chart string, args ...string) (string, error) {
	t.Helper()
	usual := []string{"upgrade", "--install", Release, chart, "--namespace", c.Namespace, "--create-namespace", "--wait", "--timeout=3m"}
	usual = append(usual, "--set=image.repository="+Repository)
	return c.ClusterAdmin.Helm(t, append(usual, args...)...)
}

// UninstallChart runs `helm uninstall`, which waits for the chart's last Job.
func (c *ChartCluster) UninstallChart(t *testing.T) {
	t.Helper()
	if output, err := c.ClusterAdmin.Helm(t, "uninstall", Release, "--namespace", c.Namespace, "--timeout=3m"); err != nil {
		t.Fatalf("helm: %v\n%s", err, output)
	}
}

// AwaitActive waits until the configuration named ConfigurationName is in force.
func (c *ChartCluster) AwaitActive(t *testing.T) {
	t.Helper()
	Eventually(t, func() error { return c.installer.CheckActive(t.Context(), ConfigurationName) })
}

// ViaService returns the same identity, going through the proxy's Service and trusting the authority that the proxy's Secret has now.
func (c *ChartCluster) ViaService(t *testing.T, user *User) *User {
	t.Helper()
	var secret corev1.Secret
	Must(t, c.ClusterAdmin.Get(t.Context(), client.ObjectKey{Namespace: c.Namespace, Name: "tenure-proxy-tls"}, &secret))
	port := c.Forward(t, "tenure-proxy", 443)
	return user.With(t, func(config *rest.Config) { config.Host, config.CAData = port.HTTPS(), secret.Data["ca.crt"] })
}

// Forward opens a local port to a Service of the release, until the test ends.
func (c *ChartCluster) Forward(t *testing.T, service string, port int32) loopback.Port {
	t.Helper()
	listener, local, err := loopback.Port(0).Listen()
	Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go acceptAll(listener, func(caller *bufferedConn) {
		if backend, err := c.node.dialService(func(s *corev1.Service) bool {
			return s.Namespace == c.Namespace && s.Name == service
		}, port); err == nil {
			splice(caller, backend)
		}
	})
	return local
}

// Pods returns the Pods that have a process now, of the component "manager" or "proxy".
func (c *ChartCluster) Pods(component string) []*Pod {
	return slices.DeleteFunc(c.node.running(), func(pod *Pod) bool { return pod.Labels["app.kubernetes.io/component"] != component })
}

// AwaitPods waits until a component has exactly that many Pods, all of them ready, and returns them.
func (c *ChartCluster) AwaitPods(t *testing.T, component string, count int) (pods []*Pod) {
	t.Helper()
	Eventually(t, func() error {
		pods = c.Pods(component)
		if len(pods) != count || slices.ContainsFunc(pods, func(pod *Pod) bool { return !pod.ready.Load() }) {
			return fmt.Errorf("want %d ready Pods of the %s; it has %d, ready or not", count, component, len(pods))
		}
		return nil
	})
	return pods
}
