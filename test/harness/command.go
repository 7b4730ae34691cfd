package harness

import (
	"os/exec"
	"testing"
)

// Tenure runs a command of the binary as the user, and returns its standard output and error together.
func (u *User) Tenure(t *testing.T, args ...string) (string, error) {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), u.cluster.binary, append(args, "--kubeconfig", u.Kubeconfig)...).CombinedOutput()
	return string(output), err
}
