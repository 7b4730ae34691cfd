package metrics

import (
	"strconv"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

var (
	namespaceCount = gauge("capsule_tenant_namespace_count", "Namespaces of a Tenant.", "tenant")
	membership     = gauge("capsule_tenant_namespace_relationship", "1 for each namespace of a Tenant.", "tenant", "target_namespace")
	tenantUsage    = gauge("capsule_tenant_resource_usage", "What a Tenant uses of a resource.", "tenant", "resource", "resourcequotaindex")
	tenantLimit    = gauge("capsule_tenant_resource_limit", "What a Tenant may use of a resource.", "tenant", "resource", "resourcequotaindex")

	tenantCondition         = conditionGauge("capsule_tenant_condition", "Tenant", "tenant")
	namespaceCondition      = conditionGauge("capsule_tenant_namespace_condition", "namespace", "tenant", "target_namespace")
	configCondition         = conditionGauge("capsule_config_condition", "configuration", "name")
	ownerCondition          = conditionGauge("capsule_tenantowner_condition", "TenantOwner", "name")
	ruleCondition           = conditionGauge("capsule_rulestatus_condition", "RuleStatus", "name", "target_namespace")
	resourceCondition       = conditionGauge("capsule_resource_condition", "TenantResource", "name", "target_namespace")
	globalResourceCondition = conditionGauge("capsule_global_resource_condition", "GlobalTenantResource", "name")
)

func (s scrape) tenant(t *v1beta2.Tenant) {
	t, _ = s.effective(t)
	s.conditions(tenantCondition, t.Status.Conditions, []string{t.Name}, v1beta2.CordonedCondition)
	s.set(namespaceCount, float64(t.Status.Size), t.Name)
	s.set(tenantUsage, float64(t.Status.Size), t.Name, "namespaces", "")
	if options := t.Spec.NamespaceOptions; options != nil && options.Quota != nil {
		s.set(tenantLimit, float64(*options.Quota), t.Name, "namespaces", "")
	}
	for _, namespace := range t.Status.Namespaces {
		s.set(membership, 1, t.Name, namespace)
	}
	for _, namespace := range t.Status.Spaces {
		s.conditions(namespaceCondition, namespace.Conditions, []string{t.Name, namespace.Name}, v1beta2.CordonedCondition)
	}
	quotas, err := s.sharedQuotas(t)
	if err != nil {
		s.fail(err)
		return
	}
	for i, shared := range quotas {
		for name, limit := range shared.Limits {
			used := shared.Used[name]
			s.set(tenantUsage, used.AsFloat64Slow(), t.Name, string(name), strconv.Itoa(i))
			s.set(tenantLimit, limit.AsFloat64Slow(), t.Name, string(name), strconv.Itoa(i))
		}
	}
}

func (s scrape) configuration(c *v1beta2.CapsuleConfiguration) {
	s.conditions(configCondition, c.Status.Conditions, []string{c.Name})
}

func (s scrape) tenantOwner(o *v1beta2.TenantOwner) {
	s.conditions(ownerCondition, o.Status.Conditions, []string{o.Name})
}

func (s scrape) ruleStatus(r *v1beta2.RuleStatus) {
	s.conditions(ruleCondition, r.Status.Conditions, []string{r.Name, r.Namespace})
}

func (s scrape) tenantResource(r *v1beta2.TenantResource) {
	s.conditions(resourceCondition, r.Status.Conditions, []string{r.Name, r.Namespace}, v1beta2.CordonedCondition)
}

func (s scrape) globalTenantResource(r *v1beta2.GlobalTenantResource) {
	s.conditions(globalResourceCondition, r.Status.Conditions, []string{r.Name}, v1beta2.CordonedCondition)
}
