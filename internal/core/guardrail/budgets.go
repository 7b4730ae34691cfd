package guardrail

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
	"github.com/tenure-project/tenure/internal/core/quota/pool"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

const (
	inTenant    = " for the Tenant"
	inNamespace = " for each namespace"
)

// encoded takes only API types, which always encode.
func encoded[T any](value T) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func (p *Profile) addTenantBudgets(tenant *tenancy.Tenant, namespace *metav1.ObjectMeta) {
	count := func(name string, amount int64) {
		p.limit("the limit on "+name+inTenant, *resource.NewQuantity(amount, resource.DecimalSI))
	}
	p.at(Budget, "spec.namespaceOptions.quota")
	if limit, limited := tenant.NamespaceQuota(); limited {
		count("namespaces", limit)
	}
	p.at(Budget, "metadata.annotations")
	for _, limit := range tenant.Counts {
		count("count/"+limit.Resource.String(), limit.Limit)
	}
	quotas, scope := ptr.Deref(tenant.Spec.ResourceQuotas, v1beta2.ResourceQuotas{}), inTenant
	if quotas.Scope == v1beta2.ResourceQuotaScopeNamespace {
		scope = inNamespace
	}
	for i, spec := range quotas.Items {
		p.at(Budget, fmt.Sprintf("spec.resourceQuotas.items[%d]", i))
		p.addQuota(spec, scope)
	}
	for i, rule := range tenant.Spec.Rules {
		scope := inTenant
		if selected := Selected(rule.NamespaceSelector); selected != "" {
			scope = " for the Tenant's namespaces" + selected
		}
		for j, quota := range rule.Quota {
			p.at(Budget, fmt.Sprintf("spec.rules[%d].quota[%d]", i, j))
			if tenant.Selects(i, namespace) {
				p.addQuota(quota.ResourceQuotaSpec, scope)
			}
		}
	}
}

func (p *Profile) addQuota(spec corev1.ResourceQuotaSpec, scope string) {
	var terms []string
	for _, name := range spec.Scopes {
		terms = append(terms, string(name)+" "+string(corev1.ScopeSelectorOpExists))
	}
	for _, term := range ptr.Deref(spec.ScopeSelector, corev1.ScopeSelector{}).MatchExpressions {
		terms = append(terms, strings.TrimSpace(fmt.Sprint(term.ScopeName, " ", term.Operator, " ", sortedJoin(term.Values, "|"))))
	}
	if len(terms) > 0 {
		scope = " (" + sortedJoin(terms, ", ") + ")" + scope
	}
	for name, amount := range spec.Hard {
		if name == corev1.ResourceCPU || name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage {
			name = corev1.DefaultResourceRequestsPrefix + name
		}
		p.limit("the limit on "+string(name)+scope, amount)
	}
}

// Shared is a quota or a pool that namespaces come under by their labels.
type Shared struct {
	// Scope spells the Selectors, with the kind.
	Scope     string
	Selectors []labels.Selector
}

// AddShared adds a GlobalResourceQuota, a GlobalCustomQuota or a ResourcePool. Any other object gives no Scope.
func (p *Profile) AddShared(object metav1.Object, source string) (shared Shared) {
	p.origin = origin{area: Budget, source: source}
	selecting := func(what string, selectors []labels.Selector) {
		var spellings []string
		for _, selector := range selectors {
			spellings = append(spellings, access.Spellings(selector)...)
		}
		shared = Shared{what + " for the namespaces with " + sortedJoin(spellings, " or "), selectors}
		if slices.Contains(spellings, "") {
			shared.Scope = what + " for all namespaces"
		}
	}
	switch object := object.(type) {
	case *v1beta2.GlobalResourceQuota:
		selecting(" in the quota", budget.CompileGlobal(object).Scope.Selectors)
		p.addQuota(object.Spec.Quota, shared.Scope)
	case *v1beta2.GlobalCustomQuota:
		selecting(" in the custom quota", budget.CompileGlobalCustom(object).Scope.Selectors)
		if len(object.Spec.NamespaceSelectors) == 0 {
			shared.Scope = " for the cluster"
		}
		p.addCustom(object.Spec.CustomQuotaSpec, shared.Scope)
	case *v1beta2.ResourcePool:
		selecting(" in the pool "+object.Name, pool.Selectors(object))
		p.addQuota(object.Spec.Quota, shared.Scope)
		for name, amount := range pool.Defaults(&object.Spec) {
			p.limit("the default of "+string(name)+shared.Scope, amount)
		}
		p.permit(object.Spec.Config.DeleteBoundResources, "deleting the pool "+object.Name, "deletes its claims")
		p.restrict(object.Spec.Config.OrderedQueue, "the claims on the pool "+object.Name+" are", "served in order")
	}
	return shared
}

// AddShare notes whether a namespace comes under a shared quota.
func (p *Profile) AddShare(shared Shared, namespace *metav1.ObjectMeta) {
	p.origin = origin{area: Budget, source: "Namespace/" + namespace.Name}
	covered := budget.Scope{Selectors: shared.Selectors}.Covers(namespace)
	if covered && strings.HasPrefix(shared.Scope, " in the pool") {
		p.put(setting{head: "the namespace", tail: "takes part" + shared.Scope, appearing: Changes})
	} else {
		p.restrict(covered, "the namespace", "counts"+shared.Scope)
	}
}

func (p *Profile) addCustom(spec v1beta2.CustomQuotaSpec, scope string) {
	var sources, scopes []string
	for _, source := range spec.Sources {
		measure := strings.Join(strings.Fields(fmt.Sprint(source.Op, " ", source.APIVersion, " ", source.Kind, " ", source.Path, " ",
			source.CEL)), " ")
		if len(source.Selectors) > 0 {
			measure += " where " + encoded(source.Selectors)
		}
		sources = append(sources, measure)
	}
	for _, selector := range spec.ScopeSelectors {
		scopes = append(scopes, Selected(&selector))
	}
	slices.Sort(sources)
	p.limit("the limit on ("+strings.Join(sources, ", ")+")"+sortedJoin(scopes, " or")+scope, spec.Limit)
}
