package manager

import (
	"context"
	"errors"

	"github.com/prometheus/client_golang/prometheus"
	ctrl "sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tenure-project/tenure/internal/kube/serve"
	"github.com/tenure-project/tenure/internal/manager/controller/tenant"
	"github.com/tenure-project/tenure/internal/manager/metrics"
)

func (r *replica) registerMetrics(mgr ctrl.Manager) (unregister func(), err error) {
	dropShared, sharedErr := serve.Register(prometheus.Labels{"component": "manager"}, append(r.model.Series(), &r.cache.Unreadable)...)
	dropOwn, ownErr := serve.Register(nil, &r.watchdog)
	gauges := &metrics.Collector{Cache: mgr.GetCache(), SharedQuotas: tenant.SharedQuotas}
	return func() { dropShared(); dropOwn() }, errors.Join(sharedErr, ownErr, mgr.Add(onLeader(gauges)))
}

// onLeader serves gauges only while this replica is the leader, so that they can be summed over replicas.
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
