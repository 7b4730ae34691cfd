package tenancy

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

func TestCordonFreezesNamespacesForTenantUsers(t *testing.T) {
	t.Parallel()
	team := newTeam(t)
	owner, tenant, namespace := team.owner, team.tenant, team.namespace
	state := func() []string {
		admitted(t, cluster.Refresh(t, namespace))
		return []string{
			string(tenant.Status.State), condition(tenant.Status.Conditions, "Cordoned"),
			condition(spaceOf(tenant, namespace).Conditions, "Cordoned"), namespace.Labels[cordonLabel],
		}
	}

	cluster.EditTenant(t, tenant, func() { tenant.Spec.Cordoned = true })
	harness.WantEqual(t, state(), []string{"Cordoned", "True/Cordoned", "True/Cordoned", "true"})
	harness.WantDenied(t, owner.Create(t.Context(), newNamespace(nil)), tenant.Name, "cordoned")
	harness.WantDenied(t, touch(t, owner, namespace), "cordoned")
	harness.WantDenied(t, removeLabel(t, owner, namespace, cordonLabel), "cordoned")
	harness.WantDenied(t, owner.Delete(t.Context(), namespace), "cordoned")
	admitted(t, touch(t, cluster.Administrator, namespace))
	admitted(t, touch(t, cluster.ClusterAdmin, namespace))
	byAdministrator := newNamespace(labelOf(tenant))
	admitted(t, cluster.Administrator.Create(t.Context(), byAdministrator))
	harness.WantEqual(t, byAdministrator.Labels[cordonLabel], "true")
	admitted(t, cluster.ClusterAdmin.Delete(t.Context(), byAdministrator))
	awaitEvent(t, metav1.NamespaceDefault, tenant.Name, "Normal Cordoned Cordoned")
	awaitEvent(t, metav1.NamespaceDefault, namespace.Name, "Warning ValidationDenied Cordoned")

	cluster.EditTenant(t, tenant, func() { tenant.Spec.Cordoned = false })
	harness.WantEqual(t, state(), []string{"Active", "False/Active", "False/Active", ""})
	admitted(t, touch(t, owner, namespace))
	admitted(t, owner.Create(t.Context(), newConfigMap(namespace.Name)))
	awaitEvent(t, metav1.NamespaceDefault, tenant.Name, "Normal UnCordoned Cordoned")
}

func TestCordonFreezesContent(t *testing.T) {
	t.Parallel()
	// Roles that allow everything leave the cordon as the only possible refusal.
	team := newTeam(t, func(tenant *v1beta2.Tenant) {
		tenant.Spec.Owners[0].ClusterRoles = []string{"cluster-admin"}
		tenant.Spec.AdditionalRoleBindings = []v1beta2.AdditionalRoleBinding{
			{ClusterRoleName: "edit", Subjects: []rbacv1.Subject{{Kind: "ServiceAccount", Name: "robot"}}},
		}
	})
	ctx, owner, namespace := t.Context(), team.owner, team.namespace.Name
	robot := cluster.ServiceAccount(t, namespace, "robot")
	settings, pod := newConfigMap(namespace), createPod(t, owner, namespace)
	replicaSet := &appsv1.ReplicaSet{ObjectMeta: harness.NamedIn(namespace, "web"), Spec: appsv1.ReplicaSetSpec{
		Replicas: new(int32(0)),
		Selector: &metav1.LabelSelector{MatchLabels: pairs{"app": "web"}},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pairs{"app": "web"}}, Spec: podSpec()},
	}}
	admitted(t, owner.Create(ctx, settings))
	admitted(t, owner.Create(ctx, replicaSet))
	scale := func(user *harness.User) error {
		_, err := user.Clientset.AppsV1().ReplicaSets(namespace).UpdateScale(ctx, "web",
			&autoscalingv1.Scale{ObjectMeta: harness.NamedIn(namespace, "web"), Spec: autoscalingv1.ScaleSpec{Replicas: 1}}, metav1.UpdateOptions{})
		return err
	}
	cluster.EditTenant(t, team.tenant, func() { team.tenant.Spec.Cordoned = true })

	for _, user := range []*harness.User{owner, robot} {
		harness.WantDenied(t, user.Create(ctx, newConfigMap(namespace)), "cordoned", namespace)
		harness.WantDenied(t, touch(t, user, settings), "cordoned")
		harness.WantDenied(t, user.Delete(ctx, settings), "cordoned")
		harness.WantDenied(t, scale(user), "cordoned")
		admitted(t, user.List(ctx, &corev1.ConfigMapList{}, client.InNamespace(namespace)))
	}
	harness.WantDenied(t, owner.SubResource("eviction").Create(ctx, pod, &policyv1.Eviction{}), "cordoned")
	admitted(t, cluster.Refresh(t, pod))
	harness.WantDenied(t, owner.SubResource("resize").Update(ctx, pod), "cordoned")
	harness.WantDenied(t, owner.SubResource("ephemeralcontainers").Update(ctx, pod), "cordoned")
	admitted(t, owner.Status().Update(ctx, pod))
	admitted(t, owner.Create(ctx, &corev1.Event{
		ObjectMeta:     harness.NamedIn(namespace, "happened"),
		InvolvedObject: corev1.ObjectReference{Namespace: namespace},
	}))

	admitted(t, touch(t, cluster.Administrator, settings))
	admitted(t, scale(cluster.ClusterAdmin))
	harness.AwaitValue(t, &cluster, replicaSet, func() int32 { return replicaSet.Status.Replicas }, 1)
}

func TestOwnerFreezesOneNamespace(t *testing.T) {
	t.Parallel()
	team := newTeam(t)
	owner, tenant, frozen := team.owner, team.tenant, team.namespace
	other := owner.CreateNamespace(t, "other")
	awaitCordon := func(want string) {
		t.Helper()
		harness.AwaitValue(t, &cluster, tenant, func() string { return condition(spaceOf(tenant, frozen).Conditions, "Cordoned") }, want)
	}

	admitted(t, setLabel(t, owner, frozen, cordonLabel, "true"))
	awaitCordon("True/Cordoned")
	cluster.EditTenant(t, tenant, func() { tenant.Spec.PreventDeletion = true })
	cluster.AwaitTenant(t, tenant, other.Name)
	harness.WantEqual(t, tenant.Status.State, "Active")
	harness.WantDenied(t, owner.Create(t.Context(), newConfigMap(frozen.Name)), "cordoned")
	admitted(t, owner.Create(t.Context(), newConfigMap(other.Name)))

	admitted(t, removeLabel(t, owner, frozen, cordonLabel))
	awaitCordon("False/Active")
	admitted(t, owner.Create(t.Context(), newConfigMap(frozen.Name)))
}
