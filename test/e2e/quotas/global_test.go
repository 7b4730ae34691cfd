package quotas

import (
	"errors"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/desired"
	"github.com/tenure-project/tenure/test/harness"
)

func TestAGlobalQuotaFromStartToEnd(t *testing.T) {
	t.Parallel()
	ctx, admin, members := t.Context(), cluster.ClusterAdmin, newScope(t, 2)
	first, second := members.namespaces[0], members.namespaces[1]
	older := harness.NewPod(first, "")
	harness.Must(t, admin.Create(ctx, older))
	global := members.global(t, "requests.cpu=2 pods=5")

	harness.Must(t, harness.Denied(admin.Create(ctx, harness.NewPod(first, "")), global.Name, `requests.cpu of the container "app"`))
	harness.Must(t, admin.Edit(t, older, func() { older.Labels = map[string]string{"still": "editable"} }))
	pod := harness.NewPod(first, "cpu=1500m")
	harness.Must(t, admin.Create(ctx, pod))
	harness.Must(t, harness.Denied(admin.Create(ctx, harness.NewPod(second, "cpu=1")), global.Name,
		"1 more on top of 1500m in use makes 2500m, which is 500m over the limit of 2"))
	pod.Spec.Containers[0].Resources.Requests, pod.ResourceVersion = harness.Resources("cpu=3"), ""
	harness.Must(t, harness.Denied(admin.SubResource("resize").Update(ctx, pod), global.Name, "1 over the limit of 2"))

	cluster.AwaitState(t, global, func() error {
		status := global.Status
		return errors.Join(harness.Equal(status.Namespaces, members.namespaces), harness.Equal(status.NamespaceCount, 2),
			harness.Equal(harness.FormatResources(status.Total.Available), "pods=3 requests.cpu=500m"),
			harness.Equal(harness.FormatResources(status.NamespaceUsage[second].Used), "pods=0 requests.cpu=0"))
	})
	series := func(name, labels, value string) string {
		return fmt.Sprintf("capsule_global_resource_quota_%s{global_resource_quota=%q,%s} %s\n", name, global.Name, labels, value)
	}
	cluster.AwaitSeries(t, series("usage", `resource="requests.cpu"`, "1.5"), series("usage_percentage", `resource="pods"`, "40"),
		series("namespace_usage", fmt.Sprintf(`resource="pods",target_namespace=%q`, first), "2"))

	copied := &corev1.ResourceQuota{ObjectMeta: harness.NamedIn(second, desired.GlobalCopyName(global.Name))}
	harness.Must(t, cluster.Administrator.Edit(t, copied, func() { copied.Spec.Hard = harness.Resources("pods=99") }))
	cluster.AwaitState(t, copied, func() error {
		return harness.Equal(harness.FormatResources(copied.Spec.Hard), "pods=5 requests.cpu=2")
	})
	harness.Must(t, harness.Denied(admin.Delete(ctx, copied), v1beta2.ManagedByLabel))

	edit := func(hard string) error {
		return admin.Edit(t, global, func() { global.Spec.Quota.Hard = harness.Resources(hard) })
	}
	harness.Must(t, harness.Denied(edit("requests.cpu=1 pods=5"), "below the 1500m in use"))
	harness.Must(t, harness.Denied(edit("requests.cpu=2 pods=-1"), "must not be negative"))
	harness.Must(t, edit("requests.cpu=1500m pods=2"))

	leaver := &corev1.Namespace{ObjectMeta: harness.Named(second)}
	harness.Must(t, cluster.Refresh(t, leaver))
	delete(leaver.Labels, v1beta2.BudgetedLabel)
	harness.Must(t, harness.Denied(admin.Status().Update(ctx, leaver), v1beta2.BudgetedLabel))
	harness.Must(t, admin.Edit(t, leaver, func() { delete(leaver.Labels, teamLabel) }))
	cluster.AwaitGone(t, copied)
	cluster.AwaitState(t, leaver, func() error { return harness.Equal(leaver.Labels[v1beta2.BudgetedLabel], "") })
	harness.Eventually(t, func() error { return admin.Create(ctx, harness.NewPod(second, "")) })

	harness.Must(t, admin.Delete(ctx, global))
	harness.Eventually(t, func() error { return harness.Lacks(cluster.ManagerMetrics(t), global.Name) })
}

