package manager

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// budgetGauges are the series that each kind of budget has.
type budgetGauges struct {
	limit, usage, available, percentage, condition *prometheus.Desc
}

// describeBudget gives the figures a further label and the condition its own.
func describeBudget(prefix, infix string, identity []string, further ...string) budgetGauges {
	figure := func(name, help string) *prometheus.Desc {
		return describe(prefix+infix+name, help, slices.Concat(identity, further)...)
	}
	return budgetGauges{
		limit:      figure("limit", "The quota's limit."),
		usage:      figure("usage", "What is in use."),
		available:  figure("available", "What is left."),
		percentage: figure("usage_percentage", "The part of the limit that is in use."),
		condition:  describe(prefix+"condition", "1 if the quota's condition is True.", append(slices.Clone(identity), "condition")...),
	}
}

var (
	globalQuotaGauges  = describeBudget("capsule_global_resource_quota_", "", []string{"global_resource_quota"}, "resource")
	customGauges       = describeBudget("capsule_custom_quota_", "resource_", []string{"custom_quota", "target_namespace"})
	globalCustomGauges = describeBudget("capsule_global_custom_quota_", "resource_", []string{"custom_quota"})

	partLabels        = []string{"global_resource_quota", "target_namespace", "resource"}
	globalPart        = describe("capsule_global_resource_quota_namespace_usage", "What one namespace uses.", partLabels...)
	globalPartPercent = describe("capsule_global_resource_quota_namespace_usage_percentage", "One namespace's part of the shared limit.", partLabels...)

	itemLabels       = []string{"custom_quota", "target_namespace", "name", "kind", "group"}
	customItem       = describe("capsule_custom_quota_resource_item_usage", "What one object uses.", itemLabels...)
	globalCustomItem = describe("capsule_global_custom_quota_resource_item_usage", "What one object uses.", itemLabels...)
)

// budgetCollector reads its gauges off the cached objects at each scrape, so no series outlives its object.
type budgetCollector struct{ cache client.Reader }

func (c *budgetCollector) Describe(out chan<- *prometheus.Desc) {
	descs := []*prometheus.Desc{globalPart, globalPartPercent, customItem, globalCustomItem}
	for _, kind := range []budgetGauges{globalQuotaGauges, customGauges, globalCustomGauges} {
		descs = append(descs, kind.limit, kind.usage, kind.available, kind.percentage, kind.condition)
	}
	for _, desc := range descs {
		out <- desc
	}
}

func (c *budgetCollector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	var (
		globals       v1beta2.GlobalResourceQuotaList
		customs       v1beta2.CustomQuotaList
		globalCustoms v1beta2.GlobalCustomQuotaList
	)
	list := func(into client.ObjectList) error { return c.cache.List(ctx, into, client.UnsafeDisableDeepCopy) }
	if err := errors.Join(list(&globals), list(&customs), list(&globalCustoms)); err != nil {
		out <- prometheus.NewInvalidMetric(globalQuotaGauges.condition, err)
		return
	}
	for _, global := range globals.Items {
		gauges(out).globalQuota(global.Name, &global.Status)
	}
	for _, custom := range customs.Items {
		gauges(out).customQuota(customGauges, customItem, &custom.Spec, &custom.Status, custom.Name, custom.Namespace)
	}
	for _, custom := range globalCustoms.Items {
		gauges(out).customQuota(globalCustomGauges, globalCustomItem, &custom.Spec.CustomQuotaSpec, &custom.Status.CustomQuotaStatus, custom.Name)
	}
}

func (g gauges) budget(kind budgetGauges, limit, used, available resource.Quantity, labels ...string) {
	g.value(kind.limit, poolAmount(limit), labels...)
	g.value(kind.usage, poolAmount(used), labels...)
	g.value(kind.available, poolAmount(available), labels...)
	g.value(kind.percentage, poolPercent(poolAmount(used), poolAmount(limit)), labels...)
}

func (g gauges) globalQuota(name string, status *v1beta2.GlobalResourceQuotaStatus) {
	g.condition(globalQuotaGauges.condition, status.Conditions, v1beta2.ReadyCondition, name)
	for limited, limit := range status.Total.Hard {
		g.budget(globalQuotaGauges, limit, status.Total.Used[limited], status.Total.Available[limited], name, string(limited))
		for namespace, part := range status.NamespaceUsage {
			used := poolAmount(part.Used[limited])
			g.value(globalPart, used, name, namespace, string(limited))
			g.value(globalPartPercent, poolPercent(used, poolAmount(limit)), name, namespace, string(limited))
		}
	}
}

// customQuota takes the labels of the quota, of which its name is the first.
func (g gauges) customQuota(kind budgetGauges, item *prometheus.Desc, spec *v1beta2.CustomQuotaSpec, status *v1beta2.CustomQuotaStatus, labels ...string) {
	g.condition(kind.condition, status.Conditions, v1beta2.ReadyCondition, labels...)
	g.budget(kind, spec.Limit, status.Usage.Used, status.Usage.Available, labels...)
	if spec.Options.EmitMetricPerClaimUsage {
		for _, claim := range status.Claims {
			g.value(item, poolAmount(claim.Usage), labels[0], claim.Namespace, claim.Name, claim.Kind, claim.Group)
		}
	}
}
