package metrics

import (
	"math"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	quota "k8s.io/apiserver/pkg/quota/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/quota/pool"
)

var (
	globalQuotaCondition = conditionGauge("capsule_global_resource_quota_condition", "quota", "global_resource_quota")
	globalQuotaTotal     = totalGauges("capsule_global_resource_quota_", "global_resource_quota", "resource")
	globalQuotaShare     = shareGauges("capsule_global_resource_quota_", "global_resource_quota")

	customCondition       = conditionGauge("capsule_custom_quota_condition", "quota", "custom_quota", "target_namespace")
	customTotal           = totalGauges("capsule_custom_quota_resource_", "custom_quota", "target_namespace")
	customItem            = itemGauge("capsule_custom_quota_resource_item_usage")
	globalCustomCondition = conditionGauge("capsule_global_custom_quota_condition", "quota", "custom_quota")
	globalCustomTotal     = totalGauges("capsule_global_custom_quota_resource_", "custom_quota")
	globalCustomItem      = itemGauge("capsule_global_custom_quota_resource_item_usage")

	poolCondition  = conditionGauge("capsule_pool_condition", "pool", "pool")
	poolTotal      = totalGauges("capsule_pool_", "pool", "resource")
	poolShare      = shareGauges("capsule_pool_", "pool")
	poolResource   = gauge("capsule_pool_resource", "1 for each resource that a pool offers.", "pool", "resource")
	poolExhaustion = gauge("capsule_pool_exhaustion", "What the claims that are short of a resource ask for.", "pool", "resource")
	poolExcess     = gauge("capsule_pool_exhaustion_percentage", "By how much those claims exceed what is free.", "pool", "resource")

	claimCondition = conditionGauge("capsule_claim_condition", "claim", "name", "target_namespace")
	claimPool      = gauge("capsule_claim_pool", "1 for the pool that a claim is assigned to.", "name", "target_namespace", "pool")
	claimResource  = gauge("capsule_claim_resource", "What a claim asks for.", "name", "target_namespace", "resource")
)

// totalGauges declares the gauges of a whole quota or pool, and returns the function that emits them.
func totalGauges(prefix string, labels ...string) func(s scrape, limit, used, available resource.Quantity, labels ...string) {
	limitGauge := gauge(prefix+"limit", "The limit of the quota, or the capacity of the pool.", labels...)
	usageGauge := gauge(prefix+"usage", "What is in use or allocated.", labels...)
	availableGauge := gauge(prefix+"available", "What is left.", labels...)
	percentGauge := gauge(prefix+"usage_percentage", "The usage as a percentage of the limit.", labels...)
	return func(s scrape, limit, used, available resource.Quantity, labels ...string) {
		s.set(limitGauge, amount(limit), labels...)
		s.set(usageGauge, amount(used), labels...)
		s.set(availableGauge, amount(available), labels...)
		s.set(percentGauge, percent(amount(used), amount(limit)), labels...)
	}
}

// shareGauges does the same for one namespace's share of a quota or pool.
func shareGauges(prefix, nameLabel string) func(s scrape, limit, used resource.Quantity, labels ...string) {
	labels := []string{nameLabel, "target_namespace", "resource"}
	usageGauge := gauge(prefix+"namespace_usage", "What one namespace uses or is allocated.", labels...)
	percentGauge := gauge(prefix+"namespace_usage_percentage", "One namespace's usage as a percentage of the limit.", labels...)
	return func(s scrape, limit, used resource.Quantity, labels ...string) {
		s.set(usageGauge, amount(used), labels...)
		s.set(percentGauge, percent(amount(used), amount(limit)), labels...)
	}
}

func itemGauge(name string) *prometheus.Desc {
	return gauge(name, "What one object uses.", "custom_quota", "target_namespace", "name", "kind", "group")
}

func (s scrape) globalResourceQuota(q *v1beta2.GlobalResourceQuota) {
	s.conditions(globalQuotaCondition, q.Status.Conditions, []string{q.Name})
	for name, limit := range q.Status.Total.Hard {
		globalQuotaTotal(s, limit, q.Status.Total.Used[name], q.Status.Total.Available[name], q.Name, string(name))
		for namespace, share := range q.Status.NamespaceUsage {
			globalQuotaShare(s, limit, share.Used[name], q.Name, namespace, string(name))
		}
	}
}

func (s scrape) customQuota(q *v1beta2.CustomQuota) {
	s.conditions(customCondition, q.Status.Conditions, []string{q.Name, q.Namespace})
	customTotal(s, q.Spec.Limit, q.Status.Usage.Used, q.Status.Usage.Available, q.Name, q.Namespace)
	s.items(customItem, q.Name, &q.Spec, &q.Status)
}

func (s scrape) globalCustomQuota(q *v1beta2.GlobalCustomQuota) {
	s.conditions(globalCustomCondition, q.Status.Conditions, []string{q.Name})
	globalCustomTotal(s, q.Spec.Limit, q.Status.Usage.Used, q.Status.Usage.Available, q.Name)
	s.items(globalCustomItem, q.Name, &q.Spec.CustomQuotaSpec, &q.Status.CustomQuotaStatus)
}

func (s scrape) items(desc *prometheus.Desc, quotaName string, spec *v1beta2.CustomQuotaSpec, status *v1beta2.CustomQuotaStatus) {
	if spec.Options.EmitMetricPerClaimUsage {
		for _, claim := range status.Claims {
			s.set(desc, amount(claim.Usage), quotaName, claim.Namespace, claim.Name, claim.Kind, claim.Group)
		}
	}
}

func (s scrape) pool(p *v1beta2.ResourcePool) {
	s.conditions(poolCondition, p.Status.Conditions, []string{p.Name}, v1beta2.ExhaustedCondition)
	allocation := p.Status.Allocation
	for name, limit := range allocation.Hard {
		s.set(poolResource, 1, p.Name, string(name))
		poolTotal(s, limit, allocation.Used[name], allocation.Available[name], p.Name, string(name))
	}
	for name, exhaustion := range p.Status.Exhaustions {
		requesting, available := amount(exhaustion.Requesting), amount(exhaustion.Available)
		s.set(poolExhaustion, requesting, p.Name, string(name))
		if available > 0 {
			s.set(poolExcess, percent(requesting-available, available), p.Name, string(name))
		}
	}
	for namespace, claims := range p.Status.Claims {
		var sum corev1.ResourceList
		for _, claim := range claims {
			sum = quota.Add(sum, claim.Claims)
		}
		for name, used := range sum {
			poolShare(s, allocation.Hard[name], used, p.Name, namespace, string(name))
		}
	}
}

func (s scrape) poolClaim(c *v1beta2.ResourcePoolClaim) {
	s.conditions(claimCondition, c.Status.Conditions, []string{c.Name, c.Namespace}, v1beta2.ExhaustedCondition, v1beta2.BoundCondition)
	if assigned := c.Status.Pool.Name; assigned != "" {
		s.set(claimPool, 1, c.Name, c.Namespace, assigned)
	}
	if len(pool.CheckClaim(c).Problems) == 0 {
		for name, claimed := range c.Spec.Claim {
			s.set(claimResource, amount(claimed), c.Name, c.Namespace, string(name))
		}
	}
}

// amount is in base units, rounded to three decimals.
func amount(quantity resource.Quantity) float64 {
	return math.Round(quantity.AsApproximateFloat64()*1000) / 1000
}

func percent(part, whole float64) float64 {
	if whole == 0 {
		return 0
	}
	return 100 * part / whole
}
