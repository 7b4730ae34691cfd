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
	admitted(t, cluster.ClusterAdmin.Delete(t.Context(), tenant))
	cluster.AwaitGone(t, tenant)
}

func TestFinalizerIsThereExactlyWhileNamespacesAre(t *testing.T) {
	t.Parallel()
	owner, tenant := newTenant(t)
	harness.WantEqual(t, tenant.Finalizers, nil)

	namespace := owner.CreateNamespace(t, "only")
	cluster.AwaitTenant(t, tenant, namespace.Name)
	harness.WantEqual(t, tenant.Finalizers, []string{"controller.projectcapsule.dev/finalize"})
	admitted(t, cluster.Refresh(t, namespace))
	harness.WantEqual(t, namespace.Finalizers, nil)

	admitted(t, owner.Delete(t.Context(), namespace))
	harness.AwaitValue(t, &cluster, tenant, func() []string { return tenant.Finalizers }, nil)
}

func TestDeletingATenantTakesItsNamespaces(t *testing.T) {
	t.Parallel()
	team := newTeam(t)
	tenant, held := team.tenant, team.namespace
	plain := cluster.ClusterAdmin.CreateNamespace(t, tenant.Name)
	admitted(t, team.owner.Edit(t, held, func() { held.Finalizers = []string{holdFinalizer} }))
	justCreated := team.owner.CreateNamespace(t, "just-created")

	admitted(t, cluster.ClusterAdmin.Delete(t.Context(), tenant))
	harness.AwaitValue(t, &cluster, tenant, func() v1beta2.TenantState { return tenant.Status.State }, "Terminating")
	cluster.AwaitGone(t, justCreated)
	harness.AwaitValue(t, &cluster, tenant, func() []string { return tenant.Status.Namespaces }, []string{held.Name})
	harness.WantEqual(t, condition(spaceOf(tenant, held).Conditions, "Ready"), "False/Terminating")
	harness.WantDenied(t, team.owner.Create(t.Context(), newNamespace(nil)), "being deleted")
	harness.WantDenied(t, setLabel(t, cluster.Administrator, plain, tenantLabel, tenant.Name), "being deleted")

	release(t, team.owner, held)
	cluster.AwaitGone(t, tenant)
	admitted(t, cluster.Refresh(t, plain))
	harness.WantEqual(t, plain.DeletionTimestamp, nil)
}

func TestForegroundDeletionFinishes(t *testing.T) {
	t.Parallel()
	team := newTeam(t)
	admitted(t, cluster.ClusterAdmin.Delete(t.Context(), team.tenant, client.PropagationPolicy(metav1.DeletePropagationForeground)))
	cluster.AwaitGone(t, team.namespace)
	cluster.AwaitGone(t, team.tenant)
}

func TestStuckContentIsClearedButPodsAreNot(t *testing.T) {
	t.Parallel()
	team := newTeam(t)
	tenant, namespace := team.tenant, team.namespace
	pod := createPod(t, team.owner, namespace.Name, holdFinalizer)
	stuck := newConfigMap(namespace.Name)
	stuck.Finalizers = []string{holdFinalizer}
	admitted(t, team.owner.Create(t.Context(), stuck))

	// A second namespace, without Pods, shows when the grace period has passed for both.
	podless := team.owner.CreateNamespace(t, "podless")
	podlessStuck := newConfigMap(podless.Name)
	podlessStuck.Finalizers = []string{holdFinalizer}
	admitted(t, cluster.ClusterAdmin.Create(t.Context(), podlessStuck))
	admitted(t, team.owner.Delete(t.Context(), namespace))
	admitted(t, cluster.ClusterAdmin.Delete(t.Context(), podless))

	harness.Consistently(t, func() error { return cluster.Refresh(t, podlessStuck) })
	harness.AwaitValue(t, &cluster, tenant, func() string { return condition(spaceOf(tenant, podless).Conditions, "Terminating") }, "False/Terminating")
	cluster.AwaitGone(t, podlessStuck)
	awaitEventMentioning(t, podlessStuck.Name)
	harness.AwaitValue(t, &cluster, tenant, func() string { return condition(spaceOf(tenant, namespace).Conditions, "Terminating") }, "False/PendingUnmanagedContent")
	harness.Consistently(t, func() error { return cluster.Refresh(t, stuck) })

	// The owner can still edit what blocks their namespace.
	release(t, team.owner, pod)
	cluster.AwaitGone(t, stuck)
}