func TestWritesThatStoreNothingReserveNothing(t *testing.T) {
	t.Parallel()
	ctx, admin, members := t.Context(), cluster.ClusterAdmin, newScope(t, 2)
	first, closed := members.namespaces[0], members.namespaces[1]
	own := &corev1.ResourceQuota{
		ObjectMeta: harness.NamedIn(closed, "own"), Spec: corev1.ResourceQuotaSpec{Hard: harness.Resources("pods=0")},
	}
	harness.Must(t, admin.Create(ctx, own))
	members.global(t, "pods=2")
	spec := limitOn("1", "", "Pod", counted)
	spec.ScopeSelectors = []metav1.LabelSelector{{MatchLabels: map[string]string{"scarce": "true"}}}
	custom := members.custom(t, spec)
	cluster.AwaitState(t, own, func() error { return harness.Equal(len(own.Status.Used), 1) })
	scarce := func() *corev1.Pod {
		pod := harness.NewPod(first, "")
		pod.Labels = spec.ScopeSelectors[0].MatchLabels
		return pod
	}

	harness.Must(t, admin.Create(ctx, scarce()))
	for range 2 {
		harness.Must(t, admin.Create(ctx, harness.NewPod(first, ""), client.DryRunAll))
		harness.Must(t, harness.Denied(admin.Create(ctx, harness.NewPod(closed, "")), `the ResourceQuota "own"`))
		harness.Must(t, harness.Denied(admin.Create(ctx, scarce()), custom.Name))
	}
	harness.Must(t, admin.Create(ctx, harness.NewPod(first, "")))
	harness.Must(t, harness.Denied(admin.Create(ctx, harness.NewPod(first, ""), client.DryRunAll), "exceeded quota"))
}

func TestRulesGenerateGlobalQuotas(t *testing.T) {
	t.Parallel()
	ctx, admin := t.Context(), cluster.ClusterAdmin
	members, tenant := newTenantScope(t, 1, func(tenant *v1beta2.Tenant) {
		withRuleQuota("b-c", "count/secrets=2")(tenant)
		tenant.Spec.NamespaceOptions = &v1beta2.NamespaceOptions{ManagedMetadataOnly: true}
	})
	generated := &v1beta2.GlobalResourceQuota{ObjectMeta: harness.Named(tenant.Name + "-b-c")}
	secret := func() error {
		return members.Create(ctx, &corev1.Secret{ObjectMeta: harness.NamedIn(members.namespaces[0], harness.UniqueName("secret"))})
	}
	harness.Eventually(t, secret)
	harness.Must(t, secret())
	harness.Must(t, harness.Denied(secret(), generated.Name))

	raise := func() { generated.Spec.Quota.Hard = harness.Resources("count/secrets=9") }
	harness.Must(t, harness.Denied(admin.Edit(t, generated, raise), v1beta2.ManagedByLabel))
	harness.Must(t, harness.Denied(admin.Delete(ctx, generated), v1beta2.ManagedByLabel))
	harness.Must(t, cluster.Administrator.Edit(t, generated, raise))
	cluster.AwaitState(t, generated, func() error {
		return harness.Equal(harness.FormatResources(generated.Spec.Quota.Hard), "count/secrets=2")
	})

	harness.Must(t, harness.Denied(admin.Edit(t, tenant, func() { withRuleQuota("b-c", "count/secrets=1")(tenant) }),
		"spec.rules[0].quota[0].hard", "below the 2 in use"))
	uid := generated.UID
	cluster.EditTenant(t, tenant, func() { withRuleQuota("b-c", "count/secrets=3")(tenant) })
	harness.Eventually(t, secret)
	cluster.AwaitState(t, generated, func() error { return harness.Equal(generated.UID, uid) })

	rival := harness.NewTenant(members.Subject)
	rival.Name = tenant.Name + "-b"
	withRuleQuota("c", "pods=1")(rival)
	harness.Must(t, harness.Denied(admin.Create(ctx, rival), generated.Name, "is taken"))
	withRuleQuota("d", "pods=1")(rival)
	harness.Must(t, admin.Create(ctx, rival, client.DryRunAll))

	handMade := &v1beta2.GlobalResourceQuota{ObjectMeta: harness.Named(tenant.Name + "-mine")}
	handMade.Spec.Quota.Hard = harness.Resources("pods=1")
	harness.Must(t, admin.Create(ctx, handMade))
	harness.Must(t, harness.Denied(admin.Edit(t, tenant, func() { withRuleQuota("mine", "pods=1")(tenant) }), handMade.Name, "is taken"))

	cluster.EditTenant(t, tenant, func() { withRuleQuota("renamed", "pods=1")(tenant) })
	cluster.AwaitGone(t, generated)
	generated = &v1beta2.GlobalResourceQuota{ObjectMeta: harness.Named(tenant.Name + "-renamed")}
	harness.Must(t, cluster.Refresh(t, generated))
	harness.Must(t, admin.Delete(ctx, tenant))
	cluster.AwaitGone(t, tenant)
	// It limits the retained namespace for as long as that lasts.
	harness.Must(t, cluster.Refresh(t, generated))
	harness.Must(t, cluster.Administrator.Delete(ctx, &corev1.Namespace{ObjectMeta: harness.Named(members.namespaces[0])}))
	cluster.AwaitGone(t, generated)
	harness.Must(t, cluster.Refresh(t, handMade))
}
