package webhook

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/desired"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

func (w *Webhooks) judgeBudgetEdit(ctx context.Context, req *request) (field.ErrorList, error) {
	if req.SubResource != "" {
		return nil, nil
	}
	switch req.resource() {
	case tenants:
		return w.judgeRuleQuotas(ctx, req)
	case globalResourceQuotas:
		return w.judgeGlobalQuota(ctx, req)
	case customQuotas, globalCustomQuotas:
		// The two kinds agree in the fields that are judged.
		old, updated, err := decodeBoth[v1beta2.CustomQuota](req)
		if old == nil || updated == nil {
			return nil, err
		}
		return budget.ValidateCustomEdit(&old.Spec, &updated.Spec, old.Status.Usage), nil
	}
	return nil, nil
}

func (w *Webhooks) judgeGlobalQuota(ctx context.Context, req *request) (field.ErrorList, error) {
	if (tenancy.IsManaged(req.old) || tenancy.IsManaged(req.updated)) && !w.mayWriteManaged(req) {
		return field.ErrorList{field.Forbidden(field.NewPath("metadata", "labels").Key(v1beta2.ManagedByLabel), tenancy.ManagedRefusal)}, nil
	}
	old, updated, err := decodeBoth[v1beta2.GlobalResourceQuota](req)
	if updated == nil || err != nil {
		return nil, err
	}
	if old == nil {
		if tenant := w.generatorOf(updated.Name, desired.GeneratedFor(updated)); tenant != "" {
			return field.ErrorList{field.Invalid(field.NewPath("metadata", "name"), updated.Name, fmt.Sprintf("is taken by a quota in the rules of the Tenant %q", tenant))}, nil
		}
		return nil, nil
	}
	used, err := w.usedOf(ctx, old, budget.Tightened(old.Spec.Quota.Hard, updated.Spec.Quota.Hard))
	return budget.ValidateGlobalEdit(field.NewPath("spec", "quota", "hard"), &old.Spec, &updated.Spec, used), err
}

func (w *Webhooks) mayWriteManaged(req *request) bool {
	return model.Ask(w.Model, func(m *model.Model) bool {
		if !req.caller.IsGarbageCollector() {
			return m.Classify(req.caller) == tenancy.Administrator
		}
		if req.updated != nil {
			return req.onlyReleases()
		}
		owner := m.Resolve(tenancy.GeneratorOf(req.old))
		return owner == nil || owner.Terminating
	})
}

// judgeRuleQuotas holds each quota in a Tenant's rules to what holds for the object that it generates.
func (w *Webhooks) judgeRuleQuotas(ctx context.Context, req *request) (problems field.ErrorList, _ error) {
	old, updated, err := decodeBoth[v1beta2.Tenant](req)
	if updated == nil || err != nil {
		return nil, err
	}
	had := map[string]*v1beta2.GlobalResourceQuotaSpec{}
	if old != nil {
		for _, item := range desired.RuleQuotas(old) {
			had[item.Name] = &item.Spec
		}
	}
	for _, item := range desired.RuleQuotas(updated) {
		before := had[item.Name]
		if before != nil && len(budget.Tightened(before.Quota.Hard, item.Spec.Quota.Hard)) == 0 {
			continue
		}
		var stored v1beta2.GlobalResourceQuota
		if err := w.Live.Get(ctx, client.ObjectKey{Name: item.Name}, &stored); client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("reading the GlobalResourceQuota %s: %w", item.Name, err)
		}
		switch own := desired.GeneratedFor(&stored) == updated.Name; {
		case before == nil && (stored.Name != "" && !own || w.generatorOf(item.Name, updated.Name) != ""):
			problems = append(problems, field.Invalid(item.Path.Child("name"), item.Labels[v1beta2.RuleQuotaLabel], fmt.Sprintf(
				"gives the GlobalResourceQuota the name %s, which is taken; choose another", item.Name)))
		case before != nil && own:
			used, err := w.usedOf(ctx, &stored, budget.Tightened(before.Quota.Hard, item.Spec.Quota.Hard))
			if err != nil {
				return nil, err
			}
			problems = append(problems, budget.ValidateGlobalEdit(item.Path.Child("hard"), before, &item.Spec, used)...)
		}
	}
	return problems, nil
}

// generatorOf returns a Tenant, other than the excepted one, whose rules generate a GlobalResourceQuota of that name.
func (w *Webhooks) generatorOf(name, except string) string {
	for _, candidate := range desired.PossibleGenerators(name) {
		tenant := model.Ask(w.Model, func(m *model.Model) *tenancy.Tenant { return m.Tenant(candidate) })
		if tenant == nil || candidate == except {
			continue
		}
		generated := desired.RuleQuotas(&v1beta2.Tenant{ObjectMeta: metav1.ObjectMeta{Name: tenant.Name}, Spec: tenant.Spec})
		if slices.ContainsFunc(generated, func(item desired.RuleQuota) bool { return item.Name == name }) {
			return candidate
		}
	}
	return ""
}

// usedOf returns what is stored and claimed under some limits of a GlobalResourceQuota.
func (w *Webhooks) usedOf(ctx context.Context, global *v1beta2.GlobalResourceQuota, names []corev1.ResourceName) (corev1.ResourceList, error) {
	used := corev1.ResourceList{}
	maps.Copy(used, global.Status.Total.Used)
	for _, b := range budget.CompileGlobal(global).Budgets {
		if !slices.ContainsFunc(names, func(name corev1.ResourceName) bool { _, limited := b.Limits[name]; return limited }) {
			continue
		}
		live, err := w.Reservations.Used(ctx, w.Reservations.Metered(b, nil, budget.TargetsOf([]*budget.Budget{b}, w.Discovery.Snapshot().All()), true))
		if err != nil {
			return nil, err
		}
		for name := range b.Limits {
			used[name] = live[name]
		}
	}
	return used, nil
}
