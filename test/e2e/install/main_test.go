// Package install tests the chart with real Helm, and `tenure doctor` on what it installs.
package install

import (
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/doctor"
	"github.com/tenure-project/tenure/test/harness"
)

const (
	usualValues = "--values=testdata/values.yaml"
	everything  = "--values=testdata/everything.yaml"
	webhookName = "capsule-dynamic-webhook"
	provisioner = "capsule-namespace-provisioner"
)

var cluster harness.ChartCluster

func TestMain(m *testing.M) { cluster.Run(m) }

func configuration(t *testing.T) *v1beta2.CapsuleConfiguration {
	t.Helper()
	object := &v1beta2.CapsuleConfiguration{ObjectMeta: harness.Named(harness.ConfigurationName)}
	harness.Must(t, cluster.Refresh(t, object))
	return object
}

func secret(t *testing.T, name string) *corev1.Secret {
	t.Helper()
	object := &corev1.Secret{ObjectMeta: harness.NamedIn(harness.Namespace, name)}
	harness.Must(t, cluster.Refresh(t, object))
	return object
}

func exitStatus(t *testing.T, err error) int {
	t.Helper()
	var exit *exec.ExitError
	if errors.As(err, &exit) {
		return exit.ExitCode()
	}
	harness.Must(t, err)
	return 0
}

// awaitDiagnosis waits until `tenure doctor` exits with that status, having found exactly those rules.
func awaitDiagnosis(t *testing.T, status int, rules ...doctor.Rule) (report doctor.Report) {
	t.Helper()
	harness.Eventually(t, func() error {
		output, err := cluster.ClusterAdmin.Tenure(t, "doctor", "-o", "json")
		report = doctor.Report{}
		if err := json.Unmarshal([]byte(output), &report); err != nil {
			return fmt.Errorf("%w in:\n%s", err, output)
		}
		var found []doctor.Rule
		for _, finding := range report.Findings {
			if finding.Severity != doctor.Healthy {
				found = append(found, finding.Rule)
			}
		}
		slices.Sort(found)
		if err := errors.Join(harness.Equal(slices.Compact(found), slices.Sorted(slices.Values(rules))),
			harness.Equal(exitStatus(t, err), status)); err != nil {
			return fmt.Errorf("%w\n%s", err, output)
		}
		return nil
	})
	return report
}

func finding(report doctor.Report, rule doctor.Rule) doctor.Finding {
	return report.Findings[slices.IndexFunc(report.Findings, func(finding doctor.Finding) bool { return finding.Rule == rule })]
}
