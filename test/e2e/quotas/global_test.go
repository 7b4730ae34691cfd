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
	ctx, admin, members := t.Context(), cluster.ClusterAdmin, newTeam(t, 2)
	first, second := members.namespaces[0], members.namespaces[1]
	older := newPod(first)
	harness.Must(t, admin.Create(ctx, older))
	global := members.global(t, "requests.cpu", "2", "pods", "5")

	harness.Must(t, harness.Denied(admin.Create(ctx, newPod(first)), global.Name, `requests.cpu of the container "main"`))
	harness.Must(t, admin.Edit(t, older, func() { older.Labels = map[string]string{"still": "editable"} }))
	pod := newPod(first, "cpu", "1500m")
	harness.Must(t, admin.Create(ctx, pod))
	harness.Must(t, harness.Denied(admin.Create(ctx, newPod(second, "cpu", "1")), global.Name, "1 more on top of 1500m in use makes 2500m, which is 500m over the limit of 2"))
	pod.Spec.Containers[0].Resources.Requests, pod.ResourceVersion = amounts("cpu", "3"), ""
	harness.Must(t, harness.Denied(admin.SubResource("resize").Update(ctx, pod), global.Name, "1 over the limit of 2"))

	awaitState(t, global, func() error {
		status := global.Status
		return errors.Join(harness.Equal(status.Namespaces, members.namespaces), harness.Equal(status.NamespaceCount, 2),
			harness.Equal(spelled(status.Total.Available), map[string]string{"requests.cpu": "500m", "pods": "3"}),
			harness.Equal(spelled(status.NamespaceUsage[second].Used), map[string]string{"requests.cpu": "0", "pods": "0"}))
	})
	series := func(name, labels, value string) string {
		return fmt.Sprintf("capsule_global_resource_quota_%s{global_resource_quota=%q,%s} %s\n", name, global.Name, labels, value)
	}
	harness.Eventually(t, func() error {
		return metricsHave(t, series("usage", `resource="requests.cpu"`, "1.5"), series("usage_percentage", `resource="pods"`, "40"),
			series("namespace_usage", fmt.Sprintf(`resource="pods",target_namespace=%q`, first), "2"))
	})

	copied := &corev1.ResourceQuota{ObjectMeta: harness.NamedIn(second, desired.GlobalCopyName(global.Name))}
	harness.Must(t, cluster.Administrator.Edit(t, copied, func() { copied.Spec.Hard = amounts("pods", "99") }))
	awaitState(t, copied, func() error {
		return harness.Equal(spelled(copied.Spec.Hard), map[string]string{"requests.cpu": "500m", "pods": "3"})
	})
	harness.Must(t, harness.Denied(admin.Delete(ctx, copied), v1beta2.ManagedByLabel))

	edit := func(hard ...string) error {
		return admin.Edit(t, global, func() { global.Spec.Quota.Hard = amounts(hard...) })
	}
	harness.Must(t, harness.Denied(edit("requests.cpu", "1", "pods", "5"), "below the 1500m in use"))
	harness.Must(t, harness.Denied(edit("pods", "5"), "cannot be removed"))
	harness.Must(t, harness.Denied(edit("requests.cpu", "2", "pods", "-1"), "must not be negative"))
	harness.Must(t, harness.Denied(admin.Edit(t, global, func() {
		global.Spec.Quota.Hard, global.Spec.NamespaceSelectors = amounts("requests.cpu", "2", "pods", "4"), nil
	}), "one after the other"))
	harness.Must(t, edit("requests.cpu", "1500m", "pods", "2"))

	leaver := &corev1.Namespace{ObjectMeta: harness.Named(second)}
	harness.Must(t, cluster.Refresh(t, leaver))
	delete(leaver.Labels, v1beta2.BudgetedLabel)
	harness.Must(t, harness.Denied(admin.Status().Update(ctx, leaver), v1beta2.BudgetedLabel))
	harness.Must(t, admin.Edit(t, leaver, func() { delete(leaver.Labels, teamLabel) }))
	cluster.AwaitGone(t, copied)
	awaitState(t, leaver, func() error { return harness.Equal(leaver.Labels[v1beta2.BudgetedLabel], "") })
	harness.Eventually(t, func() error { return admin.Create(ctx, newPod(second)) })

	harness.Must(t, admin.Delete(ctx, global))
	harness.Eventually(t, func() error { return harness.Equal(metricsHave(t, global.Name) != nil, true) })
}

