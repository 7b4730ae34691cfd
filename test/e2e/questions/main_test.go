// Package questions_test compares the answers of the commands with what a real cluster does.
package questions_test

import (
	"testing"

	"github.com/tenure-project/tenure/test/harness"
)

var cluster harness.Cluster

func TestMain(m *testing.M) { cluster.Run(m, harness.Options{}) }
