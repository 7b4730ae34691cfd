package admit

import (
	"fmt"
	"maps"
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/desired"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
	"github.com/tenure-project/tenure/internal/core/quota/custom"
	"github.com/tenure-project/tenure/internal/core/quota/pool"
	"github.com/tenure-project/tenure/internal/core/served"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// This file is about writes to the objects that declare budgets, and to pools and their claims.

// validateCustomQuota takes both kinds of custom quota, which agree in the fields that it reads.
func validateCustomQuota(a *admission, old, updated *v1beta2.CustomQuota) {
	if updated == nil || a.Sketch {
		return
	}
	if old != nil {
		a.reject(budget.ValidateCustomEdit(&old.Spec, &updated.Spec, old.Status.Usage)...)
	}
	if old != nil && equality.Semantic.DeepEqual(old.Spec.Sources, updated.Spec.Sources) &&
		equality.Semantic.DeepEqual(old.Spec.ScopeSelectors, updated.Spec.ScopeSelectors) {
		return
	}
	// The status shows each object's name and amount, and a selector can ask anything about it.
	for _, kind := range custom.Compile(&policy.Compiler{}, &updated.Spec).Kinds() {
		resource, _ := meta.UnsafeGuessKindToResource(kind)
		if found, isServed := a.cluster.Served().Find(served.ByKind(kind.GroupKind())); isServed {
			resource = served.NameOf(found)
		}
		list := authorizationv1.ResourceAttributes{Verb: "list", Group: resource.Group, Resource: resource.Resource, Namespace: a.Namespace}
		if kind.Kind != "" && !a.cluster.Allows(a.User, list) {
			a.reject(field.Forbidden(field.NewPath("spec", "sources"), fmt.Sprintf(
				"%q may not list %s, and so may not measure them: the quota's status would show what they hold", a.User.Username,
				resource.GroupResource())))
		}
	}
}

func validateGlobalQuota(a *admission, old, updated *v1beta2.GlobalResourceQuota) {
	switch {
	case (tenancy.IsManaged(a.Old) || tenancy.IsManaged(a.New)) && !a.mayWriteManaged():
		a.reject(field.Forbidden(field.NewPath("metadata", "labels").Key(v1beta2.ManagedByLabel), tenancy.ManagedDenial))
	case updated == nil:
	case old == nil:
		if tenant := a.generatorOf(updated.Name, desired.GeneratedFor(updated)); tenant != "" {
			detail := fmt.Sprintf("is taken by a quota in the rules of the Tenant %q", tenant)
			a.reject(field.Invalid(field.NewPath("metadata", "name"), updated.Name, detail))
		}
	default:
		a.validateLimits(field.NewPath("spec", "quota", "hard"), old, &old.Spec, &updated.Spec)
	}
}

func (a *admission) mayWriteManaged() bool {
	switch {
	case !a.caller.IsGarbageCollector():
		return a.class() == tenancy.Administrator
	case a.New != nil:
		return a.collectorReleases()
	}
	owner := model.Ask(a.state, func(m *model.Model) *tenancy.Tenant { return m.Resolve(tenancy.GeneratorOf(a.Old)) })
	return owner == nil || owner.Terminating
}

// validateRuleQuotas holds each quota in a Tenant's rules to what holds for the object that it generates.
func validateRuleQuotas(a *admission, old, updated *v1beta2.Tenant) {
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
		stored := a.cluster.GlobalResourceQuota(item.Name)
		switch own := stored != nil && desired.GeneratedFor(stored) == updated.Name; {
		case before == nil && (stored != nil && !own || a.generatorOf(item.Name, updated.Name) != ""):
			detail := fmt.Sprintf("gives the GlobalResourceQuota the name %s, which is taken; choose another", item.Name)
			a.reject(field.Invalid(item.Path.Child("name"), item.Labels[v1beta2.RuleQuotaLabel], detail))
		case before != nil && own:
			a.validateLimits(item.Path.Child("hard"), stored, before, &item.Spec)
		}
	}
}

