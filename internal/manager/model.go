package manager

import (
	"cmp"
	"context"
	"time"

	ctrlcache "sigs.k8s.io/controller-runtime/pkg/cache"

	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/cache"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
	"github.com/tenure-project/tenure/internal/manager/controller/budgets"
)

// triggers turns changes of the model into work for the controllers.
type triggers struct {
	configurationName                             string
	configuration, tenants, tenantOwners, volumes reconciler.Trigger
	additionalMetadata, counts, budgets, rules    reconciler.Trigger
	isolation, freeVolumes, revocations           reconciler.Trigger
	classes, rejoins, classMembers, requests      reconciler.Trigger
}

func newTriggers(configurationName string) *triggers {
	return &triggers{
		configurationName:  configurationName,
		configuration:      reconciler.Trigger{Delay: 50 * time.Millisecond},
		additionalMetadata: reconciler.Trigger{Delay: 50 * time.Millisecond},
		budgets:            reconciler.Trigger{Delay: 50 * time.Millisecond},
		// This gives the Tenant's own controller the time to get there first.
		revocations: reconciler.Trigger{Delay: 500 * time.Millisecond},
		// Each published count is a write to the Tenant, which every replica and proxy then reads.
		counts: reconciler.Trigger{Delay: 250 * time.Millisecond},
	}
}

// followModel returns the manager's model, whose changes reach the triggers.
func followModel(ctx context.Context, informers ctrlcache.Informers, options Options, t *triggers) (*cache.Model, error) {
	m := model.New(model.Manager, model.Settings{Manager: options.settings()})
	m.Observe(func(change tenancy.Change) {
		if change.Namespace == "" || len(change.Subjects) > 0 {
			t.configuration.Add(t.configurationName)
		}
		t.tenants.Add(change.Tenants...)
		t.revocations.Add(change.Tenants...)
		t.additionalMetadata.Add(change.Tenants...)
		t.counts.Add(change.Tenants...)
		t.isolation.Add(change.Tenants...)
		t.budgets.Add(cmp.Or(change.Namespace, budgets.Everything))
		if change.Class != "" {
			for _, class := range m.TenantClasses() {
				t.classes.Add(class.Name)
			}
			for _, name := range change.Tenants {
				t.rejoins.Add(m.Awaiting(name)...)
			}
			t.classMembers.Add(change.Tenants...)
		}
		if len(change.Subjects) > 0 {
			t.tenantOwners.Add(m.TenantOwnersOf(change.Subjects)...)
		}
		if change.Moved != "" {
			t.volumes.Add(change.Moved)
		}
		if change.Moved != "" || change.Namespace == "" {
			t.freeVolumes.Add(change.Tenants...)
		}
	})
	m.ObserveRules(t.rules.Add)
	m.ObserveRequests(func(name string) { t.requests.Add(name) })
	m.Budgets.Observe(func() {
		t.budgets.Add(budgets.Everything)
		t.configuration.Add(t.configurationName)
	})
	return cache.Follow(ctx, informers, model.Manager, m)
}
