package policies

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/test/harness"
)

const (
	usedAnnotation = "quota.capsule.clastix.io/used-"
	hardAnnotation = "quota.capsule.clastix.io/hard-"
)

// awaitQuota waits until Kubernetes enforces these limits in the team's namespace.
func (m team) awaitQuota(t *testing.T, hard string, annotations pairs) *corev1.ResourceQuota {
	t.Helper()
	quota, want := &corev1.ResourceQuota{ObjectMeta: m.item(0)}, *parse[corev1.ResourceList](hard)
	harness.Eventually(t, func() error {
		if err := cluster.Refresh(t, quota); err != nil {
			return err
		}
		return errors.Join(
			harness.Equal(quota.Spec.Hard, want), harness.Equal(quota.Status.Hard, want),
			harness.Equal(len(quota.Status.Used), len(want)), harness.Equal(quota.Annotations, annotations))
	})
	return quota
}

// awaitFull allows for the moment that the API server needs to see a quota.
func (m team) awaitFull(t *testing.T) {
	t.Helper()
	harness.Eventually(t, func() error {
		return harness.Contains(fmt.Sprint(m.send(t, pod(`{}`), client.DryRunAll)), "exceeded quota")
	})
}

func TestAQuotaOfNamespaceScope(t *testing.T) {
	t.Parallel()
	m := newTeam(t, `{resourceQuotas: {scope: Namespace, items: [{hard: {pods: 1}}]}}`)
	for _, each := range []team{m, m.inNewNamespace(t)} {
		each.awaitQuota(t, `pods: 1`, nil)
		create(t, each, pod(`{}`))
		each.awaitFull(t)
	}

	// Scopes cannot be edited, so the quota is made anew, but not by one that the API server would refuse.
	m.redeclare(t, `{resourceQuotas: {scope: Namespace, items: [{hard: {pods: 2}, scopes: [BestEffort]}]}}`)
	scoped := m.awaitQuota(t, `pods: 2`, nil)
	harness.WantEqual(t, scoped.Spec.Scopes, []corev1.ResourceQuotaScope{corev1.ResourceQuotaScopeBestEffort})
	harness.Must(t, cluster.ClusterAdmin.Edit(t, m.tenant, func() { m.tenant.Spec.ResourceQuotas.Items[0].Scopes[0] = "Nonsense" }))
	harness.AwaitValue(t, &cluster, m.tenant, func() bool { return meta.IsStatusConditionFalse(m.tenant.Status.Conditions, "Ready") }, true)
	harness.WantEqual(t, m.awaitQuota(t, `pods: 2`, nil).UID, scoped.UID)
	m.redeclare(t, `{}`)
	cluster.AwaitGone(t, scoped)
}

