package manager

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/client-go/metadata"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrl "sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/kube/cache"
	"github.com/tenure-project/tenure/internal/kube/discovery"
	"github.com/tenure-project/tenure/internal/manager/controller/replication"
)

var (
	resourceCondition       = describe("capsule_resource_condition", "1 if the TenantResource's condition is True.", "name", "target_namespace", "condition")
	globalResourceCondition = describe("capsule_global_resource_condition", "1 if the GlobalTenantResource's condition is True.", "name", "condition")
)

func setUpReplication(ctx context.Context, mgr ctrl.Manager, partial metadata.Interface, resources *discovery.Discovery, options Options) error {
	reconciler := &replication.Reconciler{
		Client: mgr.GetClient(), Live: mgr.GetAPIReader(), Config: mgr.GetConfig(), Discovery: resources, Metadata: partial,
		ConfigurationName: options.ConfigurationName, Account: v1beta2.AccountReference{Namespace: options.Namespace, Name: options.ServiceAccount},
	}
	if err := reconciler.SetUp(ctx, mgr); err != nil {
		return err
	}
	return mgr.Add(onLeader(&replicationCollector{cache: mgr.GetCache()}))
}

// replicationCollector reads its gauges off the cache at each scrape, so no series outlives its object.
type replicationCollector struct{ cache client.Reader }

func (c *replicationCollector) Describe(out chan<- *prometheus.Desc) {
	out <- resourceCondition
	out <- globalResourceCondition
}

func (c *replicationCollector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	for _, list := range []client.ObjectList{&v1beta2.TenantResourceList{}, &v1beta2.GlobalTenantResourceList{}} {
		found, err := cache.Replications(ctx, c.cache, list, client.InNamespace(""))
		if err != nil {
			out <- prometheus.NewInvalidMetric(resourceCondition, err)
			return
		}
		for _, each := range found {
			for _, condition := range []string{v1beta2.ReadyCondition, v1beta2.CordonedCondition} {
				if each.Global != nil {
					gauges(out).condition(globalResourceCondition, each.Status.Conditions, condition, each.Name)
				} else {
					gauges(out).condition(resourceCondition, each.Status.Conditions, condition, each.Name, each.Namespace)
				}
			}
		}
	}
}
