package quotas

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

func TestAQuotaThatFailedOnceStillWaitsForEveryReplica(t *testing.T) {
	team, lagging := cluster.NewTeam(t), cluster.AddLaggingReplica(t)
	quota := &v1beta2.CustomQuota{ObjectMeta: harness.NamedIn(team.Namespace.Name, "maps")}
	quota.Spec = harness.Parse[v1beta2.CustomQuotaSpec](`{limit: 3, sources: [{apiVersion: v1, kind: ConfigMap, op: count}]}`)
	cluster.Create(t, quota)
	ready := func() string { return harness.Condition(quota.Status.Conditions, v1beta2.ReadyCondition) }
	harness.AwaitValue(t, &cluster, quota, ready, "Unknown/Reconciling")

	// A failed reconcile advances observedGeneration.
	observed := client.RawPatch(types.MergePatchType, []byte(`{"status": {"observedGeneration": 1}}`))
	harness.Must(t, cluster.ClusterAdmin.Status().Patch(t.Context(), quota, observed))
	lagging.AwaitReconciles(t, "customquota", quota)
	harness.Must(t, cluster.Refresh(t, quota))
	harness.WantEqual(t, ready(), "Unknown/Reconciling")

	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), lagging.Lease))
	cluster.AwaitReady(t, quota, &quota.Status.ObservedStatus, metav1.ConditionTrue)
}