func TestWritesThatStoreNothingHoldNothing(t *testing.T) {
	t.Parallel()
	ctx, admin, members := t.Context(), cluster.ClusterAdmin, newTeam(t, 2)
	first, closed := members.namespaces[0], members.namespaces[1]
	own := &corev1.ResourceQuota{ObjectMeta: harness.NamedIn(closed, "own"), Spec: corev1.ResourceQuotaSpec{Hard: amounts("pods", "0")}}
	harness.Must(t, admin.Create(ctx, own))
	members.global(t, "pods", "2")
	spec := limitOn("1", "", "Pod", counted)
	spec.ScopeSelectors = []metav1.LabelSelector{{MatchLabels: map[string]string{"scarce": "true"}}}
	custom := members.custom(t, spec)
	awaitState(t, own, func() error { return harness.Equal(len(own.Status.Used), 1) })
	scarce := func() *corev1.Pod {
		pod := newPod(first)
		pod.Labels = spec.ScopeSelectors[0].MatchLabels
		return pod
	}

	harness.Must(t, admin.Create(ctx, scarce()))
	for range 2 {
		harness.Must(t, admin.Create(ctx, newPod(first), client.DryRunAll))
		harness.Must(t, harness.Denied(admin.Create(ctx, newPod(closed)), `the ResourceQuota "own"`))
		harness.Must(t, harness.Denied(admin.Create(ctx, scarce()), custom.Name))
	}
	harness.Must(t, admin.Create(ctx, newPod(first)))
	harness.Must(t, harness.Denied(admin.Create(ctx, newPod(first), client.DryRunAll), "exceeded quota"))
}

func TestRulesGenerateGlobalQuotas(t *testing.T) {
	t.Parallel()
	ctx, admin := t.Context(), cluster.ClusterAdmin
	members, tenant := newTenant(t, 1, func(tenant *v1beta2.Tenant) {
		withRuleQuota("b-c", "count/secrets", "2")(tenant)
		tenant.Spec.NamespaceOptions = &v1beta2.NamespaceOptions{ManagedMetadataOnly: true}
	})
	generated := &v1beta2.GlobalResourceQuota{ObjectMeta: harness.Named(tenant.Name + "-b-c")}
	secret := func() error {
		return members.Create(ctx, &corev1.Secret{ObjectMeta: harness.NamedIn(members.namespaces[0], harness.UniqueName("secret"))})
	}
	harness.Eventually(t, secret)
	harness.Must(t, secret())
	harness.Must(t, harness.Denied(secret(), generated.Name))

	raise := func() { generated.Spec.Quota.Hard = amounts("count/secrets", "9") }
	harness.Must(t, harness.Denied(admin.Edit(t, generated, raise), v1beta2.ManagedByLabel))
	harness.Must(t, harness.Denied(admin.Delete(ctx, generated), v1beta2.ManagedByLabel))
	harness.Must(t, cluster.Administrator.Edit(t, generated, raise))
	awaitState(t, generated, func() error {
		return harness.Equal(spelled(generated.Spec.Quota.Hard), map[string]string{"count/secrets": "2"})
	})

	harness.Must(t, harness.Denied(admin.Edit(t, tenant, func() { withRuleQuota("b-c", "count/secrets", "1")(tenant) }), "spec.rules[0].quota[0].hard", "below the 2 in use"))
	uid := generated.UID
	cluster.EditTenant(t, tenant, func() { withRuleQuota("b-c", "count/secrets", "3")(tenant) })
	harness.Eventually(t, secret)
	awaitState(t, generated, func() error { return harness.Equal(generated.UID, uid) })

	rival := harness.NewTenant(members.Subject)
	rival.Name = tenant.Name + "-b"
	withRuleQuota("c", "pods", "1")(rival)
	harness.Must(t, harness.Denied(admin.Create(ctx, rival), generated.Name, "is taken"))
	withRuleQuota("d", "pods", "1")(rival)
	harness.Must(t, admin.Create(ctx, rival, client.DryRunAll))

	handMade := &v1beta2.GlobalResourceQuota{ObjectMeta: harness.Named(tenant.Name + "-mine")}
	handMade.Spec.Quota.Hard = amounts("pods", "1")
	harness.Must(t, admin.Create(ctx, handMade))
	harness.Must(t, harness.Denied(admin.Edit(t, tenant, func() { withRuleQuota("mine", "pods", "1")(tenant) }), handMade.Name, "is taken"))

	cluster.EditTenant(t, tenant, func() { withRuleQuota("renamed", "pods", "1")(tenant) })
	cluster.AwaitGone(t, generated)
	generated = &v1beta2.GlobalResourceQuota{ObjectMeta: harness.Named(tenant.Name + "-renamed")}
	harness.Must(t, cluster.Refresh(t, generated))
	harness.Must(t, admin.Delete(ctx, tenant))
	cluster.AwaitGone(t, generated)
	harness.Must(t, cluster.Refresh(t, handMade))
}
