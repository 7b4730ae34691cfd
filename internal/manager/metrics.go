package manager

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrl "sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/quota"
	"github.com/tenure-project/tenure/internal/kube/serve"
	"github.com/tenure-project/tenure/internal/manager/controller/tenant"
)

var (
	namespaceCount        = describe("capsule_tenant_namespace_count", "Namespaces of a Tenant.", "tenant")
	namespaceRelationship = describe("capsule_tenant_namespace_relationship", "1 for each namespace of a Tenant.", "tenant", "target_namespace")
	tenantCondition       = describe("capsule_tenant_condition", "1 if the Tenant's condition is True.", "tenant", "condition")
	namespaceCondition    = describe("capsule_tenant_namespace_condition", "1 if the namespace's condition is True.", "tenant", "target_namespace", "condition")
	resourceUsage         = describe("capsule_tenant_resource_usage", "What a Tenant uses of a resource.", "tenant", "resource", "resourcequotaindex")
	resourceLimit         = describe("capsule_tenant_resource_limit", "What a Tenant may use of a resource.", "tenant", "resource", "resourcequotaindex")
	configCondition       = describe("capsule_config_condition", "1 if the configuration's condition is True.", "name", "condition")
	ownerCondition        = describe("capsule_tenantowner_condition", "1 if the TenantOwner's condition is True.", "name", "condition")
	ruleCondition         = describe("capsule_rulestatus_condition", "1 if the RuleStatus's condition is True.", "name", "target_namespace", "condition")
)

func (r *replica) registerMetrics(mgr ctrl.Manager) (unregister func(), err error) {
	dropShared, sharedErr := serve.Register(prometheus.Labels{"component": "manager"}, append(r.model.Series(), &r.cache.Unreadable)...)
	dropOwn, ownErr := serve.Register(nil, &r.watchdog)
	return func() { dropShared(); dropOwn() }, errors.Join(sharedErr, ownErr, mgr.Add(onLeader(&collector{cache: mgr.GetCache()})))
}

// onLeader serves gauges while this replica leads, so that they can be summed over replicas.
func onLeader(gauges prometheus.Collector) ctrl.RunnableFunc {
	return func(ctx context.Context) error {
		unregister, err := serve.Register(nil, gauges)
		defer unregister()
		if err == nil {
			<-ctx.Done()
		}
		return err
	}
}

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

// collector reads its gauges off the cached objects at each scrape, so no series outlives its object.
type collector struct{ cache client.Reader }

func (c *collector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{
		namespaceCount, namespaceRelationship, tenantCondition, namespaceCondition, resourceUsage, resourceLimit, configCondition, ownerCondition, ruleCondition,
	} {
		out <- desc
	}
}

func (c *collector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	var (
		tenants v1beta2.TenantList
		configs v1beta2.CapsuleConfigurationList
		owners  v1beta2.TenantOwnerList
		rules   v1beta2.RuleStatusList
	)
	for _, list := range []client.ObjectList{&tenants, &configs, &owners, &rules} {
		if err := c.cache.List(ctx, list, client.UnsafeDisableDeepCopy); err != nil {
			out <- prometheus.NewInvalidMetric(tenantCondition, err)
			return
		}
	}

	emit := gauges(out)
	for i := range tenants.Items {
		object := &tenants.Items[i]
		emit.tenant(object)
		shared, err := tenant.SharedQuotas(ctx, c.cache, object)
		if err != nil {
			out <- prometheus.NewInvalidMetric(resourceUsage, err)
			return
		}
		emit.quotas(object.Name, shared)
	}
	for _, config := range configs.Items {
		emit.condition(configCondition, config.Status.Conditions, v1beta2.ReadyCondition, config.Name)
	}
	for _, owner := range owners.Items {
		emit.condition(ownerCondition, owner.Status.Conditions, v1beta2.ReadyCondition, owner.Name)
	}
	for i := range rules.Items {
		status := &rules.Items[i]
		emit.condition(ruleCondition, status.Status.Conditions, v1beta2.ReadyCondition, status.Name, status.Namespace)
	}
}

type gauges chan<- prometheus.Metric

func (g gauges) tenant(tenant *v1beta2.Tenant) {
	g.value(namespaceCount, float64(tenant.Status.Size), tenant.Name)
	g.value(resourceUsage, float64(tenant.Status.Size), tenant.Name, "namespaces", "")
	if options := tenant.Spec.NamespaceOptions; options != nil && options.Quota != nil {
		g.value(resourceLimit, float64(*options.Quota), tenant.Name, "namespaces", "")
	}
	for _, namespace := range tenant.Status.Namespaces {
		g.value(namespaceRelationship, 1, tenant.Name, namespace)
	}
	for _, condition := range []string{v1beta2.ReadyCondition, v1beta2.CordonedCondition} {
		g.condition(tenantCondition, tenant.Status.Conditions, condition, tenant.Name)
		for _, space := range tenant.Status.Spaces {
			g.condition(namespaceCondition, space.Conditions, condition, tenant.Name, space.Name)
		}
	}
}

func (g gauges) quotas(tenant string, shared []quota.Shared) {
	for i, item := range shared {
		for name, limit := range item.Limits {
			used := item.Used[name]
			g.value(resourceUsage, used.AsFloat64Slow(), tenant, string(name), strconv.Itoa(i))
			g.value(resourceLimit, limit.AsFloat64Slow(), tenant, string(name), strconv.Itoa(i))
		}
	}
}

func (g gauges) condition(desc *prometheus.Desc, conditions []metav1.Condition, condition string, labels ...string) {
	value := 0.0
	if meta.IsStatusConditionTrue(conditions, condition) {
		value = 1
	}
	g.value(desc, value, append(labels, condition)...)
}

func (g gauges) value(desc *prometheus.Desc, value float64, labels ...string) {
	g <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
}
