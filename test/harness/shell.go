package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// Shell runs commands from the manual in a folder, as the user, and stops at the first that fails.
// It has kubectl, helm and tenure on its PATH, and returns standard output and error together.
func (u *User) Shell(t *testing.T, dir, script string) (string, error) {
	t.Helper()
	helm, err := helmProgram()
	Must(t, err)
	bin := t.TempDir()
	for name, program := range map[string]string{"helm": helm, "kubectl": u.cluster.programs.Kubectl, "tenure": u.cluster.binary} {
		Must(t, os.Symlink(program, filepath.Join(bin, name)))
	}
	command, home := exec.CommandContext(t.Context(), "sh", "-exc", script), u.Kubeconfig+".helm"
	command.Dir = dir
	command.Env = append(
		slices.DeleteFunc(u.KubectlCommand(t).Env, func(variable string) bool { return strings.HasPrefix(variable, "HELM_") }),
		"PATH="+bin+string(filepath.ListSeparator)+os.Getenv("PATH"), "HELM_CACHE_HOME="+home, "HELM_CONFIG_HOME="+home,
		"HELM_DATA_HOME="+home,
	)
	output, err := command.CombinedOutput()
	return string(output), err
}

// MustShell is Shell, and ends the test if a command fails.
func (u *User) MustShell(t *testing.T, dir, script string) string {
	t.Helper()
	output, err := u.Shell(t, dir, script)
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return output
}

// InstallSteps returns the commands of the numbered steps in docs/install.md. The fourth has no block of its own.
func InstallSteps(t *testing.T) (build, install, tenant, kubeconfig string) {
	t.Helper()
	var steps []string
	for _, block := range regexp.MustCompile("(?s)\n   ```sh(\n.*?)   ```").FindAllStringSubmatch(DocsPage(t, "install.md"), -1) {
		steps = append(steps, strings.ReplaceAll(block[1], "\n   ", "\n"))
	}
	Must(t, Equal(len(steps), 4))
	return steps[0], steps[1], steps[2], steps[3]
}
