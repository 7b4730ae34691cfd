package up

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/tenure-project/tenure/test/harness"
)

// Only Linux ends the children of a killed process.
func TestRecoveryAfterAKillAndReportOfADeadChild(t *testing.T) {
	dir := t.TempDir()
	killed := start(t, dir)
	harness.Must(t, killed.command.Process.Kill())
	<-killed.done
	harness.Eventually(t, func() error { return harness.Equal(processesOf(t, dir), nil) })

	next := launch(t, dir)
	harness.Eventually(t, func() error { return harness.Contains(next.output(t), "Starting") })
	if _, err := os.Stat(filepath.Join(dir, "ready")); err == nil {
		t.Error("the ready file of the killed run remains while the next one starts")
	}
	harness.Eventually(t, func() error { return harness.Contains(next.output(t), "Ready.") })
	harness.Must(t, harness.Equal(visibleNamespaces(t, dir, "bob"), []string{"gas-production"}))

	harness.Must(t, syscall.Kill(processesOf(t, dir)["kube-controller-manager"], syscall.SIGKILL))
	harness.Must(t, harness.Equal(next.wait(t), 1))
	harness.Must(t, harness.Contains(next.output(t), "kube-controller-manager ended", "kube-controller-manager.log"))
}
