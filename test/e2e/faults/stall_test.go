package faults

import (
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/tenure-project/tenure/test/harness"
)

const stalled = "tenure_manager_stalled"

func TestStallShowsWhileAdmissionAnswers(t *testing.T) {
	team := cluster.NewTeam(t)
	restartManagers(t, "--stall-timeout=2s")
	leader, follower := awaitLeader(t)

	stuck := harness.NewNamespace(nil)
	_, release := holdBindings(t, stuck.Name)
	harness.Must(t, team.Owner.Create(t.Context(), stuck))
	awaitMetric(t, leader, `tenure_manager_stalls{name="tenant",reason="pass"}`, 1)
	awaitMetric(t, leader, stalled, 1)
	harness.Must(t, harness.Failed(leader.Probe(t.Context(), "/healthz/reconcilers"), "tenant has a reconcile that does not end"))
	harness.Must(t, harness.Failed(leader.Probe(t.Context(), liveness), "handover"))
	harness.Must(t, follower.Probe(t.Context(), "/healthz"))

	// The last replica does not ask to be restarted.
	follower.Stop()
	harness.Must(t, errors.Join(leader.Probe(t.Context(), liveness), leader.Probe(t.Context(), "/readyz")))
	harness.Must(t, harness.Failed(leader.Probe(t.Context(), "/healthz"), "reconcilers"))
	harness.Must(t, team.Owner.Create(t.Context(), newService(team.Namespace.Name)))
	harness.Must(t, harness.Denied(team.Owner.Create(t.Context(), &corev1.Namespace{ObjectMeta: harness.Named("kube-mine")})))

	// The reconcile now fails, again and again.
	release()
	const failures = `controller_runtime_reconcile_errors_total{controller="tenant"}`
	harness.Eventually(t, func() error {
		count, err := leader.Metric(t.Context(), failures)
		return errors.Join(err, harness.Equal(count > 2, true))
	})
	awaitMetric(t, leader, stalled, 0)
	harness.Consistently(t, func() error { return leader.Probe(t.Context(), "/healthz") })
	removeWebhook(t, stuck.Name)
}

func TestManagerWithBrokenWatches(t *testing.T) {
	team, relay := cluster.NewTeam(t), cluster.StartRelay(t)
	release := relay.Hold(requestsFor("persistentvolumes"))
	restartManagers(t, relay.ManagerFlag, "--cache-sync-timeout=1s", "--stall-timeout=10s", "--max-staleness=3s")
	leader, follower := awaitLeader(t)

	// A kind that never loads holds up its own controller, and nothing else.
	awaitMetric(t, leader, `tenure_manager_stalls{name="PersistentVolume",reason="cache"}`, 1)
	harness.Eventually(t, func() error {
		return harness.Failed(leader.Probe(t.Context(), "/healthz/reconcilers"), "PersistentVolume")
	})
	harness.Must(t, follower.Probe(t.Context(), "/healthz"))
	team.InNewNamespace(t, nil)
	release()
	awaitMetric(t, leader, stalled, 0)

	// Webhooks wait for a view that has gone stale, and so decide by what changed meanwhile.
	release = relay.Hold(watchesOf("tenants"))
	harness.Must(t, cluster.ClusterAdmin.Edit(t, team.Tenant, func() { team.Tenant.Spec.Cordoned = true }))
	for _, manager := range cluster.Managers {
		harness.Eventually(t, func() error { return harness.Failed(manager.Probe(t.Context(), "/readyz/model"), "stale", "Tenant") })
		awaitMetric(t, manager, `tenure_view_stale{component="manager"}`, 1)
		harness.Must(t, manager.Probe(t.Context(), "/healthz"))
	}
	verdict := make(chan error, 1)
	go func() { verdict <- team.Owner.Create(t.Context(), harness.NewNamespace(nil)) }()
	harness.Consistently(t, func() error { return harness.Equal(len(verdict), 0) })
	release()
	harness.Must(t, harness.Denied(<-verdict, "cordoned"))
}
