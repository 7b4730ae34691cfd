package tenancy

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

func TestPreventDeletionBindsEveryone(t *testing.T) {
	t.Parallel()
	_, tenant := newTenant(t, func(tenant *v1beta2.Tenant) { tenant.Spec.PreventDeletion = true })
	harness.WantDenied(t, cluster.ClusterAdmin.Delete(t.Context(), tenant), "preventDeletion")
	harness.WantDenied(t, cluster.Administrator.Delete(t.Context(), tenant), "preventDeletion")

	cluster.EditTenant(t, tenant, func() { tenant.Spec.PreventDeletion = false })
	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), tenant))
	cluster.AwaitGone(t, tenant)
}

func TestFinalizerIsThereExactlyWhileNamespacesAre(t *testing.T) {
	t.Parallel()
	owner, tenant := newTenant(t, deleting)
	harness.WantEqual(t, tenant.Finalizers, nil)

	namespace := owner.CreateNamespace(t, "only")
	cluster.AwaitTenant(t, tenant, namespace.Name)
	harness.WantEqual(t, tenant.Finalizers, []string{"controller.projectcapsule.dev/finalize"})
	harness.Must(t, cluster.Refresh(t, namespace))
	harness.WantEqual(t, namespace.Finalizers, nil)

	harness.Must(t, owner.Delete(t.Context(), namespace))
	harness.AwaitValue(t, &cluster, tenant, func() []string { return tenant.Finalizers }, nil)
}

func TestDeletingATenantTakesItsNamespaces(t *testing.T) {
	t.Parallel()
	team := cluster.NewTeam(t, deleting)
	tenant, held := team.Tenant, team.Namespace
	plain := cluster.ClusterAdmin.CreateNamespace(t, tenant.Name)
	harness.Must(t, team.Owner.Edit(t, held, func() { held.Finalizers = []string{harness.HoldFinalizer} }))
	justCreated := team.Owner.CreateNamespace(t, "just-created")

	admin := cluster.User(t, "deleter", "system:masters")
	harness.Must(t, admin.Delete(t.Context(), tenant))
	harness.WantWarned(t, admin, "will be deleted with all their contents", held.Name)
	harness.AwaitValue(t, &cluster, tenant, func() v1beta2.TenantState { return tenant.Status.State }, "Terminating")
	cluster.AwaitGone(t, justCreated)
	harness.AwaitValue(t, &cluster, tenant, func() []string { return tenant.Status.Namespaces }, []string{held.Name})
	harness.WantEqual(t, harness.Condition(namespaceStatus(tenant, held).Conditions, "Ready"), "False/Terminating")
	harness.WantDenied(t, team.Owner.Create(t.Context(), harness.NewNamespace(nil)), "being deleted")
	harness.WantDenied(t, cluster.Administrator.SetLabel(t, plain, harness.TenantLabel, tenant.Name), "being deleted")

	removeFinalizers(t, cluster.Administrator, held)
	cluster.AwaitGone(t, tenant)
	harness.Must(t, cluster.Refresh(t, plain))
	harness.WantEqual(t, plain.DeletionTimestamp, nil)
}

func TestForegroundDeletionFinishes(t *testing.T) {
	t.Parallel()
	team := cluster.NewTeam(t, deleting)
	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), team.Tenant, client.PropagationPolicy(metav1.DeletePropagationForeground)))
	cluster.AwaitGone(t, team.Namespace)
	cluster.AwaitGone(t, team.Tenant)
}
