package harness

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

// helmProgram builds the Helm that tools/helm pins, and returns its place in Go's build cache.
var helmProgram = sync.OnceValues(func() (string, error) {
	module, err := goOutput("env", "GOMOD")
	if err != nil {
		return "", err
	}
	return goOutput("tool", "-C", filepath.Join(filepath.Dir(module), "tools", "helm"), "-n", "helm")
})

// Helm runs the real Helm, and returns its standard output and error together.
func (u *User) Helm(t *testing.T, args ...string) (string, error) {
	t.Helper()
	program, err := helmProgram()
	Must(t, err)
	command := exec.CommandContext(t.Context(), program, args...)
	// The developer's own settings could name another cluster.
	command.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "HELM_") })
	home := u.Kubeconfig + ".helm"
	command.Env = append(command.Env, "KUBECONFIG="+u.Kubeconfig, "KUBECACHEDIR="+u.Kubeconfig+".cache",
		"HELM_CACHE_HOME="+home, "HELM_CONFIG_HOME="+home, "HELM_DATA_HOME="+home)
	output, err := command.CombinedOutput()
	return string(output), err
}

func goOutput(args ...string) (string, error) {
	var report bytes.Buffer
	command := exec.Command("go", args...)
	command.Stderr = &report
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", command, err, &report)
	}
	return strings.TrimSpace(string(output)), nil
}
