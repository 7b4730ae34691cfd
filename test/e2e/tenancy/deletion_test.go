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
	owner, tenant := newTenant(t)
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
	team := cluster.NewTeam(t)
	tenant, held := team.Tenant, team.Namespace
	plain := cluster.ClusterAdmin.CreateNamespace(t, tenant.Name)
	harness.Must(t, team.Owner.Edit(t, held, func() { held.Finalizers = []string{harness.HoldFinalizer} }))
	justCreated := team.Owner.CreateNamespace(t, "just-created")

	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), tenant))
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
	team := cluster.NewTeam(t)
	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), team.Tenant, client.PropagationPolicy(metav1.DeletePropagationForeground)))
	cluster.AwaitGone(t, team.Namespace)
	cluster.AwaitGone(t, team.Tenant)
}

func TestStuckContentIsClearedButPodsAreNot(t *testing.T) {
	t.Parallel()
	team := cluster.NewTeam(t)
	tenant, namespace := team.Tenant, team.Namespace
	pod := harness.NewPod(namespace.Name, "")
	pod.Finalizers = []string{harness.HoldFinalizer}
	harness.MustCreate(t, team, pod)
	stuck := harness.NewConfigMap(namespace.Name)
	stuck.Finalizers = []string{harness.HoldFinalizer}
	harness.Must(t, team.Owner.Create(t.Context(), stuck))

	// A second namespace, without Pods, shows when the grace period has passed for both.
	podless := team.Owner.CreateNamespace(t, "podless")
	podlessStuck := harness.NewConfigMap(podless.Name)
	podlessStuck.Finalizers = []string{harness.HoldFinalizer}
	harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), podlessStuck))
	harness.Must(t, team.Owner.Delete(t.Context(), namespace))
	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), podless))

	harness.Consistently(t, func() error { return cluster.Refresh(t, podlessStuck) })
	harness.AwaitValue(t, &cluster, tenant, func() string {
		return harness.Condition(namespaceStatus(tenant, podless).Conditions, "Terminating")
	}, "False/Terminating")
	cluster.AwaitGone(t, podlessStuck)
	awaitEventMentioning(t, podlessStuck.Name)
	harness.AwaitValue(t, &cluster, tenant,
		func() string { return harness.Condition(namespaceStatus(tenant, namespace).Conditions, "Terminating") },
		"False/PendingUnmanagedContent")
	harness.Consistently(t, func() error { return cluster.Refresh(t, stuck) })

	// The owner can still edit what blocks their namespace.
	removeFinalizers(t, team.Owner, pod)
	cluster.AwaitGone(t, stuck)
}
