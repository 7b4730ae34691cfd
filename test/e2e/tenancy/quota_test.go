package tenancy

import (
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/test/harness"
)

func TestQuotaHoldsUnderARaceAcrossReplicas(t *testing.T) {
	t.Parallel()
	for range 3 {
		team := cluster.NewTeam(t, withQuota(3))
		create := func(int) error { return team.Owner.Create(t.Context(), harness.NewNamespace(nil)) }
		harness.WantEqual(t, harness.Race(t, 12, create, team.Tenant.Name, "quota"), 2)
		harness.AwaitValue(t, &cluster, team.Tenant, func() int32 { return team.Tenant.Status.Size }, 3)
	}
}

func TestFullQuota(t *testing.T) {
	t.Parallel()
	team := cluster.NewTeam(t, withQuota(2))
	for range 3 {
		harness.Must(t, team.Owner.Create(t.Context(), harness.NewNamespace(nil), client.DryRunAll))
	}
	second := team.Owner.CreateNamespace(t, "second")

	harness.WantDenied(t, team.Owner.Create(t.Context(), harness.NewNamespace(nil)), "quota", "2")
	harness.WantDenied(t, team.Owner.Create(t.Context(), harness.NewNamespace(nil), client.DryRunAll), "quota")
	harness.WantDenied(t, cluster.Administrator.Create(t.Context(), harness.NewNamespace(labelOf(team.Tenant))), "quota")
	for _, taken := range []string{second.Name, cluster.ClusterAdmin.CreateNamespace(t, "plain").Name} {
		if err := team.Owner.Create(t.Context(), namespaceNamed(taken)); !apierrors.IsAlreadyExists(err) {
			t.Errorf("creating %s again gave %v, want the API server's conflict", taken, err)
		}
	}

	terminate(t, second)
	harness.WantDenied(t, team.Owner.Create(t.Context(), harness.NewNamespace(nil)), "quota")
	removeFinalizers(t, cluster.Administrator, second)
	cluster.AwaitGone(t, second)
	harness.AwaitValue(t, &cluster, team.Tenant, func() int32 { return team.Tenant.Status.Size }, 1)
	harness.Must(t, team.Owner.Create(t.Context(), harness.NewNamespace(nil)))
}

func TestLoweringTheQuotaRemovesNothing(t *testing.T) {
	t.Parallel()
	team := cluster.NewTeam(t, withQuota(2))
	second := team.Owner.CreateNamespace(t, "second")
	cluster.EditTenant(t, team.Tenant, func() { *team.Tenant.Spec.NamespaceOptions.Quota = 1 })

	harness.WantDenied(t, team.Owner.Create(t.Context(), harness.NewNamespace(nil)), "quota")
	harness.Must(t, team.Owner.Touch(t, second))
	cluster.AwaitTenant(t, team.Tenant, team.Namespace.Name, second.Name)

	cluster.EditTenant(t, team.Tenant, func() { *team.Tenant.Spec.NamespaceOptions.Quota = 3 })
	harness.Must(t, team.Owner.Create(t.Context(), harness.NewNamespace(nil)))
}

func TestDeniedAndConflictingCreatesTakeNoSlot(t *testing.T) {
	t.Parallel()
	team := cluster.NewTeam(t, withQuota(2))
	cluster.EditTenant(t, team.Tenant, func() { team.Tenant.Spec.ForceTenantPrefix = new(true) })
	taken := cluster.ClusterAdmin.CreateNamespace(t, team.Tenant.Name)

	harness.WantDenied(t, team.Owner.Create(t.Context(), harness.NewNamespace(nil)), "prefix")
	if err := team.Owner.Create(t.Context(), namespaceNamed(taken.Name)); !apierrors.IsAlreadyExists(err) {
		t.Errorf("got %v, want the API server's conflict", err)
	}
	harness.Must(t, team.Owner.Create(t.Context(), namespaceNamed(harness.UniqueName(team.Tenant.Name))))
}
