package tenancy

import (
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

// This file is about the labels by which a namespace comes under a rule or an item of metadata. old is nil on create.

// ruleSelectors returns those of the Tenant's rules.
func (t *Tenant) ruleSelectors() (selectors []labels.Selector) {
	for i := range t.Spec.Rules {
		selectors = append(selectors, t.rules.Selector(i))
	}
	return selectors
}

// Selects reports whether the rule at an index applies to a namespace.
func (t *Tenant) Selects(rule int, namespace *metav1.ObjectMeta) bool {
	return t.rules.Selects(rule, namespace)
}

// Selectors returns those of the Tenant's rules and of its metadata.
func (t *Tenant) Selectors() []labels.Selector {
	selectors := t.ruleSelectors()
	for _, item := range t.metadata.selected {
		selectors = append(selectors, item.selector)
	}
	return selectors
}

// checkSelectorLabels lets a label that selects change only to what Tenure itself would write.
func (m *Model) checkSelectorLabels(verdict *Verdict, caller Caller, old, updated *metav1.ObjectMeta) {
	tenant, stored := verdict.Tenant, metadataOf(old).Labels
	why := map[string]string{}
	if old != nil && m.Confines(caller) && !tenant.Allows(v1beta2.AllowSelectorLabels) {
		for _, key := range policy.KeysOf(tenant.Selectors()...) {
			why[key] = "selects the Tenant's rules or metadata, so it is fixed once the namespace exists, unless spec.isolation.allow has " +
				string(v1beta2.AllowSelectorLabels)
		}
	}
	if m.config.Spec.Rules.ReserveSelectorLabels && m.Classify(caller) != Administrator {
		for _, key := range policy.KeysOf(tenant.ruleSelectors()...) {
			why[key] = "selects rules, so only an administrator of the CapsuleConfiguration may change it"
		}
	}
	maps.DeleteFunc(why, func(key, _ string) bool { return sameEntry(stored, updated.Labels, key) })
	if len(why) == 0 {
		return
	}

	untouched := m.without(caller, tenant, old, updated, v1beta2.Metadata{Labels: why})
	for _, key := range sortedKeys(why) {
		if sameEntry(untouched.Labels, updated.Labels, key) {
			continue
		}
		accepted := "leave it unset"
		if value, set := untouched.Labels[key]; set {
			accepted = fmt.Sprintf("leave it %q", value)
		}
		verdict.deny(ReasonForbiddenLabel, tenant.metadata.labels.path(key), "%s; %s", why[key], accepted)
	}
}

// without returns the metadata that a namespace would get if the caller had left the keys alone.
func (m *Model) without(caller Caller, tenant *Tenant, old, updated *metav1.ObjectMeta, keys v1beta2.Metadata) v1beta2.Metadata {
	untouched := updated.DeepCopy()
	remove(metadataOf(untouched), &keys)
	if old != nil {
		restoreKeys(old, untouched, keys)
	}
	m.completeMetadata(caller, tenant, old, untouched)
	if old == nil {
		m.Isolate(tenant, untouched)
	}
	return metadataOf(untouched)
}

// LabelsWithoutCaller returns the labels that a member namespace would have if the caller had set or changed none.
func (m *Model) LabelsWithoutCaller(caller Caller, tenant *Tenant, old, updated *metav1.ObjectMeta) labels.Set {
	keys := labels.Merge(metadataOf(old).Labels, updated.Labels)
	delete(keys, v1beta2.TenantLabel)
	return m.without(caller, tenant, old, updated, v1beta2.Metadata{Labels: keys}).Labels
}

// Offers reports whether a Tenant spells out the value that one of its namespaces has for a label: by setting it, by selecting
// it, or in a list of allowed values. A pattern that merely accepts the value is no offer.
func (m *Model) Offers(caller Caller, tenant *Tenant, namespace *metav1.ObjectMeta, key string) bool {
	value, set := namespace.Labels[key]
	if !set {
		return false
	}
	selects := func(selector labels.Selector) bool {
		terms, _ := selector.Requirements()
		return slices.ContainsFunc(terms, func(term labels.Requirement) bool {
			return term.Key() == key && term.Values().Has(value) && term.Matches(labels.Set(namespace.Labels))
		})
	}
	return sameEntry(tenant.ApplyMetadata(namespace.DeepCopy(), nil).Labels, namespace.Labels, key) ||
		slices.ContainsFunc(tenant.Selectors(), selects) || policy.Spells(tenant.metadata.labels.required[key].Source, value) ||
		m.namespaceRulesOf(tenant, namespace).Offers(m.namespaceRequest(caller, tenant, nil, namespace), key, value)
}
