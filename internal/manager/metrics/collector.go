// Package metrics reports Capsule's gauges. They are read from the cache at each scrape, so no series outlives its object.
package metrics

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/quota"
)

// kinds has a row for each kind that has gauges.
var kinds = []kind{
	row(&v1beta2.TenantList{}, scrape.tenant),
	row(&v1beta2.CapsuleConfigurationList{}, scrape.configuration),
	row(&v1beta2.TenantOwnerList{}, scrape.tenantOwner),
	row(&v1beta2.RuleStatusList{}, scrape.ruleStatus),
	row(&v1beta2.TenantResourceList{}, scrape.tenantResource),
	row(&v1beta2.GlobalTenantResourceList{}, scrape.globalTenantResource),
	row(&v1beta2.GlobalResourceQuotaList{}, scrape.globalResourceQuota),
	row(&v1beta2.CustomQuotaList{}, scrape.customQuota),
	row(&v1beta2.GlobalCustomQuotaList{}, scrape.globalCustomQuota),
	row(&v1beta2.ResourcePoolList{}, scrape.pool),
	row(&v1beta2.ResourcePoolClaimList{}, scrape.poolClaim),
}

// kind emits the gauges of every object of one kind.
type kind func(context.Context, client.Reader, scrape) error

func row[T runtime.Object](empty client.ObjectList, emit func(scrape, T)) kind {
	return func(ctx context.Context, cache client.Reader, s scrape) error {
		list := empty.DeepCopyObject().(client.ObjectList)
		err := cache.List(ctx, list, client.UnsafeDisableDeepCopy)
		return errors.Join(err, meta.EachListItem(list, func(item runtime.Object) error {
			emit(s, item.(T))
			return nil
		}))
	}
}

// Collector is the prometheus.Collector of all the gauges.
type Collector struct {
	Cache client.Reader
	// Effective returns a Tenant with what its class adds.
	Effective func(*v1beta2.Tenant) (*v1beta2.Tenant, bool)
	// SharedQuotas returns the limits and usage of a Tenant's tenant-wide ResourceQuotas.
	SharedQuotas func(context.Context, client.Reader, *v1beta2.Tenant) ([]quota.Shared, error)
}

// Describe implements prometheus.Collector.
func (c *Collector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range declared {
		out <- desc
	}
}

// Collect implements prometheus.Collector.
func (c *Collector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	s := scrape{out, c.Effective, func(tenant *v1beta2.Tenant) ([]quota.Shared, error) { return c.SharedQuotas(ctx, c.Cache, tenant) }}
	for _, collect := range kinds {
		s.fail(collect(ctx, c.Cache, s))
	}
}

// declared is filled by gauge while the package's variables are initialized.
var declared []*prometheus.Desc

func gauge(name, help string, labels ...string) *prometheus.Desc {
	desc := prometheus.NewDesc(name, help, labels, nil)
	declared = append(declared, desc)
	return desc
}

// conditionGauge declares a gauge whose last label is the type of a condition.
func conditionGauge(name, subject string, labels ...string) *prometheus.Desc {
	return gauge(name, "1 if the "+subject+"'s condition is True.", append(labels, "condition")...)
}

// scrape is one call of Collect. The objects that it is given belong to the cache, and must not be changed.
type scrape struct {
	out          chan<- prometheus.Metric
	effective    func(*v1beta2.Tenant) (*v1beta2.Tenant, bool)
	sharedQuotas func(*v1beta2.Tenant) ([]quota.Shared, error)
}

func (s scrape) set(desc *prometheus.Desc, value float64, labels ...string) {
	s.out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
}

// conditions emits Ready, and the other types of condition that are given.
func (s scrape) conditions(desc *prometheus.Desc, conditions []metav1.Condition, labels []string, others ...string) {
	for _, condition := range append(others, v1beta2.ReadyCondition) {
		value := 0.0
		if meta.IsStatusConditionTrue(conditions, condition) {
			value = 1
		}
		s.set(desc, value, append(labels, condition)...)
	}
}

// fail makes the scrape fail if there is an error, so that missing series are not mistaken for deleted objects.
func (s scrape) fail(err error) {
	if err != nil {
		s.out <- prometheus.NewInvalidMetric(prometheus.NewInvalidDesc(err), err)
	}
}