// generatorOf returns a Tenant, other than the excepted one, whose rules generate a GlobalResourceQuota of that name.
func (a *admission) generatorOf(name, except string) string {
	for _, candidate := range desired.PossibleGenerators(name) {
		tenant := model.Ask(a.state, func(m *model.Model) *tenancy.Tenant { return m.Tenant(candidate) })
		if tenant != nil && candidate != except &&
			slices.ContainsFunc(desired.RuleQuotas(tenant.Object()), func(item desired.RuleQuota) bool { return item.Name == name }) {
			return candidate
		}
	}
	return ""
}

// validateLimits keeps the limits of a stored GlobalResourceQuota above what is stored and reserved under them.
func (a *admission) validateLimits(path *field.Path, stored *v1beta2.GlobalResourceQuota, old, updated *v1beta2.GlobalResourceQuotaSpec) {
	used, tightened := corev1.ResourceList{}, budget.Tightened(old.Quota.Hard, updated.Quota.Hard)
	maps.Copy(used, stored.Status.Total.Used)
	for _, b := range budget.CompileGlobal(stored).Budgets {
		if !sets.KeySet(b.Limits).HasAny(tightened...) {
			continue
		}
		live := a.cluster.Used(b, budget.TargetsOf([]*budget.Budget{b}, a.cluster.Served()))
		for name := range b.Limits {
			used[name] = live[name]
		}
	}
	a.reject(budget.ValidateGlobalEdit(path, old, updated, used)...)
}

// mutatePool adds the zero defaults, and spells each empty selector {}.
func mutatePool(a *admission, _, submitted *v1beta2.ResourcePool) {
	if defaults := pool.Defaults(&submitted.Spec); len(defaults) > len(submitted.Spec.Defaults) {
		a.patch("add", "/spec/defaults", defaults)
	}
	for i, selector := range submitted.Spec.Selectors {
		if selector.MatchLabels != nil && len(selector.MatchLabels) == 0 {
			a.patch("remove", fmt.Sprintf("/spec/selectors/%d/matchLabels", i), nil)
		}
	}
}

func validatePool(a *admission, old, updated *v1beta2.ResourcePool) {
	if old != nil && updated != nil {
		a.reject(pool.ValidateUpdate(old, updated)...)
	}
}

// mutateClaim fills in the pool, and drops the request to release a claim that is not in use.
func mutateClaim(a *admission, old, claim *v1beta2.ResourcePoolClaim) {
	if pool.AsksForRelease(claim) && !pool.InUse(old) {
		delete(a.New.Annotations, v1beta2.ReleaseAnnotation)
	}
	switch {
	// Without spec.claim the schema denies the object, and there may be no spec to patch.
	case claim.Spec.Pool != "" || claim.Spec.Claim == nil:
	case pool.InUse(old), tenancy.Replaces(a.Old, a.New) && old.Spec.Pool != "":
		a.patch("add", "/spec/pool", old.Spec.Pool)
	default:
		if namespace := a.cluster.Namespace(a.Namespace); namespace != nil {
			a.patch("add", "/spec/pool", pool.Choose(a.cluster.ResourcePools(), claim, namespace))
		}
	}
}

func validateClaim(a *admission, old, updated *v1beta2.ResourcePoolClaim) {
	problems := pool.ValidateClaimChange(old, updated)
	a.reject(problems...)
	if len(problems) > 0 || updated != nil || !a.caller.IsGarbageCollector() {
		return
	}
	// In a foreground deletion, the collector starts on a pool's claims before the controller has detached them.
	for _, owner := range a.cluster.ResourcePools() {
		if pool.MustOrphan(&owner, old) {
			a.reject(field.Forbidden(field.NewPath("metadata", "ownerReferences"), fmt.Sprintf(
				"the ResourcePool %q does not set spec.config.deleteBoundResources, so the claim outlives it", owner.Name)))
		}
	}
}
