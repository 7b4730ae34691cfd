// Package install tests the chart with real Helm, and `tenure doctor` on what it installs.
package install

import (
	"testing"

	"github.com/tenure-project/tenure/test/harness"
)

var cluster harness.ChartCluster

func TestMain(m *testing.M) { cluster.Run(m) }
