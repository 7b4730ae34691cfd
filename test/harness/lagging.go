package harness

import (
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/manager/replicas"
)

// LaggingReplica is the Lease of a follower that never catches up. It holds back every Ready, so its test must run alone.
type LaggingReplica struct {
	*coordinationv1.Lease
	cluster *Cluster
}

// AddLaggingReplica adds a follower that has seen every TenantOwner, and nothing else.
func (c *Cluster) AddLaggingReplica(t *testing.T) LaggingReplica {
	t.Helper()
	lease := &coordinationv1.Lease{ObjectMeta: NamedIn(Namespace, UniqueName("lagging"))}
	lease.Labels = map[string]string{replicas.Label: "true"}
	lease.Annotations = map[string]string{"tenure-project.github.io/seen": `{"TenantOwner": "999999999"}`}
	c.Create(t, lease)
	return LaggingReplica{lease, c}
}

// AwaitReconciles keeps the follower alive while a controller reconciles an object twice more.
func (r LaggingReplica) AwaitReconciles(t *testing.T, controller string, object client.Object) {
	t.Helper()
	admin := r.cluster.ClusterAdmin
	for range 2 {
		Must(t, admin.Edit(t, r.Lease, func() { r.Spec.RenewTime = new(metav1.NowMicro()) }))
		reconciles := r.cluster.Reconciles(t, controller)
		Must(t, admin.Edit(t, object, func() { object.SetAnnotations(map[string]string{"edit": UniqueName("a")}) }))
		r.cluster.AwaitReconciles(t, controller, reconciles+1)
	}
}