func TestAQuotaOfTenantScope(t *testing.T) {
	t.Parallel()
	totals := func(used, limit string) pairs {
		return pairs{usedAnnotation + "pods": used, hardAnnotation + "pods": limit}
	}
	withSecrets := func(annotations pairs) pairs {
		annotations[usedAnnotation+"count_secrets"], annotations[hardAnnotation+"count_secrets"] = "0", "9"
		return annotations
	}
	first := newTeam(t, `{resourceQuotas: {items: [{hard: {pods: 3, count/secrets: 9}}]}}`)
	second := first.inNewNamespace(t)
	first.awaitQuota(t, `{pods: 3, count/secrets: 9}`, withSecrets(totals("0", "3")))

	create(t, first, pod(`{}`))
	create(t, first, pod(`{}`))
	second.awaitQuota(t, `{pods: 1, count/secrets: 9}`, withSecrets(totals("2", "3")))
	first.awaitQuota(t, `{pods: 3, count/secrets: 9}`, withSecrets(totals("2", "3")))
	last := create(t, second, pod(`{}`))
	first.awaitQuota(t, `{pods: 2, count/secrets: 9}`, withSecrets(totals("3", "3")))
	first.awaitFull(t)

	third := first.inNewNamespace(t)
	third.awaitQuota(t, `{pods: 0, count/secrets: 9}`, withSecrets(totals("3", "3")))
	// It was stored with these limits from the start.
	harness.WantEqual(t, slices.Contains(writesIn(t, third.namespace), "update resourcequotas"), false)
	third.awaitFull(t)
	var series strings.Builder
	for _, manager := range cluster.Managers {
		series.WriteString(manager.Metrics(t))
	}
	harness.Must(t, harness.Contains(series.String(),
		`capsule_tenant_resource_usage{resource="pods",resourcequotaindex="0",tenant="`+first.tenant.Name+`"} 3`,
		`capsule_tenant_resource_limit{resource="count/secrets",resourcequotaindex="0",tenant="`+first.tenant.Name+`"} 9`))

	first.redeclare(t, `{resourceQuotas: {items: [{hard: {pods: 4}}]}}`)
	third.awaitQuota(t, `pods: 1`, totals("3", "4"))
	harness.Must(t, second.user.Delete(t.Context(), last))
	third.awaitQuota(t, `pods: 2`, totals("2", "4"))
	newTenant(t, `{}`).adopt(t, first.namespace)
	third.awaitQuota(t, `pods: 4`, totals("0", "4"))

	first.redeclare(t, `{resourceQuotas: {scope: Namespace, items: [{hard: {pods: 4}}]}}`)
	third.awaitQuota(t, `pods: 4`, nil)
}

func TestAnIdleTenantCausesNoWrites(t *testing.T) {
	t.Parallel()
	// It allows no class, or the classes of other tests would change its status.
	m := newTeam(t, `{
		storageClasses: {}, priorityClasses: {}, gatewayOptions: {allowedClasses: {}}, runtimeClasses: {allowed: [none]}, deviceClasses: {allowed: [none]},
		resourceQuotas: {items: [{hard: {requests.memory: 1.5Gi, pods: 3}}]},
		limitRanges: {items: [`+limitRangeItem+`]}, networkPolicies: {items: [`+networkPolicyItem+`]},
		podOptions: {additionalMetadata: {labels: {a: ""}}}, serviceOptions: {additionalMetadata: {labels: {a: ""}, annotations: {b: c}}}}`,
		withLimits(pairs{limitPrefix + "pods._v1": "5"}))
	sibling := m.inNewNamespace(t)
	totals := pairs{usedAnnotation + "pods": "0", hardAnnotation + "pods": "3", usedAnnotation + "requests.memory": "0", hardAnnotation + "requests.memory": "1536Mi"}
	m.awaitQuota(t, `{requests.memory: 1536Mi, pods: 3}`, totals)
	create(t, m, pod(`containers: [{name: a, image: a, resources: {requests: {memory: 512Mi}}}]`))
	awaitMetadata(t, sliceOf(t, create(t, m, service(`selector: {app: none}`))), pairs{"a": ""}, pairs{"b": "c"})
	totals[usedAnnotation+"pods"], totals[usedAnnotation+"requests.memory"] = "1", "512Mi"
	m.awaitQuota(t, `{requests.memory: 1536Mi, pods: 3}`, totals)
	sibling.awaitQuota(t, `{requests.memory: 1Gi, pods: 2}`, totals)
	m.awaitCounts(t, pairs{"pods._v1": "1"})

	writes := func() [][]string {
		return [][]string{writesIn(t, m.tenant.Name), writesIn(t, m.namespace), writesIn(t, sibling.namespace)}
	}
	// A write is logged just after it is answered.
	time.Sleep(time.Second)
	settled := writes()
	harness.Consistently(t, func() error {
		// This sends every controller through the Tenant again.
		harness.Must(t, cluster.ClusterAdmin.Edit(t, m.tenant, func() { metav1.SetMetaDataAnnotation(&m.tenant.ObjectMeta, "poked", harness.UniqueName("time")) }))
		return harness.Equal(writes(), settled)
	})
}
