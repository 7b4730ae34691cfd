package install

import (
	"regexp"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/tenure-project/tenure/test/harness"
)

// testManual runs the steps of docs/install.md that follow the install. A forwarded port replaces kubectl's.
func testManual(t *testing.T) {
	_, _, tenant, kubeconfig := harness.InstallSteps(t)
	cluster.ClusterAdmin.MustShell(t, t.TempDir(), tenant)
	// A reader takes longer over the next step than the provisioner binding does.
	alice := cluster.ServiceAccount(t, "people", "alice")
	harness.Eventually(t, func() error {
		return harness.Equal(alice.May(t, authorizationv1.ResourceAttributes{Verb: "create", Resource: "namespaces"}), true)
	})
	kubeconfig = strings.ReplaceAll(kubeconfig, "127.0.0.1:9001", cluster.Forward(t, "tenure-proxy", 443).Address())
	output := cluster.ClusterAdmin.MustShell(t, t.TempDir(), kubeconfig)
	if !regexp.MustCompile(`NAME .*\noil-production .*\n$`).MatchString(output) {
		t.Errorf("want only oil-production at the end of:\n%s", output)
	}
}
