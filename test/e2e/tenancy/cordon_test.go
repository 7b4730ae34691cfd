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
	team := cluster.NewTeam(t)
	owner, tenant, namespace := team.Owner, team.Tenant, team.Namespace
	state := func() []string {
		harness.Must(t, cluster.Refresh(t, namespace))
		return []string{
			string(tenant.Status.State), harness.Condition(tenant.Status.Conditions, "Cordoned"),
			harness.Condition(namespaceStatus(tenant, namespace).Conditions, "Cordoned"), namespace.Labels[harness.CordonLabel],
		}
	}

	cluster.EditTenant(t, tenant, func() { tenant.Spec.Cordoned = true })
	harness.WantEqual(t, state(), []string{"Cordoned", "True/Cordoned", "True/Cordoned", "true"})
	harness.WantDenied(t, owner.Create(t.Context(), harness.NewNamespace(nil)), tenant.Name, "cordoned")
	harness.WantDenied(t, owner.Touch(t, namespace), "cordoned")
	harness.WantDenied(t, owner.RemoveLabel(t, namespace, harness.CordonLabel), "cordoned")
	harness.WantDenied(t, owner.Delete(t.Context(), namespace), "cordoned")
	harness.Must(t, cluster.Administrator.Touch(t, namespace))
	harness.Must(t, cluster.ClusterAdmin.Touch(t, namespace))
	byAdministrator := harness.NewNamespace(labelOf(tenant))
	harness.Must(t, cluster.Administrator.Create(t.Context(), byAdministrator))
	harness.WantEqual(t, byAdministrator.Labels[harness.CordonLabel], "true")
	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), byAdministrator))
	cluster.AwaitEvent(t, tenant, "Normal Cordoned Cordoned")
	cluster.AwaitEvent(t, namespace, "Warning ValidationDenied Cordoned")

	cluster.EditTenant(t, tenant, func() { tenant.Spec.Cordoned = false })
	harness.WantEqual(t, state(), []string{"Active", "False/Active", "False/Active", ""})
	harness.Must(t, owner.Touch(t, namespace))
	harness.Must(t, owner.Create(t.Context(), harness.NewConfigMap(namespace.Name)))
	cluster.AwaitEvent(t, tenant, "Normal UnCordoned Cordoned")
}

func TestCordonFreezesContent(t *testing.T) {
	t.Parallel()
	// Roles that allow everything leave the cordon as the only possible denial.
	team := cluster.NewTeam(t, func(tenant *v1beta2.Tenant) {
		tenant.Spec.Owners[0].ClusterRoles = []string{"cluster-admin"}
		tenant.Spec.AdditionalRoleBindings = []v1beta2.AdditionalRoleBinding{
			{ClusterRoleName: "edit", Subjects: []rbacv1.Subject{{Kind: "ServiceAccount", Name: "robot"}}},
		}
	})
	ctx, owner, namespace := t.Context(), team.Owner, team.Namespace.Name
	robot := cluster.ServiceAccount(t, namespace, "robot")
	settings, pod := harness.NewConfigMap(namespace), harness.MustCreate(t, team, harness.NewPod("", ""))
	replicaSet := &appsv1.ReplicaSet{ObjectMeta: harness.NamedIn(namespace, "web"), Spec: appsv1.ReplicaSetSpec{
		Replicas: new(int32(0)),
		Selector: &metav1.LabelSelector{MatchLabels: pairs{"app": "web"}},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pairs{"app": "web"}}, Spec: harness.NewPod("", "").Spec},
	}}
	harness.Must(t, owner.Create(ctx, settings))
	harness.Must(t, owner.Create(ctx, replicaSet))
	scale := func(user *harness.User) error {
		_, err := user.Clientset.AppsV1().ReplicaSets(namespace).UpdateScale(ctx, "web",
			&autoscalingv1.Scale{ObjectMeta: harness.NamedIn(namespace, "web"), Spec: autoscalingv1.ScaleSpec{Replicas: 1}},
			metav1.UpdateOptions{})
		return err
	}
	cluster.EditTenant(t, team.Tenant, func() { team.Tenant.Spec.Cordoned = true })

	for _, user := range []*harness.User{owner, robot} {
		harness.WantDenied(t, user.Create(ctx, harness.NewConfigMap(namespace)), "cordoned", namespace)
		harness.WantDenied(t, user.Touch(t, settings), "cordoned")
		harness.WantDenied(t, user.Delete(ctx, settings), "cordoned")
		harness.WantDenied(t, scale(user), "cordoned")
		harness.Must(t, user.List(ctx, &corev1.ConfigMapList{}, client.InNamespace(namespace)))
	}
	harness.WantDenied(t, owner.SubResource("eviction").Create(ctx, pod, &policyv1.Eviction{}), "cordoned")
	harness.Must(t, cluster.Refresh(t, pod))
	harness.WantDenied(t, owner.SubResource("resize").Update(ctx, pod), "cordoned")
	harness.WantDenied(t, owner.SubResource("ephemeralcontainers").Update(ctx, pod), "cordoned")
	harness.Must(t, owner.Status().Update(ctx, pod))
	harness.Must(t, owner.Create(ctx, &corev1.Event{
		ObjectMeta:     harness.NamedIn(namespace, "happened"),
		InvolvedObject: corev1.ObjectReference{Namespace: namespace},
	}))

	harness.Must(t, cluster.Administrator.Touch(t, settings))
	harness.Must(t, scale(cluster.ClusterAdmin))
	harness.AwaitValue(t, &cluster, replicaSet, func() int32 { return replicaSet.Status.Replicas }, 1)
}

func TestOwnerFreezesOneNamespace(t *testing.T) {
	t.Parallel()
	team := cluster.NewTeam(t)
	owner, tenant, frozen := team.Owner, team.Tenant, team.Namespace
	other := owner.CreateNamespace(t, "other")
	awaitCordon := func(want string) {
		t.Helper()
		harness.AwaitValue(t, &cluster, tenant, func() string {
			return harness.Condition(namespaceStatus(tenant, frozen).Conditions, "Cordoned")
		}, want)
	}

	harness.Must(t, owner.SetLabel(t, frozen, harness.CordonLabel, "true"))
	awaitCordon("True/Cordoned")
	cluster.EditTenant(t, tenant, func() { tenant.Spec.PreventDeletion = true })
	cluster.AwaitTenant(t, tenant, other.Name)
	harness.WantEqual(t, tenant.Status.State, "Active")
	harness.WantDenied(t, owner.Create(t.Context(), harness.NewConfigMap(frozen.Name)), "cordoned")
	harness.Must(t, owner.Create(t.Context(), harness.NewConfigMap(other.Name)))

	harness.Must(t, owner.RemoveLabel(t, frozen, harness.CordonLabel))
	awaitCordon("False/Active")
	harness.Must(t, owner.Create(t.Context(), harness.NewConfigMap(frozen.Name)))
}
