package desired_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/tenure-project/tenure/internal/core/desired"
)

func TestQuotaScopes(t *testing.T) {
	own := parse[corev1.ResourceQuota](t, `{metadata: {name: capsule-oil-0}, status: {used: {pods: 1, count/events: 1, services: 4}}}`)
	all := []desired.Object{
		own,
		parse[corev1.ResourceQuota](t, `{metadata: {name: capsule-oil-0}, status: {used: {pods: 2, count/events: 2}}}`),
		parse[corev1.ResourceQuota](t, `{metadata: {name: capsule-oil-1}, status: {used: {count/events: 4}}}`),
		parse[corev1.ResourceQuota](t, `{metadata: {name: capsule-gas-0}, status: {used: {count/events: 8}}}`),
	}
	shared := pairs{"quota.capsule.clastix.io/hard-pods": "10", "quota.capsule.clastix.io/hard-count_events": "10"}
	for scope, want := range map[string]struct {
		// Admission does not see events, so only their limit follows the usage.
		events      string
		annotations pairs
	}{"Namespace": {"10", nil}, "Tenant": {"8", shared}, `""`: {"8", shared}} {
		tenant := oil(t, `{resourceQuotas: {scope: `+scope+`, items: [{hard: {pods: 10, count/events: 10}, scopes: [BestEffort]}]}}`)
		got := desired.ResourceQuotas(tenant, desired.SharedQuotas("oil", tenant.Spec.ResourceQuotas, all), []desired.Object{own})[0].(*corev1.ResourceQuota)
		equal(t, got.Spec, *parse[corev1.ResourceQuotaSpec](t, `{hard: {pods: 10, count/events: `+want.events+`}, scopes: [BestEffort]}`))
		equal(t, got.Annotations, want.annotations)
		equal(t, desired.IsShared(got), want.annotations != nil)
		equal(t, desired.FollowsUsage(got), want.annotations != nil)
		delete(got.Spec.Hard, "count/events")
		equal(t, desired.FollowsUsage(got), false)
	}
}

func TestAnnotationKeysFitTheirLimit(t *testing.T) {
	for resource, suffix := range (pairs{
		"count/jobs.batch":                   "count_jobs.batch",
		"count/abcdefghijklmnopqrstuvw.xyz":  "count_abcdefghijklmnopqrstuvw.xyz",
		"count/abcdefghijklmnopqrstuvwx.xyz": "720c1756a9358bec194a2f250a208f41",
	}) {
		tenant := oil(t, `{resourceQuotas: {items: [{hard: {`+resource+`: 2}}]}}`)
		got := desired.ResourceQuotas(tenant, desired.SharedQuotas("oil", tenant.Spec.ResourceQuotas, nil), nil)[0]
		equal(t, got.GetAnnotations(), pairs{"quota.capsule.clastix.io/hard-" + suffix: "2"})
	}
}
