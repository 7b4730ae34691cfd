package manager

import (
	"context"
	"errors"

	"k8s.io/client-go/metadata"
	ctrl "sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/cache"
	"github.com/tenure-project/tenure/internal/kube/discovery"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
	"github.com/tenure-project/tenure/internal/manager/controller/rulestatus"
	"github.com/tenure-project/tenure/internal/manager/replicas"
)

// setUpRules feeds the model with RuleStatuses, and adds their controller and gauge.
func setUpRules(ctx context.Context, mgr ctrl.Manager, model *cache.Tenancy, objects metadata.Interface, resources *discovery.Discovery, peers *replicas.Set) error {
	statuses := &rulestatus.Reconciler{
		Client: mgr.GetClient(), Metadata: objects, Discovery: resources, Model: model, Replicas: peers, Trigger: &reconciler.Trigger{},
	}
	// No informer runs yet, so nothing else uses the model.
	model.Read(func(m *tenancy.Model) { m.ObserveRules(statuses.Trigger.Add) })
	return errors.Join(
		cache.Follow(ctx, model, mgr.GetCache(), &v1beta2.RuleStatus{}, (*tenancy.Model).SetRuleStatus, (*tenancy.Model).RemoveRuleStatus),
		statuses.SetUp(mgr),
	)
}
