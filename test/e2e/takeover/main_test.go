// Package takeover runs the steps of docs/migrating.md on a reconstruction of a cluster that Capsule ran.
package takeover

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tenure-project/tenure/test/harness"
)

const (
	home            = "capsule-system"
	managerUsername = "system:serviceaccount:" + home + ":" + harness.ServiceAccount
	webhooksName    = "capsule-dynamic-webhook"
	tenantCRD       = "tenants.capsule.clastix.io"
)

var cluster harness.ChartCluster

func TestMain(m *testing.M) { cluster.Run(m) }

// step is the position of a block of commands in the manual.
type step int

const (
	survey step = iota
	installBeside
	stopCapsule
	retireCapsule
	retireOperator
	goBack
	stepCount
)

// manual runs the blocks in a folder like the reader's.
type manual struct {
	dir    string
	blocks []string
}

func openManual(t *testing.T) *manual {
	t.Helper()
	root := filepath.Join(cluster.Chart, "..", "..")
	m := &manual{dir: t.TempDir(), blocks: harness.CodeBlocks(harness.DocsPage(t, "migrating.md"), "sh")}
	harness.Must(t, harness.Equal(len(m.blocks), int(stepCount)))
	harness.Must(t, os.Symlink(filepath.Join(root, "charts"), filepath.Join(m.dir, "charts")))
	harness.Must(t, os.Symlink(filepath.Join(root, "test", "e2e", "takeover", "testdata", "values.yaml"),
		filepath.Join(m.dir, "values.yaml")))
	return m
}

func (m *manual) follow(t *testing.T, step step) string {
	t.Helper()
	return cluster.ClusterAdmin.MustShell(t, m.dir, m.blocks[step])
}

// succeeded returns a function that ends the test unless a command succeeded, and returns its output.
func succeeded(t *testing.T) func(output string, err error) string {
	t.Helper()
	return func(output string, err error) string {
		t.Helper()
		if err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return output
	}
}
