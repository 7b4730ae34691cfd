// Package faults breaks things under a running Tenure. Tests that stop a shared process run alone.
package faults

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

var cluster harness.Cluster

func TestMain(m *testing.M) { cluster.Run(m, harness.Options{}) }

// liveness is what the chart's probe asks a manager.
const liveness = "/healthz?exclude=reconcilers"

func newService(namespace string) *corev1.Service {
	return &corev1.Service{
		ObjectMeta: harness.NamedIn(namespace, harness.UniqueName("web")), Spec: corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone},
	}
}

func awaitMetric(t *testing.T, replica *harness.Replica, series string, want float64) {
	t.Helper()
	harness.Eventually(t, func() error {
		got, err := replica.Metric(t.Context(), series)
		if err == nil && got != want {
			err = fmt.Errorf("%s is %v, want %v", series, got, want)
		}
		return err
	})
}

// awaitLeader returns the leading manager and the other.
func awaitLeader(t *testing.T) (leader, follower *harness.Replica) {
	t.Helper()
	harness.Eventually(t, func() error {
		for i, manager := range cluster.Managers {
			if leads, _ := manager.Metric(t.Context(), `leader_election_master_status{name="42c733ea.clastix.capsule.io"}`); leads == 1 {
				leader, follower = manager, cluster.Managers[1-i]
				return nil
			}
		}
		return fmt.Errorf("none of the %d managers leads", len(cluster.Managers))
	})
	return leader, follower
}

// restartExited acts as the kubelet: it starts the replicas that have exited, and waits until all are ready.
func restartExited(t *testing.T) {
	t.Helper()
	harness.Eventually(t, func() (err error) {
		for _, replica := range slices.Concat(cluster.Managers, cluster.Proxies) {
			if replica.Exited() {
				replica.Launch(t)
			}
			err = errors.Join(err, replica.Probe(context.WithoutCancel(t.Context()), "/readyz"))
		}
		return err
	})
}

// restartManagers starts them with the flags. They are as usual again when the test ends.
func restartManagers(t *testing.T, flags ...string) {
	t.Helper()
	cluster.RestartManagers(t, func() {}, flags...)
	t.Cleanup(func() { cluster.RestartManagers(t, func() {}) })
}

func requestsFor(resource string) func(*http.Request) bool {
	return func(request *http.Request) bool { return strings.HasSuffix(request.URL.Path, "/"+resource) }
}

func watchesOf(resource string) func(*http.Request) bool {
	return func(request *http.Request) bool {
		return requestsFor(resource)(request) && request.URL.Query().Has("watch")
	}
}

func podLimit(pods int64) *v1beta2.ResourceQuotas {
	hard := corev1.ResourceList{corev1.ResourcePods: *resource.NewQuantity(pods, resource.DecimalSI)}
	return &v1beta2.ResourceQuotas{Items: []corev1.ResourceQuotaSpec{{Hard: hard}}}
}
