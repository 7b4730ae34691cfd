// Package overlay_test reaches the proxy over a real WireGuard link between two network namespaces.
package overlay_test

import (
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/netbird/management"
	"github.com/tenure-project/tenure/test/fakes/fakenetbird"
	"github.com/tenure-project/tenure/test/harness"
)

var cluster harness.Cluster

func TestMain(m *testing.M) { cluster.Run(m, harness.Options{}) }

const (
	proxyName = "demo.netbird-kubeapi-proxy.netbird.selfhosted"
	probes    = "127.0.0.1:8081"

	// stockKubeconfig is what `netbird kubernetes write-kubeconfig demo` writes.
	stockKubeconfig = `apiVersion: v1
kind: Config
clusters:
- {name: demo, cluster: {server: "https://` + proxyName + `", insecure-skip-tls-verify: true}}
users:
- {name: netbird, user: {token: none}}
contexts:
- {name: demo, context: {cluster: demo, user: netbird, namespace: default}}
current-context: demo
`
)

// The proxy's address is a prefix of the laptop's, as the server's own search would confuse.
var proxyAddress, laptopAddress = netip.MustParseAddr("100.64.0.1"), netip.MustParseAddr("100.64.0.12")

// network is a NetBird account with two peers: a pod that runs the proxy, and a user's laptop.
type network struct {
	account     *fakenetbird.Server
	pod, laptop *end
	user        management.User
	peer        management.Peer
	// team is the laptop's group, as Kubernetes knows it.
	team    v1beta2.Subject
	logPath string
}

// newNetwork starts the proxy before its interface exists, as in a pod.
func newNetwork(t *testing.T, flags ...string) *network {
	t.Helper()
	n := &network{account: fakenetbird.New(), logPath: filepath.Join(t.TempDir(), "proxy.log")}
	n.pod = newEnd(t, "", "192.0.2.1", proxyAddress)
	n.laptop = newEnd(t, fmt.Sprintf("%s %s\n", proxyAddress, proxyName), "192.0.2.2", laptopAddress)
	plug(t, n.pod, n.laptop)

	team := management.GroupRef{ID: "g-team", Name: harness.UniqueName("team")}
	n.team, n.user = harness.Group("netbird:"+team.Name), management.User{ID: harness.UniqueName("u"), Email: "alice@example.com"}
	n.peer = management.Peer{ID: "laptop", IP: laptopAddress.String(), UserID: n.user.ID, Groups: []management.GroupRef{team}}
	n.account.SetUser(n.user)
	n.account.SetPeer(n.peer)
	n.account.SetPeer(management.Peer{ID: "pod", IP: proxyAddress.String()})

	n.startProxy(t, flags)
	harness.Eventually(t, func() error { return n.probe(t, http.StatusInternalServerError) })
	n.pod.connect(t, n.laptop)
	n.laptop.connect(t, n.pod)
	harness.Eventually(t, func() error { return n.probe(t, http.StatusOK) })
	return n
}

func (n *network) startProxy(t *testing.T, flags []string) {
	t.Helper()
	server := httptest.NewServer(n.account)
	t.Cleanup(server.Close)
	n.pod.forwardLoopback(t, server.Listener.Addr().String())
	n.pod.forwardLoopback(t, strings.TrimPrefix(cluster.ControlPlane.Admin.Host, "https://"))

	tokenFile := filepath.Join(t.TempDir(), "token")
	harness.Must(t, os.WriteFile(tokenFile, []byte(fakenetbird.ReadToken+"\n"), 0o600))
	log, err := os.Create(n.logPath)
	harness.Must(t, err)
	proxy := cluster.ProxyCommand(t, append([]string{
		"--api-server", cluster.ControlPlane.Admin.Host, "--netbird-interface", tunnel, "--netbird-refresh", "1s",
		"--netbird-management-url", server.URL, "--netbird-token-file", tokenFile, "--zap-log-level", "10",
	}, flags...)...)
	proxy.Stdout, proxy.Stderr = log, log
	n.pod.start(t, proxy)
	t.Cleanup(func() {
		// It was killed when the test's context ended.
		_ = proxy.Wait()
		log.Close()
		written, err := os.ReadFile(n.logPath)
		harness.Must(t, err)
		if strings.Contains(string(written), fakenetbird.ReadToken) {
			t.Error("the proxy logged its NetBird token")
		}
		if t.Failed() {
			t.Logf("the proxy's log ends:\n%s", written[max(0, len(written)-4000):])
		}
	})
}

func (n *network) probe(t *testing.T, want int) error {
	t.Helper()
	return expect(t, n.pod.client(netip.IPv4Unspecified()), "http://"+probes+"/readyz", nil, want)
}

// config is the stock kubeconfig for Go clients, whose connections start on the laptop.
func (n *network) config() *rest.Config {
	return &rest.Config{
		Host: "https://" + proxyAddress.String() + ":443", BearerToken: "none", TLSClientConfig: rest.TLSClientConfig{Insecure: true},
		Dial: n.laptop.dialFrom(laptopAddress), Proxy: http.ProxyURL(nil),
	}
}

// get asks from the laptop, and returns an error unless the answer has that status and all of the parts.
func (n *network) get(t *testing.T, path string, header http.Header, status int, parts ...string) error {
	t.Helper()
	return expect(t, n.laptop.client(laptopAddress), n.config().Host+path, header, status, parts...)
}

func (h *host) client(source netip.Addr) *http.Client {
	return &http.Client{Transport: &http.Transport{
		DialContext: h.dialFrom(source), DisableKeepAlives: true,
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true, ServerName: proxyName + "."},
	}}
}

func expect(t *testing.T, client *http.Client, url string, header http.Header, status int, parts ...string) error {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	harness.Must(t, err)
	request.Header = header
	if header == nil {
		request.Header = http.Header{}
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != status {
		return fmt.Errorf("want %d, got %d (%v): %s", status, response.StatusCode, err, body) //nolint:errorlint // It may be nil.
	}
	return harness.Contains(string(body), parts...)
}

// kubectl runs on the laptop, with the stock kubeconfig.
func (n *network) kubectl(t *testing.T, args ...string) (string, error) {
	t.Helper()
	folder := t.TempDir()
	kubeconfig := filepath.Join(folder, "config")
	harness.Must(t, os.WriteFile(kubeconfig, []byte(stockKubeconfig), 0o600))
	command := cluster.ClusterAdmin.KubectlCommand(t, args...)
	command.Env = append(command.Env, "KUBECONFIG="+kubeconfig, "KUBECACHEDIR="+folder)
	var output strings.Builder
	command.Stdout, command.Stderr = &output, &output
	n.laptop.start(t, command)
	err := command.Wait()
	return output.String(), err
}
