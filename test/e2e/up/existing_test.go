package up

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/up/sandbox"
	"github.com/tenure-project/tenure/internal/cli/up/sandbox/loopback"
	"github.com/tenure-project/tenure/internal/cli/up/sandbox/programs"
	"github.com/tenure-project/tenure/test/harness"
)

func whoIs(t *testing.T, config *rest.Config) string {
	t.Helper()
	var review authenticationv1.SelfSubjectReview
	harness.Must(t, clientFor(t, config).Create(t.Context(), &review))
	return review.Status.UserInfo.Username
}

// auditDeletions returns arguments for an API server, and a way to list the resources that admin has deleted from since.
func auditDeletions(t *testing.T) (args []string, deletions func() []string) {
	t.Helper()
	policyFile, logFile := filepath.Join(t.TempDir(), "policy"), filepath.Join(t.TempDir(), "log")
	harness.Must(t, os.WriteFile(policyFile, []byte(`
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [ResponseComplete]
rules: [{level: Metadata, users: [admin], verbs: [delete, deletecollection]}]`), 0o600))
	return []string{"--audit-policy-file=" + policyFile, "--audit-log-path=" + logFile}, func() (resources []string) {
		log, err := os.ReadFile(logFile)
		harness.Must(t, err)
		for line := range bytes.Lines(log) {
			var event auditv1.Event
			harness.Must(t, json.Unmarshal(line, &event))
			resources = append(resources, event.ObjectRef.Resource)
		}
		return resources
	}
}

func TestExistingControlPlane(t *testing.T) {
	found, err := programs.Finder{}.Find(t.Context())
	harness.Must(t, err)
	auditArgs, deletions := auditDeletions(t)
	controlPlane, err := sandbox.Start(t.Context(),
		sandbox.Options{Dir: t.TempDir(), Programs: found, Disposable: true, APIServerArgs: auditArgs})
	harness.Must(t, err)
	t.Cleanup(controlPlane.Stop)
	admin, adminFile := clientFor(t, controlPlane.Admin), filepath.Join(t.TempDir(), "kubeconfig")
	harness.Must(t, sandbox.WriteKubeconfig(adminFile, controlPlane.Admin))
	var port loopback.Port
	harness.Must(t, loopback.Assign(&port))

	// The counts of bindings on namespaces, mutating and validating webhook configurations.
	activeParts := func() []int {
		var bindings rbacv1.ClusterRoleBindingList
		var mutating admissionregistrationv1.MutatingWebhookConfigurationList
		var validating admissionregistrationv1.ValidatingWebhookConfigurationList
		for _, list := range []client.ObjectList{&bindings, &mutating, &validating} {
			harness.Must(t, admin.List(t.Context(), list, client.HasLabels{"projectcapsule.dev/created-by"}))
		}
		return []int{len(bindings.Items), len(mutating.Items), len(validating.Items)}
	}
	dir := t.TempDir()
	flags := []string{
		"--kubeconfig", adminFile, "--empty", "--namespace", "platform", "--service-account", "operator", "--proxy-port", port.String(),
	}
	s := start(t, dir, append(flags, "--ignored-username=bob")...)

	harness.Must(t, harness.Equal(processesOf(t, dir), nil))
	harness.Must(t, harness.Equal(activeParts(), []int{2, 1, 1}))
	harness.Must(t, harness.Equal(whoIs(t, configOf(t, dir, "admin")), "admin"))
	harness.Must(t, harness.Equal(whoIs(t, configOf(t, dir, "manager")), "system:serviceaccount:platform:operator"))
	harness.Must(t, harness.Equal(whoIs(t, configOf(t, dir, "proxy")), "system:serviceaccount:platform:operator-proxy"))
	var tenants v1beta2.TenantList
	harness.Must(t, admin.List(t.Context(), &tenants))
	harness.Must(t, harness.Equal(tenants.Items, nil))

	// The proxy accepts the certificates of the folder and those of the cluster.
	viaProxy := configOf(t, dir, "alice")
	harness.Must(t, harness.Equal(viaProxy.Host, port.HTTPS()))
	harness.Must(t, harness.Equal(whoIs(t, viaProxy), "alice"))
	carol, err := controlPlane.CA.IssueClient("carol")
	harness.Must(t, err)
	harness.Must(t, harness.Equal(whoIs(t, sandbox.CertificateConfig(viaProxy.Host, viaProxy.CAData, carol)), "carol"))

	// The feature flag has reached the proxy, which filters for alice and forwards for bob.
	harness.Must(t, harness.Equal(visibleNamespaces(t, dir, "alice"), nil))
	harness.Must(t, harness.Equal(apierrors.IsForbidden(clientFor(t, configOf(t, dir, "bob")).List(t.Context(), &corev1.NamespaceList{})),
		true))

	// The start has cleaned up once already.
	inOrder := deletions()
	harness.Must(t, harness.Equal(inOrder[:3], []string{"clusterrolebindings", "mutatingwebhookconfigurations", "validatingwebhookconfigurations"}))

	// A second run leaves the first alone, and any run leaves alone a folder that is not its own.
	wantFailure(t, upCommand(t.TempDir(), "--kubeconfig", adminFile), "another Tenure or Capsule manages this cluster")
	wantFailure(t, upCommand(filepath.Dir(adminFile)), `holds "kubeconfig"`, "did not make it")
	files, err := os.ReadDir(filepath.Dir(adminFile))
	harness.Must(t, errors.Join(err, harness.Equal(len(files), 1), harness.Equal(deletions(), inOrder)))
	harness.Must(t, s.command.Process.Signal(syscall.SIGTERM))
	harness.Must(t, harness.Equal(s.wait(t), 0))
	harness.Must(t, harness.Equal(activeParts(), []int{0, 0, 0}))
	harness.Must(t, harness.Equal(deletions(), slices.Concat(inOrder, []string{"configmaps"}, inOrder)))

	t.Run("cleans up after a command that cannot start", func(t *testing.T) {
		wantFailure(t, upCommand(dir, append(flags, "--", "no-such-program")...), "no-such-program")
		harness.Must(t, harness.Equal(activeParts(), []int{0, 0, 0}))
	})
	t.Run("passes a signal on to the command", func(t *testing.T) {
		s := start(t, dir, append(flags, "--", "sh", "-c", "echo waiting; exec sleep 600")...)
		harness.Eventually(t, func() error { return harness.Contains(s.output(t), "waiting") })
		harness.Must(t, s.command.Process.Signal(syscall.SIGTERM))
		harness.Must(t, harness.Equal(s.wait(t), 128+int(syscall.SIGTERM)))
		harness.Must(t, harness.Equal(activeParts(), []int{0, 0, 0}))
	})
}

func TestServerElsewhereIsRejectedWithoutARequest(t *testing.T) {
	// The kubeconfig sends any request to this fake, so that none could leave the machine.
	var requests atomic.Int32
	fake := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.WriteHeader(http.StatusBadGateway)
	}))
	defer fake.Close()
	file := filepath.Join(t.TempDir(), "kubeconfig")
	harness.Must(t, os.WriteFile(file, []byte(`
clusters: [{name: far, cluster: {server: "https://cluster.invalid", proxy-url: "`+fake.URL+`"}}]
contexts: [{name: far, context: {cluster: far}}]
current-context: far`), 0o600))

	wantFailure(t, upCommand(t.TempDir(), "--kubeconfig", file), "cluster.invalid", "not on this machine")
	harness.Must(t, harness.Equal(requests.Load(), 0))
}
