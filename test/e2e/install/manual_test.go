package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/tenure-project/tenure/test/harness"
)

// testManual runs the steps of docs/install.md that follow the install. A forwarded port replaces kubectl's.
func testManual(t *testing.T) {
	page, err := os.ReadFile("../../../docs/install.md")
	harness.Must(t, err)
	steps := regexp.MustCompile("(?s)   ```sh\n(.*?)   ```").FindAllStringSubmatch(string(page), -1)
	harness.Must(t, harness.Equal(len(steps), 4))

	local := strings.NewReplacer("\n   ", "\n", "127.0.0.1:9001", cluster.Forward(t, "tenure-proxy", 443).Address())
	run := func(step string) string {
		kubectl := cluster.ClusterAdmin.KubectlCommand(t)
		shell := exec.CommandContext(t.Context(), "sh", "-ec", local.Replace(step))
		shell.Dir, shell.Env = t.TempDir(), kubectl.Env
		shell.Env = append(shell.Env, "PATH="+filepath.Dir(kubectl.Path)+":"+os.Getenv("PATH"))
		output, err := shell.CombinedOutput()
		if err != nil {
			t.Fatalf("%s\n%v\n%s", step, err, output)
		}
		return string(output)
	}
	run(steps[2][1])
	// A reader takes longer over the next step than the provisioner binding does.
	alice := cluster.ServiceAccount(t, "people", "alice")
	harness.Eventually(t, func() error {
		return harness.Equal(alice.May(t, authorizationv1.ResourceAttributes{Verb: "create", Resource: "namespaces"}), true)
	})
	if output := run(steps[3][1]); !regexp.MustCompile(`NAME .*\noil-production .*\n$`).MatchString(output) {
		t.Errorf("want only oil-production at the end of:\n%s", output)
	}
}
