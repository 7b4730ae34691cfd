package budget

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/quota/custom"
	"github.com/tenure-project/tenure/internal/core/quota/native"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

var specPath = field.NewPath("spec")

// Declared is a compiled GlobalResourceQuota or custom quota, valid or not. It is immutable.
type Declared struct {
	Ref        Ref
	UID        types.UID
	Generation int64
	Scope      Scope
	Budgets    []*Budget
	tenancy.Findings
}

// Declares reports whether it was compiled from this generation of the object. It may be nil.
func (d *Declared) Declares(object metav1.Object) bool {
	return d != nil && d.UID == object.GetUID() && d.Generation == object.GetGeneration()
}

// OfTenant returns the budgets of the resourceQuotas that a Tenant's namespaces share. A nil Tenant has none.
func OfTenant(tenant *tenancy.Tenant) (budgets []*Budget) {
	if tenant == nil || tenant.Spec.ResourceQuotas == nil || tenant.Spec.ResourceQuotas.Scope == v1beta2.ResourceQuotaScopeNamespace {
		return nil
	}
	for i, item := range tenant.Spec.ResourceQuotas.Items {
		budgets = append(budgets,
			perResource(item, *ofTenant(tenant, fmt.Sprintf("spec.resourceQuotas.items[%d]", i), fmt.Sprintf("resourceQuotas/%d", i)))...)
	}
	return budgets
}

// perResource splits a spec's limits by the resource that takes from them, so that a write of one
// resource neither reads nor waits for the others.
func perResource(spec corev1.ResourceQuotaSpec, whole Budget) (budgets []*Budget) {
	parts := map[schema.GroupResource]*Budget{}
	for _, name := range slices.Sorted(maps.Keys(spec.Hard)) {
		resource, known := native.UsedBy(name)
		if !known {
			continue
		}
		if parts[resource] == nil {
			part, limits := whole, corev1.ResourceList{}
			part.Ledger, part.Limits = whole.Ledger+"/"+resource.String(), limits
			form := Metadata
			if native.ReadsContent(resource) {
				form = Typed
			}
			part.Evaluator = nativeEvaluator{
				oneResource: oneResource{resource, form},
				spec:        &corev1.ResourceQuotaSpec{Hard: limits, Scopes: spec.Scopes, ScopeSelector: spec.ScopeSelector},
			}
			parts[resource], budgets = &part, append(budgets, &part)
		}
		parts[resource].Limits[name] = spec.Hard[name]
	}
	return budgets
}

// CompileGlobal compiles a GlobalResourceQuota.
func CompileGlobal(object *v1beta2.GlobalResourceQuota) *Declared {
	var c policy.Compiler
	hard, at := object.Spec.Quota.Hard, specPath.Child("quota", "hard")
	if len(hard) == 0 {
		c.Problems = append(c.Problems, field.Required(at, "at least one limit"))
	}
	for _, name := range slices.Sorted(maps.Keys(hard)) {
		if limit := hard[name]; limit.Sign() < 0 {
			c.Invalid(at.Key(string(name)), limit.String(), "must not be negative")
		}
		if _, known := native.UsedBy(name); !known {
			c.Warn(at.Key(string(name)), "is left to the ResourceQuota of each namespace, so simultaneous requests can pass it")
		}
	}
	if len(object.Spec.NamespaceSelectors) == 0 {
		c.Warn(specPath.Child("namespaceSelectors"), "is empty, and so selects no namespace")
	}
	d, whole := declare(GlobalKind, &object.ObjectMeta, selecting(&c, object.Spec.NamespaceSelectors))
	d.Budgets, d.Findings = perResource(object.Spec.Quota, whole), tenancy.Findings(c)
	return d
}

// CompileCustom compiles a CustomQuota.
func CompileCustom(object *v1beta2.CustomQuota) *Declared {
	return compileCustom(&policy.Compiler{}, CustomKind, &object.ObjectMeta, &object.Spec, Scope{Namespace: object.Namespace})
}

// CompileGlobalCustom compiles a GlobalCustomQuota.
func CompileGlobalCustom(object *v1beta2.GlobalCustomQuota) *Declared {
	var c policy.Compiler
	scope := selecting(&c, object.Spec.NamespaceSelectors)
	scope.Everywhere = len(object.Spec.NamespaceSelectors) == 0
	return compileCustom(&c, GlobalCustomKind, &object.ObjectMeta, &object.Spec.CustomQuotaSpec, scope)
}

func compileCustom(c *policy.Compiler, kind string, object *metav1.ObjectMeta, spec *v1beta2.CustomQuotaSpec, scope Scope) *Declared {
	earlier := len(c.Problems)
	formula := custom.Compile(c, spec)
	if len(c.Problems) > earlier && kind == GlobalCustomKind {
		if scope.Everywhere {
			scope = Scope{Selectors: []labels.Selector{labels.Everything()}}
		}
		for i, selector := range scope.Selectors {
			scope.Selectors[i] = inTenants(selector)
		}
	}
	d, whole := declare(kind, object, scope)
	whole.Evaluator = CustomEvaluator{formula: formula, namespacedOnly: kind == CustomKind}
	whole.Limits = corev1.ResourceList{Amount: spec.Limit}
	d.Budgets, d.Findings = []*Budget{&whole}, tenancy.Findings(*c)
	return d
}

// declare returns what all of an object's budgets have in common.
func declare(kind string, object *metav1.ObjectMeta, scope Scope) (*Declared, Budget) {
	ref := RefOf(kind, object)
	whole := Budget{Ref: ref, Title: fmt.Sprintf("the %s %q", kind, ref.Name), Ledger: LedgerOf(ref), Version: versionOf(object), Scope: scope}
	if kind != CustomKind {
		whole.Owner = metav1.OwnerReference{APIVersion: v1beta2.GroupVersion.String(), Kind: kind, Name: object.Name, UID: object.UID}
	}
	return &Declared{Ref: ref, UID: object.UID, Generation: object.Generation, Scope: scope}, whole
}

// LedgerOf returns the Ledger of a custom quota's budget.
func LedgerOf(ref Ref) string { return ref.Kind + "/" + ref.Name }

func selecting(c *policy.Compiler, selectors []metav1.LabelSelector) (scope Scope) {
	for i := range selectors {
		selector, at := &selectors[i], specPath.Child("namespaceSelectors").Index(i)
		if selector.MatchLabels == nil && selector.MatchExpressions == nil {
			c.Warn(at, "is {}, which selects no namespace")
			continue
		}
		if len(selector.MatchLabels)+len(selector.MatchExpressions) == 0 {
			c.Warn(at, "has no terms, and so selects every namespace")
		}
		compiled := c.Selector(at, selector)
		if !policy.IsValid(compiled) {
			compiled = inTenants(labels.Everything())
		}
		scope.Selectors = append(scope.Selectors, compiled)
	}
	return scope
}

// inTenants narrows a selector to tenant namespaces. A quota with an invalid selector holds in all of those, but must not stop the
// cluster's own.
func inTenants(selector labels.Selector) labels.Selector {
	labelled, _ := labels.NewRequirement(v1beta2.TenantLabel, selection.Exists, nil) // The key is valid.
	return selector.Add(*labelled)
}

// OfQuota returns the limits of a ResourceQuota as budgets of its namespace, to measure them by.
func OfQuota(quota *corev1.ResourceQuota) []*Budget {
	const kind = "ResourceQuota"
	return perResource(quota.Spec, Budget{
		Ref: RefOf(kind, quota), Title: fmt.Sprintf("the %s %q", kind, quota.Name), Scope: Scope{Namespace: quota.Namespace},
	})
}
