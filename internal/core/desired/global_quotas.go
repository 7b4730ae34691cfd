package desired

import (
	"crypto/sha256"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/quota"
)

// RuleQuota is the GlobalResourceQuota for one item of a Tenant's rules.
type RuleQuota struct {
	*v1beta2.GlobalResourceQuota
	// Path is where the Tenant has the item.
	Path *field.Path
}

// RuleQuotas returns what a Tenant's rules generate. Of items with one name, the first counts.
func RuleQuotas(tenant *v1beta2.Tenant) (quotas []RuleQuota) {
	seen := map[string]bool{}
	for i, rule := range tenant.Spec.Rules {
		for j, item := range rule.Quota {
			if seen[item.Name] {
				continue
			}
			seen[item.Name] = true
			quotas = append(quotas, RuleQuota{ruleQuota(tenant, rule, item), field.NewPath("spec", "rules").Index(i).Child("quota").Index(j)})
		}
	}
	return quotas
}

func ruleQuota(tenant *v1beta2.Tenant, rule v1beta2.Rule, item v1beta2.RuleQuota) *v1beta2.GlobalResourceQuota {
	selector := &metav1.LabelSelector{}
	// With an invalid selector, the limit holds for the whole Tenant.
	_, invalid := policy.ParseSelector(rule.NamespaceSelector)
	if declared := rule.NamespaceSelector.DeepCopy(); declared != nil && invalid == nil {
		selector.MatchLabels, selector.MatchExpressions = declared.MatchLabels, append(selector.MatchExpressions, declared.MatchExpressions...)
	}
	return &v1beta2.GlobalResourceQuota{
		ObjectMeta: metav1.ObjectMeta{
			Name: tenant.Name + "-" + item.Name,
			Labels: map[string]string{
				v1beta2.ManagedByLabel: v1beta2.ManagedByController, v1beta2.TenantObjectLabel: tenant.Name, v1beta2.RuleQuotaLabel: item.Name,
			},
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(tenant, v1beta2.GroupVersion.WithKind("Tenant"))},
		},
		Spec: v1beta2.GlobalResourceQuotaSpec{
			NamespaceSelectors: []metav1.LabelSelector{*metav1.AddLabelToSelector(selector, v1beta2.TenantLabel, tenant.Name)},
			Quota:              *item.ResourceQuotaSpec.DeepCopy(),
		},
	}
}

// GeneratedFor returns the Tenant whose rules a GlobalResourceQuota says it is from, or "".
func GeneratedFor(object metav1.Object) string {
	if labels := object.GetLabels(); labels[v1beta2.ManagedByLabel] == v1beta2.ManagedByController && labels[v1beta2.RuleQuotaLabel] != "" {
		return labels[v1beta2.TenantObjectLabel]
	}
	return ""
}

// PossibleGenerators returns the names of the Tenants whose rules could generate a GlobalResourceQuota of that name.
func PossibleGenerators(name string) (tenants []string) {
	for i, character := range name {
		if character == '-' {
			tenants = append(tenants, name[:i])
		}
	}
	return tenants
}

// GlobalCopyName names a GlobalResourceQuota's ResourceQuotas. It must never change: it is how those that Capsule made are recognised.
func GlobalCopyName(global string) string {
	digest := sha256.Sum256([]byte(global))
	return fmt.Sprintf("capsule-global-quota-%x", digest[:10])
}

// GlobalPlan is what a GlobalResourceQuota keeps in its namespaces, and says of them.
type GlobalPlan struct {
	// Copies has the ResourceQuota of each selected namespace that is not terminating.
	Copies map[string]*corev1.ResourceQuota
	// Status lacks the conditions.
	Status v1beta2.GlobalResourceQuotaStatus
	// Unmeasured are the namespaces whose ResourceQuota has yet to report on some limit.
	Unmeasured []string
}

// PlanGlobal takes the selected namespaces, sorted, and the stored ResourceQuotas by namespace.
func PlanGlobal(global *v1beta2.GlobalResourceQuota, selected []*metav1.ObjectMeta, stored map[string]*corev1.ResourceQuota) GlobalPlan {
	limits := rounded(global.Spec.Quota.Hard)
	plan := GlobalPlan{Copies: map[string]*corev1.ResourceQuota{}}
	plan.Status.NamespaceUsage = map[string]v1beta2.NamespaceUsage{}
	reported := make([]corev1.ResourceList, len(selected))
	for i, namespace := range selected {
		if found := stored[namespace.Name]; found != nil {
			reported[i] = found.Status.Used
		} else if namespace.DeletionTimestamp != nil {
			// Its ResourceQuota may go before its Pods do.
			reported[i] = global.Status.NamespaceUsage[namespace.Name].Used
		}
		plan.Status.NamespaceUsage[namespace.Name] = v1beta2.NamespaceUsage{Used: quota.Share(limits, reported[i]).Used}
	}
	shared := quota.Share(limits, reported...)
	for i, namespace := range selected {
		if namespace.DeletionTimestamp != nil {
			continue
		}
		plan.Copies[namespace.Name] = globalCopy(global, namespace.Name, hardOf(shared, reported[i]))
		plan.Status.Namespaces = append(plan.Status.Namespaces, namespace.Name)
		if !sets.KeySet(reported[i]).IsSuperset(sets.KeySet(limits)) {
			plan.Unmeasured = append(plan.Unmeasured, namespace.Name)
		}
	}
	plan.Status.NamespaceCount = int32(len(plan.Status.Namespaces))
	plan.Status.Total = v1beta2.QuotaTotal{Hard: limits, Used: shared.Used, Available: shared.Available()}
	return plan
}

func globalCopy(global *v1beta2.GlobalResourceQuota, namespace string, hard corev1.ResourceList) *corev1.ResourceQuota {
	name, label := GlobalCopyName(global.Name), global.Name
	if len(label) > validation.LabelValueMaxLength {
		label = name
	}
	object := &corev1.ResourceQuota{Spec: *global.Spec.Quota.DeepCopy(), ObjectMeta: metav1.ObjectMeta{
		Namespace: namespace, Name: name,
		Labels:          map[string]string{v1beta2.GlobalResourceQuotaLabel: label, v1beta2.ManagedByLabel: v1beta2.ManagedByController},
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(global, v1beta2.GroupVersion.WithKind("GlobalResourceQuota"))},
	}}
	object.Spec.Hard = hard
	return object
}
