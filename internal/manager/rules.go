package manager

import (
	"context"
	"errors"

	"k8s.io/client-go/metadata"
	ctrl "sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/catalog"
	"github.com/tenure-project/tenure/internal/controller"
	"github.com/tenure-project/tenure/internal/controller/rulestatus"
	"github.com/tenure-project/tenure/internal/index"
	"github.com/tenure-project/tenure/internal/replicas"
	"github.com/tenure-project/tenure/internal/tenancy"
)

// setUpRules feeds the model with RuleStatuses, and adds their controller and gauge.
func setUpRules(ctx context.Context, mgr ctrl.Manager, model *index.Tenancy, objects metadata.Interface, resources *catalog.Catalog, peers *replicas.Set) error {
	statuses := &rulestatus.Reconciler{
		Client: mgr.GetClient(), Metadata: objects, Catalog: resources, Model: model, Replicas: peers, Trigger: &controller.Trigger{},
	}
	// No informer runs yet, so nothing else uses the model.
	model.Read(func(m *tenancy.Model) { m.ObserveRules(statuses.Trigger.Add) })
	return errors.Join(
		index.Follow(ctx, model, mgr.GetCache(), &v1beta2.RuleStatus{}, (*tenancy.Model).SetRuleStatus, (*tenancy.Model).RemoveRuleStatus),
		statuses.SetUp(mgr),
	)
}
