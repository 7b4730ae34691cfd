package harness

import (
	"os/exec"
	"testing"
)

// ProxyCommand returns a proxy that has yet to start, with its ServiceAccount and only the given flags.
func (c *Cluster) ProxyCommand(t *testing.T, flags ...string) *exec.Cmd {
	t.Helper()
	return exec.CommandContext(t.Context(), c.binary,
		append([]string{"proxy", "--kubeconfig", c.path("proxy.kubeconfig"), "--namespace", Namespace}, flags...)...)
}
