package policies

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/test/harness"
)

const hardAnnotation = "quota.capsule.clastix.io/hard-"

// awaitQuota waits until Kubernetes enforces these limits in the team's namespace.
func awaitQuota(t *testing.T, m harness.Team, hard string, annotations pairs) *corev1.ResourceQuota {
	t.Helper()
	quota, want := &corev1.ResourceQuota{ObjectMeta: generatedMeta(m, 0)}, harness.Parse[corev1.ResourceList](hard)
	harness.Eventually(t, func() error {
		if err := cluster.Refresh(t, quota); err != nil {
			return err
		}
		return errors.Join(
			harness.Equal(quota.Spec.Hard, want), harness.Equal(quota.Status.Hard, want),
			harness.Equal(len(quota.Status.Used), len(want)), harness.Equal(harness.WithoutRecords(quota.Annotations), annotations))
	})
	return quota
}

// awaitFull allows for the moment that the API server needs to see a quota.
func awaitFull(t *testing.T, m harness.Team) {
	t.Helper()
	harness.Eventually(t, func() error {
		return harness.Contains(fmt.Sprint(m.Create(t, pod(`{}`), client.DryRunAll)), "exceeded quota")
	})
}

func TestAQuotaOfNamespaceScope(t *testing.T) {
	t.Parallel()
	m := newTeam(t, `{resourceQuotas: {scope: Namespace, items: [{hard: {pods: 1}}]}}`)
	for _, each := range []harness.Team{m, m.InNewNamespace(t, nil)} {
		awaitQuota(t, each, `pods: 1`, nil)
		harness.MustCreate(t, each, pod(`{}`))
		awaitFull(t, each)
	}

	// Scopes cannot be edited, so the quota is recreated. The old one stays if the API server would reject the new one.
	setSpec(t, m, `{resourceQuotas: {scope: Namespace, items: [{hard: {pods: 2}, scopes: [BestEffort]}]}}`)
	scoped := awaitQuota(t, m, `pods: 2`, nil)
	harness.WantEqual(t, scoped.Spec.Scopes, []corev1.ResourceQuotaScope{corev1.ResourceQuotaScopeBestEffort})
	harness.Must(t, cluster.ClusterAdmin.Edit(t, m.Tenant, func() { m.Tenant.Spec.ResourceQuotas.Items[0].Scopes[0] = "Nonsense" }))
	harness.AwaitValue(t, &cluster, m.Tenant, func() bool { return meta.IsStatusConditionFalse(m.Tenant.Status.Conditions, "Ready") }, true)
	harness.WantEqual(t, awaitQuota(t, m, `pods: 2`, nil).UID, scoped.UID)
	setSpec(t, m, `{}`)
	cluster.AwaitGone(t, scoped)
}

func TestAQuotaOfTenantScope(t *testing.T) {
	t.Parallel()
	const limits = `{pods: 3, count/secrets: 9}`
	annotations := pairs{hardAnnotation + "pods": "3", hardAnnotation + "count_secrets": "9"}
	first := newTeam(t, `{resourceQuotas: {items: [{hard: `+limits+`}]}}`)
	second, idle := first.InNewNamespace(t, nil), first.InNewNamespace(t, nil)
	for _, m := range []harness.Team{first, second, idle} {
		awaitQuota(t, m, limits, annotations)
	}
	untouched := awaitQuota(t, idle, limits, annotations).ResourceVersion

	harness.MustCreate(t, first, pod(`{}`))
	harness.MustCreate(t, first, pod(`{}`))
	last := harness.MustCreate(t, second, pod(`{}`))
	awaitFull(t, first)
	third := first.InNewNamespace(t, nil)
	awaitQuota(t, third, limits, annotations)
	// It was stored with these limits from the start.
	harness.WantEqual(t, slices.Contains(writesIn(t, third.Namespace.Name), "update resourcequotas"), false)
	awaitFull(t, third)
	harness.Eventually(t, func() error {
		return harness.Contains(cluster.ManagerMetrics(t),
			`capsule_tenant_resource_usage{resource="pods",resourcequotaindex="0",tenant="`+first.Tenant.Name+`"} 3`,
			`capsule_tenant_resource_limit{resource="count/secrets",resourcequotaindex="0",tenant="`+first.Tenant.Name+`"} 9`)
	})
	// A Pod costs no write in the Tenant's other namespaces.
	harness.WantEqual(t, awaitQuota(t, idle, limits, annotations).ResourceVersion, untouched)

	fits := func(count int) {
		t.Helper()
		for range count {
			harness.Eventually(t, func() error { return third.Create(t, pod(`{}`)) })
		}
		awaitFull(t, third)
	}
	setSpec(t, first, `{resourceQuotas: {items: [{hard: {pods: 4}}]}}`)
	awaitQuota(t, third, `pods: 4`, pairs{hardAnnotation + "pods": "4"})
	fits(1)
	harness.Must(t, second.Owner.Delete(t.Context(), last))
	fits(1)
	cluster.NewEmptyTeam(t).Adopt(t, first.Namespace)
	fits(2)

	setSpec(t, first, `{resourceQuotas: {scope: Namespace, items: [{hard: {pods: 4}}]}}`)
	awaitQuota(t, third, `pods: 4`, nil)
}

// It runs alone, so that the whole cluster is idle.
func TestAnIdleTenantCausesNoWrites(t *testing.T) {
	m := newTeam(t, `{
		storageClasses: {}, priorityClasses: {}, gatewayOptions: {allowedClasses: {}},
		runtimeClasses: {allowed: [none]}, deviceClasses: {allowed: [none]},
		resourceQuotas: {items: [{hard: {requests.memory: 1.5Gi, pods: 3}}]},
		limitRanges: {items: [`+limitRangeItem+`]}, networkPolicies: {items: [`+networkPolicyItem+`]},
		podOptions: {additionalMetadata: {labels: {a: ""}}}, serviceOptions: {additionalMetadata: {labels: {a: ""}, annotations: {b: c}}}}`,
		withLimits(pairs{limitPrefix + "pods._v1": "5"}))
	sibling := m.InNewNamespace(t, nil)
	totals := pairs{hardAnnotation + "pods": "3", hardAnnotation + "requests.memory": "1536Mi"}
	awaitQuota(t, m, `{requests.memory: 1536Mi, pods: 3}`, totals)
	harness.MustCreate(t, m, pod(`containers: [{name: a, image: a, resources: {requests: {memory: 512Mi}}}]`))
	awaitMetadata(t, sliceOf(t, harness.MustCreate(t, m, service(`selector: {app: none}`))), pairs{"a": ""}, pairs{"b": "c"})
	awaitQuota(t, m, `{requests.memory: 1536Mi, pods: 3}`, totals)
	awaitQuota(t, sibling, `{requests.memory: 1536Mi, pods: 3}`, totals)
	awaitCounts(t, m, pairs{"pods._v1": "1"})

	cluster.WantNoWrites(t, func() {
		harness.Must(t, cluster.ClusterAdmin.Edit(t, m.Tenant, func() { m.Tenant.Annotations["touched"] = "true" }))
	}, "tenant", "count")
}
