package harness

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// RunWithBinary builds tenure, stores its path, runs the tests, and exits. It is the TestMain of
// packages that need no shared cluster.
func RunWithBinary(m *testing.M, binary *string) {
	quietClients()
	runInFolder(func(dir string) (status int, err error) {
		*binary, err = buildBinary(dir)
		if err != nil {
			return 1, err
		}
		return m.Run(), nil
	})
}

// Binary returns the path of the tenure that the cluster runs.
func (c *Cluster) Binary() string { return c.binary }

func buildBinary(dir string) (string, error) {
	binary := filepath.Join(dir, "tenure")
	// Unlike go build, go run caches the linked binary, so only the first package waits for the link.
	output, err := exec.Command("go", "run", "-ldflags=-s -w", "-exec", "cp", "github.com/tenure-project/tenure/cmd/tenure",
		binary).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("building tenure: %w\n%s", err, output)
	}
	return binary, nil
}

// quietClients stops controller-runtime from complaining that it has no logger.
func quietClients() { log.SetLogger(logr.Discard()) }
