//go:build node

// Package install follows docs/install.md on a real node, from the image to the removal.
package install

import (
	"io"
	"net"
	"net/http"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/test/harness"
)

var cluster harness.NodeCluster

func TestMain(m *testing.M) { cluster.Run(m) }

// reader has the folder in which the page's commands leave alice's kubeconfig.
type reader struct{ dir string }

// Each step needs those before it, so a failure ends the test.
func TestTheInstallPage(t *testing.T) {
	r := reader{t.TempDir()}
	build, install, tenant, kubeconfig := harness.InstallSteps(t)
	t.Setenv("GOBIN", r.dir)
	local := strings.NewReplacer("registry.example.com", harness.Registry, "linux/amd64", "linux/"+runtime.GOARCH)
	harness.WantContains(t, cluster.ClusterAdmin.MustShell(t, cluster.Checkout, local.Replace(build+install)), "Problems: 0, warnings: 0")
	cluster.ClusterAdmin.MustShell(t, r.dir, tenant)

	alice := cluster.ServiceAccount(t, "people", "alice")
	harness.Eventually(t, func() error {
		return harness.Equal(alice.May(t, authorizationv1.ResourceAttributes{Verb: "create", Resource: "namespaces"}), true)
	})
	forward(t, "9001", "-n", harness.Namespace, "port-forward", "service/tenure-proxy", "9001:443")
	if output := cluster.ClusterAdmin.MustShell(t, r.dir, kubeconfig); !regexp.MustCompile(`NAME .*\noil-production .*\n$`).MatchString(output) {
		t.Fatalf("want only oil-production at the end of:\n%s", output)
	}

	// kubectl's port-forward ends when one of its connections is reset, as those of exec can be.
	cluster.ClusterAdmin.MustShell(t, r.dir, asAlice(`alice config set-cluster tenure --tls-server-name=localhost --server=https://$(
kubectl -n tenure-system get endpointslices -l kubernetes.io/service-name=tenure-proxy -o 'jsonpath={.items[0].endpoints[0].addresses[0]}'):9001`))

	_ = t.Run("no container has restarted", testNoRestart) &&
		t.Run("exec, logs and port-forward pass the proxy", r.testStreams) &&
		t.Run("a privileged Pod is refused", r.testPrivileged) &&
		t.Run("removal", r.testRemoval)
}

// forward runs kubectl until the test ends, and waits for it to listen.
func forward(t *testing.T, port string, args ...string) {
	t.Helper()
	command := cluster.ClusterAdmin.KubectlCommand(t, args...)
	harness.Must(t, command.Start())
	t.Cleanup(func() { _ = command.Wait() })
	harness.Eventually(t, func() error {
		// A connection would be passed on, and kubectl ends if the Pod resets one.
		listener, err := net.Listen("tcp", "127.0.0.1:"+port)
		if err == nil {
			_ = listener.Close()
		}
		return harness.Failed(err, "in use")
	})
}

// asAlice puts the page's function before a script.
func asAlice(script string) string {
	return `alice() { kubectl --kubeconfig=alice.kubeconfig -n oil-production "$@"; }` + "\n" + script
}

func testNoRestart(t *testing.T) {
	var pods corev1.PodList
	harness.Must(t, cluster.ClusterAdmin.List(t.Context(), &pods, client.InNamespace(harness.Namespace)))
	harness.WantEqual(t, len(pods.Items), 4)
	for _, pod := range pods.Items {
		harness.WantEqual(t, pod.Status.ContainerStatuses[0].RestartCount, 0)
	}
}

func (r reader) testStreams(t *testing.T) {
	cluster.ClusterAdmin.MustShell(t, r.dir, asAlice(`alice run web --image=`+harness.WorkloadImage+`
alice wait pod/web --for=condition=Ready --timeout=2m`))
	for _, webSockets := range []string{"true", "false"} {
		t.Setenv("KUBECTL_REMOTE_COMMAND_WEBSOCKETS", webSockets)
		output := cluster.ClusterAdmin.MustShell(t, r.dir, asAlice(`echo input | alice exec -i web -- workload arguments`))
		harness.WantContains(t, output, "\narguments\ninput\n")
	}
	harness.WantContains(t, cluster.ClusterAdmin.MustShell(t, r.dir, asAlice(`alice logs web`)), "serving on 8080")

	for port, webSockets := range map[string]string{"8001": "true", "8002": "false"} {
		t.Setenv("KUBECTL_PORT_FORWARD_WEBSOCKETS", webSockets)
		forward(t, port, "--kubeconfig", filepath.Join(r.dir, "alice.kubeconfig"), "-n", "oil-production", "port-forward", "web", port+":8080")
		response, err := http.Get("http://127.0.0.1:" + port)
		harness.Must(t, err)
		body, err := io.ReadAll(response.Body)
		harness.Must(t, err)
		harness.Must(t, response.Body.Close())
		harness.WantEqual(t, string(body), "hello from a Pod")
	}
}

func (r reader) testPrivileged(t *testing.T) {
	for script, refusal := range map[string]string{
		`alice run root --privileged --image=` + harness.WorkloadImage:                                   `violates PodSecurity "baseline`,
		`alice label namespace oil-production pod-security.kubernetes.io/enforce=privileged --overwrite`: "pod-security.kubernetes.io/enforce",
	} {
		output, err := cluster.ClusterAdmin.Shell(t, r.dir, asAlice(script))
		if _, answer, _ := strings.Cut(strings.ToLower(output), "forbidden"); err == nil || !strings.Contains(answer, strings.ToLower(refusal)) {
			t.Errorf("want a refusal with %q, got %v:\n%s", refusal, err, output)
		}
	}
}

func (r reader) testRemoval(t *testing.T) {
	_, section, _ := strings.Cut(harness.DocsPage(t, "install.md"), "## Removing")
	uninstall := harness.CodeBlocks(section, "sh")[0]
	output, err := cluster.ClusterAdmin.Shell(t, r.dir, uninstall)
	if err == nil {
		t.Fatalf("the release went while a Tenant has a namespace:\n%s", output)
	}
	harness.WantContains(t, output, "would keep their roles", "oil-production")
	cluster.AwaitActive(t)

	cluster.ClusterAdmin.MustShell(t, cluster.Checkout, `helm rollback tenure 1 -n tenure-system
helm upgrade tenure charts/tenure -n tenure-system --reuse-values --set uninstall.allowWithTenants=true
`+uninstall)
	cluster.AwaitGone(t, &appsv1.Deployment{ObjectMeta: harness.NamedIn(harness.Namespace, "tenure-manager")})
	left := cluster.ClusterAdmin.MustShell(t, r.dir, `kubectl create namespace afterwards
kubectl get validatingwebhookconfigurations,mutatingwebhookconfigurations,validatingadmissionpolicies,clusterrolebindings -o name`)
	harness.WantLacks(t, left, "/capsule", "/tenure")
	harness.WantContains(t, cluster.ClusterAdmin.MustShell(t, r.dir, `kubectl -n oil-production get pod web`), "Running")
}
