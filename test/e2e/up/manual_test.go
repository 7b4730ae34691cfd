package up

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tenure-project/tenure/internal/cli/up/sandbox/programs"
	"github.com/tenure-project/tenure/test/harness"
)

func squeeze(text string) string { return strings.Join(strings.Fields(text), " ") }

// shows reports whether the output has what a page shows, in which "..." stands for any text.
func shows(output, shown string) bool {
	rest := squeeze(output)
	for part := range strings.SplitSeq(squeeze(shown), "...") {
		var found bool
		if _, rest, found = strings.Cut(rest, strings.TrimSpace(part)); !found {
			return false
		}
	}
	return true
}

// newCheckout returns a folder like the one in which a reader has started `tenure up`, with the programs in its bin.
func newCheckout(t *testing.T, state string) string {
	t.Helper()
	dir := t.TempDir()
	found, err := programs.Finder{}.Find(t.Context())
	harness.Must(t, err)
	helm, err := exec.Command("go", "tool", "-C", "../../../tools/helm", "-n", "helm").Output()
	harness.Must(t, err)
	harness.Must(t, os.CopyFS(filepath.Join(dir, "examples"), os.DirFS("../../../examples")))
	harness.Must(t, os.Mkdir(filepath.Join(dir, "bin"), 0o700))
	for name, target := range map[string]string{
		".tenure": state, "bin/tenure": binary, "bin/kubectl": found.Kubectl, "bin/helm": strings.TrimSpace(string(helm)),
	} {
		harness.Must(t, os.Symlink(target, filepath.Join(dir, name)))
	}
	return dir
}

// runScript ends the test if a command fails.
func runScript(t *testing.T, checkout, script string) string {
	t.Helper()
	shell := exec.CommandContext(t.Context(), "sh", "-ec", script)
	shell.Dir = checkout
	shell.Env = []string{
		"HOME=" + checkout, "KUBECONFIG=" + filepath.Join(checkout, ".tenure", "admin.kubeconfig"),
		"PATH=" + filepath.Join(checkout, "bin") + string(filepath.ListSeparator) + os.Getenv("PATH"),
	}
	output, err := shell.CombinedOutput()
	if err != nil {
		t.Fatalf("%v in\n%s\n%s", err, script, output)
	}
	return string(output)
}

// checkManual runs each page's console blocks in one shell. A command must print what the page shows after it.
// It must succeed, unless the page shows an error, a denial or a difference.
func checkManual(t *testing.T, state string) {
	t.Helper()
	const separator = "<end of a command>"
	failure := regexp.MustCompile(`(?m)^(Error|error|Not allowed|Effects:|Access changes:)`)
	for _, page := range []string{
		"../README.md", "tutorial.md", "onboard.md", "refusals.md", "adopt.md", "move.md", "gitops.md", "oidc.md", "classes.md",
	} {
		t.Run(filepath.Base(page), func(t *testing.T) {
			var script string
			var commands, wanted []string
			for _, step := range strings.Split("\n"+strings.Join(harness.CodeBlocks(harness.DocsPage(t, page), "console"), ""), "\n$ ")[1:] {
				end := "\n"
				if strings.Contains(step, "<<END\n") {
					end = "\nEND\n"
				}
				command, shown, _ := strings.Cut(step+"\n", end)
				commands, wanted = append(commands, command), append(wanted, shown)
				if script += "{ " + command + end + "}"; failure.MatchString(shown) {
					script += " && exit 1"
				}
				script += "\necho '" + separator + "'\n"
			}
			printed := strings.Split(runScript(t, newCheckout(t, state), script), separator)
			harness.WantEqual(t, len(commands) > 0 && len(printed) == len(commands)+1, true)
			for i, shown := range wanted {
				if !shows(printed[i], shown) || strings.Contains(printed[i], "Warning:") && !strings.Contains(shown, "Warning:") {
					t.Errorf("$ %s\n%s\nThe page shows:\n%s", commands[i], printed[i], shown)
				}
			}
		})
	}
}
