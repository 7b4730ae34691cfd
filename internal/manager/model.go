package manager

import (
	"cmp"
	"context"
	"errors"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"

	"github.com/tenure-project/tenure/internal/controller"
	"github.com/tenure-project/tenure/internal/controller/budgets"
	"github.com/tenure-project/tenure/internal/index"
	"github.com/tenure-project/tenure/internal/tenancy"
)

// triggers turns changes of the model into work for the controllers.
type triggers struct {
	configurationName                             string
	configuration, tenants, tenantOwners, volumes controller.Trigger
	stamps, counts, budgets                       controller.Trigger
}

func newTriggers(configurationName string) *triggers {
	return &triggers{
		configurationName: configurationName,
		configuration:     controller.Trigger{Delay: 50 * time.Millisecond},
		stamps:            controller.Trigger{Delay: 50 * time.Millisecond},
		budgets:           controller.Trigger{Delay: 50 * time.Millisecond},
		// Each published count is a write to the Tenant, which every replica and proxy then reads.
		counts: controller.Trigger{Delay: 250 * time.Millisecond},
	}
}

func followModel(ctx context.Context, informers cache.Informers, options Options, t *triggers) (*index.Tenancy, error) {
	var model *tenancy.Model
	model = tenancy.NewModel(options.username(), func(change tenancy.Change) {
		if change.Namespace == "" || len(change.Subjects) > 0 {
			t.configuration.Add(t.configurationName)
		}
		t.tenants.Add(change.Tenants...)
		t.stamps.Add(change.Tenants...)
		t.counts.Add(change.Tenants...)
		t.budgets.Add(cmp.Or(change.Namespace, budgets.SweepKey))
		if len(change.Subjects) > 0 {
			t.tenantOwners.Add(model.TenantOwnersOf(change.Subjects)...)
		}
		if change.Moved != "" {
			t.volumes.Add(change.Moved)
		}
	})
	if options.RetainNamespaces {
		model.RetainNamespaces()
	}
	x := index.New(model)
	return x, errors.Join(
		index.FollowTenancy(ctx, x, informers),
		index.Follow(ctx, x, informers, &rbacv1.ClusterRoleBinding{}, (*tenancy.Model).SetProvisionerBinding, (*tenancy.Model).RemoveProvisionerBinding),
	)
}
