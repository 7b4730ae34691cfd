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
	refused(t, cluster.ClusterAdmin.Delete(t.Context(), tenant), "preventDeletion")
	refused(t, cluster.Administrator.Delete(t.Context(), tenant), "preventDeletion")

	cluster.EditTenant(t, tenant, func() { tenant.Spec.PreventDeletion = false })
	admitted(t, cluster.ClusterAdmin.Delete(t.Context(), tenant))
	awaitGone(t, tenant)
}

func TestFinalizerIsThereExactlyWhileNamespacesAre(t *testing.T) {
	t.Parallel()
	owner, tenant := newTenant(t)
	equal(t, tenant.Finalizers, nil)

	namespace := owner.CreateNamespace(t, "only")
	cluster.AwaitTenant(t, tenant, namespace.Name)
	equal(t, tenant.Finalizers, []string{"controller.projectcapsule.dev/finalize"})
	admitted(t, cluster.Refresh(t, namespace))
	equal(t, namespace.Finalizers, nil)

	admitted(t, owner.Delete(t.Context(), namespace))
	awaitValue(t, tenant, func() []string { return tenant.Finalizers }, nil)
}

func TestDeletingATenantTakesItsNamespaces(t *testing.T) {
	t.Parallel()
	team := newTeam(t)
	tenant, held := team.tenant, team.namespace
	plain := cluster.ClusterAdmin.CreateNamespace(t, tenant.Name)
	admitted(t, team.owner.Edit(t, held, func() { held.Finalizers = []string{holdFinalizer} }))
	justCreated := team.owner.CreateNamespace(t, "just-created")

	admitted(t, cluster.ClusterAdmin.Delete(t.Context(), tenant))
	awaitValue(t, tenant, func() v1beta2.TenantState { return tenant.Status.State }, "Terminating")
	awaitGone(t, justCreated)
	awaitValue(t, tenant, func() []string { return tenant.Status.Namespaces }, []string{held.Name})
	equal(t, condition(spaceOf(tenant, held).Conditions, "Ready"), "False/Terminating")
	refused(t, team.owner.Create(t.Context(), newNamespace(nil)), "being deleted")
	refused(t, setLabel(t, cluster.Administrator, plain, tenantLabel, tenant.Name), "being deleted")

	release(t, team.owner, held)
	awaitGone(t, tenant)
	admitted(t, cluster.Refresh(t, plain))
	equal(t, plain.DeletionTimestamp, nil)
}

func TestForegroundDeletionFinishes(t *testing.T) {
	t.Parallel()
	team := newTeam(t)
	admitted(t, cluster.ClusterAdmin.Delete(t.Context(), team.tenant, client.PropagationPolicy(metav1.DeletePropagationForeground)))
	awaitGone(t, team.namespace)
	awaitGone(t, team.tenant)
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
	awaitValue(t, tenant, func() string { return condition(spaceOf(tenant, podless).Conditions, "Terminating") }, "False/Terminating")
	awaitGone(t, podlessStuck)
	awaitEventMentioning(t, podlessStuck.Name)
	awaitValue(t, tenant, func() string { return condition(spaceOf(tenant, namespace).Conditions, "Terminating") }, "False/PendingUnmanagedContent")
	harness.Consistently(t, func() error { return cluster.Refresh(t, stuck) })

	// The owner can still edit what blocks their namespace.
	release(t, team.owner, pod)
	awaitGone(t, stuck)
}
