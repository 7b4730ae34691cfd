package tenancy

import (
	"sync"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/test/harness"
)

func TestQuotaHoldsUnderARaceAcrossReplicas(t *testing.T) {
	t.Parallel()
	for range 3 {
		team := newTeam(t, withQuota(3))
		results := make([]error, 12)
		start := make(chan struct{})
		var creators sync.WaitGroup
		for i := range results {
			creators.Go(func() {
				<-start
				results[i] = team.owner.Create(t.Context(), newNamespace(nil))
			})
		}
		close(start)
		creators.Wait()

		created := 0
		for _, err := range results {
			if err == nil {
				created++
			} else {
				harness.WantDenied(t, err, team.tenant.Name, "quota")
			}
		}
		harness.WantEqual(t, created, 2)
		harness.AwaitValue(t, &cluster, team.tenant, func() int32 { return team.tenant.Status.Size }, 3)
	}
}

func TestFullQuota(t *testing.T) {
	t.Parallel()
	team := newTeam(t, withQuota(2))
	for range 3 {
		admitted(t, team.owner.Create(t.Context(), newNamespace(nil), client.DryRunAll))
	}
	second := team.owner.CreateNamespace(t, "second")

	harness.WantDenied(t, team.owner.Create(t.Context(), newNamespace(nil)), "quota", "2")
	harness.WantDenied(t, team.owner.Create(t.Context(), newNamespace(nil), client.DryRunAll), "quota")
	harness.WantDenied(t, cluster.Administrator.Create(t.Context(), newNamespace(labelOf(team.tenant))), "quota")
	for _, taken := range []string{second.Name, "default"} {
		if err := team.owner.Create(t.Context(), namespaceNamed(taken)); !apierrors.IsAlreadyExists(err) {
			t.Errorf("creating %s again gave %v, want the API server's conflict", taken, err)
		}
	}

	terminate(t, second)
	harness.WantDenied(t, team.owner.Create(t.Context(), newNamespace(nil)), "quota")
	release(t, team.owner, second)
	cluster.AwaitGone(t, second)
	harness.AwaitValue(t, &cluster, team.tenant, func() int32 { return team.tenant.Status.Size }, 1)
	admitted(t, team.owner.Create(t.Context(), newNamespace(nil)))
}

func TestLoweringTheQuotaRemovesNothing(t *testing.T) {
	t.Parallel()
	team := newTeam(t, withQuota(2))
	second := team.owner.CreateNamespace(t, "second")
	cluster.EditTenant(t, team.tenant, func() { *team.tenant.Spec.NamespaceOptions.Quota = 1 })

	harness.WantDenied(t, team.owner.Create(t.Context(), newNamespace(nil)), "quota")
	admitted(t, touch(t, team.owner, second))
	cluster.AwaitTenant(t, team.tenant, team.namespace.Name, second.Name)

	cluster.EditTenant(t, team.tenant, func() { *team.tenant.Spec.NamespaceOptions.Quota = 3 })
	admitted(t, team.owner.Create(t.Context(), newNamespace(nil)))
}

func TestRefusedAndConflictingCreatesTakeNoSlot(t *testing.T) {
	t.Parallel()
	team := newTeam(t, withQuota(2))
	cluster.EditTenant(t, team.tenant, func() { team.tenant.Spec.ForceTenantPrefix = new(true) })
	taken := cluster.ClusterAdmin.CreateNamespace(t, team.tenant.Name)

	harness.WantDenied(t, team.owner.Create(t.Context(), newNamespace(nil)), "prefix")
	if err := team.owner.Create(t.Context(), namespaceNamed(taken.Name)); !apierrors.IsAlreadyExists(err) {
		t.Errorf("got %v, want the API server's conflict", err)
	}
	admitted(t, team.owner.Create(t.Context(), namespaceNamed(harness.UniqueName(team.tenant.Name))))
}
