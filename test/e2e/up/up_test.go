package up

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/up/sandbox/loopback"
	"github.com/tenure-project/tenure/test/harness"
)

func visibleNamespaces(t *testing.T, dir, user string) []string {
	t.Helper()
	var list corev1.NamespaceList
	harness.Must(t, clientFor(t, configOf(t, dir, user)).List(t.Context(), &list))
	var names []string
	for _, namespace := range list.Items {
		names = append(names, namespace.Name)
	}
	return names
}

func TestFirstAndSecondStart(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state")
	first := start(t, dir)

	t.Run("shows a team, its developer's view and a refusal, as the README does", func(t *testing.T) {
		readme := harness.DocsPage(t, "../README.md")
		for _, shown := range []string{harness.CodeBlocks(readme, "yaml")[0], harness.CodeBlocks(readme, "text")[0]} {
			if !shows(first.output(t), shown) {
				t.Errorf("%s\nThe README shows:\n%s", first.output(t), shown)
			}
		}
	})
	t.Run("gives each owner their own view", func(t *testing.T) {
		output := runScript(t, newCheckout(t, dir), `for user in alice bob; do
			kubectl --kubeconfig .tenure/$user.kubeconfig get tenants,namespaces,storageclasses,persistentvolumes -o name | cut -d/ -f2
		done`)
		harness.WantEqual(t, squeeze(output), "oil oil-production fast-disk shared-disk gas gas-production shared-disk gas-archive")
	})
	t.Run("keeps log lines off the terminal", func(t *testing.T) {
		harness.Must(t, harness.Equal(regexp.MustCompile(`.*\d\d:\d\d:\d\d.*`).FindString(first.output(t)), ""))
	})
	t.Run("suggests commands that work", func(t *testing.T) {
		script := "set -e\n"
		for line := range strings.Lines(first.output(t)) {
			if strings.HasPrefix(line, "  kubectl ") || strings.HasPrefix(line, "  export ") {
				script += line
			}
		}
		shell := exec.Command("sh", "-c", script)
		shell.Env = append(os.Environ(), "KUBECACHEDIR="+t.TempDir())
		output, err := shell.CombinedOutput()
		if err != nil {
			t.Fatalf("%s\n%s", script, output)
		}
		harness.Must(t, harness.Equal(visibleNamespaces(t, dir, "alice"), []string{"oil-production", "oil-staging"}))
	})
	t.Run("keeps its folder private", func(t *testing.T) {
		for name, mode := range map[string]os.FileMode{".": 0o700, "admin.kubeconfig": 0o600, "alice.kubeconfig": 0o600} {
			info, err := os.Stat(filepath.Join(dir, name))
			harness.Must(t, err)
			harness.Must(t, harness.Equal(info.Mode().Perm(), mode))
		}
		log, err := os.ReadFile(filepath.Join(dir, "tenure.log"))
		harness.Must(t, err)
		for _, account := range []string{"manager", "proxy"} {
			harness.Must(t, harness.Equal(strings.Contains(string(log)+first.output(t), configOf(t, dir, account).BearerToken), false))
		}
	})
	t.Run("has users and no administrators", func(t *testing.T) {
		var configuration v1beta2.CapsuleConfiguration
		harness.Must(t, clientFor(t, configOf(t, dir, "admin")).Get(t.Context(), client.ObjectKey{Name: "default"}, &configuration))
		harness.Must(t, harness.Equal(configuration.Spec.Users, []v1beta2.Subject{harness.Group("projectcapsule.dev")}))
		harness.Must(t, harness.Equal(configuration.Spec.Administrators, nil))
	})
	t.Run("is healthy to tenure doctor", func(t *testing.T) {
		output, err := exec.Command(binary, "doctor", "--kubeconfig", filepath.Join(dir, "admin.kubeconfig")).CombinedOutput()
		harness.Must(t, harness.Contains(string(output), "runs outside the cluster", "The webhooks answer at 127.0.0.1:",
			"Problems: 0, warnings: 0, unchecked: 0"))
		harness.Must(t, err)
	})
	t.Run("answers a bad token with 401", func(t *testing.T) {
		config := rest.AnonymousClientConfig(configOf(t, dir, "alice"))
		config.BearerToken = "not-a-token"
		if err := clientFor(t, config).List(t.Context(), &corev1.NamespaceList{}); !apierrors.IsUnauthorized(err) {
			t.Errorf("got %v", err)
		}
	})
	t.Run("works with its two admission plugins", func(t *testing.T) { checkAdmissionPlugins(t, dir) })
	t.Run("runs the manual's commands", func(t *testing.T) { checkManual(t, dir) })
	t.Run("rejects a second run in the folder", func(t *testing.T) {
		wantFailure(t, upCommand(dir), dir, "in use")
		ready, err := os.ReadFile(filepath.Join(dir, "ready"))
		harness.Must(t, err)
		harness.Must(t, harness.Equal(ready, nil))
	})

	harness.Must(t, clientFor(t, configOf(t, dir, "admin")).Patch(t.Context(), &v1beta2.Tenant{ObjectMeta: harness.Named("oil")},
		client.RawPatch("application/merge-patch+json", []byte(`{"spec":{"namespaceOptions":{"quota":7}}}`))))
	// A folder from an earlier release may have a namespace that an example wants.
	runScript(t, newCheckout(t, dir), "kubectl delete tenant search; kubectl label namespace search-dev capsule.clastix.io/tenant-")
	harness.Must(t, harness.Equal(len(processesOf(t, dir)), 3))
	harness.Must(t, harness.Equal(first.interrupt(t), 0))

	t.Run("runs a command on the same data and exits with its status", func(t *testing.T) {
		second := upCommand(dir, "--", "sh", "-c",
			`test -e "$0/ready" && kubectl get tenant oil -o jsonpath='{.spec.namespaceOptions.quota} {.status.namespaces}'`+
				` && cat && exit 7`, dir)
		var report bytes.Buffer
		second.Env = append(os.Environ(), "KUBECACHEDIR="+t.TempDir())
		second.Stdin, second.Stderr = strings.NewReader(" typed"), &report
		output, _ := second.Output()
		if second.ProcessState.ExitCode() != 7 || string(output) != `7 ["oil-production","oil-staging"] typed` {
			t.Errorf("%s, with output %q and report:\n%s", second.ProcessState, output, &report)
		}
		harness.WantContains(t, report.String(), "Leaving out the example Tenant search", "shop/web:1 in shop-dev: admitted")
		wantStopped(t, dir)
	})
}

func TestInterruptDuringTheStart(t *testing.T) {
	dir := t.TempDir()
	s := launch(t, dir)
	harness.Eventually(t, func() error { return harness.Equal(processesOf(t, dir)["kube-apiserver"] != 0, true) })
	harness.Must(t, harness.Equal(s.interrupt(t), 0))
}

func TestBadInputIsNamed(t *testing.T) {
	listener, busy, err := loopback.Port(0).Listen()
	harness.Must(t, err)
	defer listener.Close()
	absent := filepath.Join(t.TempDir(), "absent")

	for want, args := range map[string][]string{
		"address already in use": {"--proxy-port", busy.String()},
		"--proxy-port is 70000":  {"--proxy-port", "70000"},
		`namespace "Not_Valid"`:  {"--namespace", "Not_Valid"},
		"--kubeconfig " + absent: {"--kubeconfig", absent},
		"control plane programs": {"--bin-dir", absent},
		"goes after --":          {"kubectl"},
	} {
		wantFailure(t, upCommand(t.TempDir(), args...), want)
	}
}

func wantFailure(t *testing.T, command *exec.Cmd, parts ...string) {
	t.Helper()
	output, err := command.CombinedOutput()
	if err == nil {
		t.Fatalf("%v succeeded:\n%s", command.Args, output)
	}
	harness.Must(t, harness.Contains(string(output), parts...))
}
