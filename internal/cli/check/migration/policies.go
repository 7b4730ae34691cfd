package migration

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// objectLabels finds selectors that count on the labels that Capsule puts on every object in a Tenant.
func objectLabels(_ *snapshot.Snapshot, object client.Object, report reporter) {
	selects := func(path *field.Path, selectors ...*metav1.LabelSelector) {
		for _, key := range []string{v1beta2.TenantObjectLabel, v1beta2.ManagedByTenantLabel} {
			if slices.ContainsFunc(selectors, func(selector *metav1.LabelSelector) bool { return mentions(selector, key) }) {
				report(path, fmt.Sprintf("selects by the label %s, which new objects get only with --label-objects, or beside capsule-proxy", key))
			}
		}
	}
	switch object := object.(type) {
	case *v1beta2.Tenant:
		for i, policy := range ptr.Deref(object.Spec.NetworkPolicies, v1beta2.NetworkPolicies{}).Items {
			selects(spec.Child("networkPolicies", "items").Index(i), podSelectors(policy)...)
		}
	case *networkingv1.NetworkPolicy:
		if !tenancy.IsManaged(&object.ObjectMeta) {
			selects(spec, podSelectors(object.Spec)...)
		}
	}
	if quota := customQuotaSpec(object); quota != nil {
		for i := range quota.ScopeSelectors {
			selects(spec.Child("scopeSelectors").Index(i), &quota.ScopeSelectors[i])
		}
		for i, source := range quota.Sources {
			for j := range source.Selectors {
				selects(spec.Child("sources").Index(i).Child("selectors").Index(j), &source.Selectors[j].LabelSelector)
			}
		}
	}
	for i, entry := range entriesOf(object) {
		for j, source := range entry.NamespacedItems {
			selects(spec.Child("resources").Index(i).Child("namespacedItems").Index(j), source.Selector)
		}
	}
}

func mentions(selector *metav1.LabelSelector, key string) bool {
	if selector == nil {
		return false
	}
	_, matched := selector.MatchLabels[key]
	hasKey := func(term metav1.LabelSelectorRequirement) bool { return term.Key == key }
	return matched || slices.ContainsFunc(selector.MatchExpressions, hasKey)
}

func podSelectors(policy networkingv1.NetworkPolicySpec) []*metav1.LabelSelector {
	var peers []networkingv1.NetworkPolicyPeer
	for _, rule := range policy.Ingress {
		peers = append(peers, rule.From...)
	}
	for _, rule := range policy.Egress {
		peers = append(peers, rule.To...)
	}
	selectors := []*metav1.LabelSelector{&policy.PodSelector}
	for _, peer := range peers {
		selectors = append(selectors, peer.PodSelector)
	}
	return selectors
}

func classLists(_ *snapshot.Snapshot, tenant *v1beta2.Tenant, report reporter) {
	byNameAlone := func(name string, classes v1beta2.ClassSelection) {
		if (len(classes.Allowed) > 0 || classes.AllowedRegex != "") && len(classes.MatchLabels)+len(classes.MatchExpressions) == 0 {
			report(spec.Child(name), "refuses the classes that it does not name")
		}
	}
	byNameAlone("runtimeClasses", ptr.Deref(tenant.Spec.RuntimeClasses, v1beta2.ClassPolicy{}).ClassSelection)
	byNameAlone("deviceClasses", ptr.Deref(tenant.Spec.DeviceClasses, v1beta2.ClassSelection{}))
}

func widerPolicies(_ *snapshot.Snapshot, tenant *v1beta2.Tenant, report reporter) {
	ingress := ptr.Deref(tenant.Spec.IngressOptions, v1beta2.IngressOptions{})
	for _, row := range []struct {
		field, extra string
		set          bool
	}{
		{"containerRegistries", "image volumes", tenant.Spec.ContainerRegistries != nil},
		{"storageClasses", "the storage class annotation", tenant.Spec.StorageClasses != nil},
		{"ingressOptions.allowedClasses", "a class annotation beside the field", ingress.AllowedClasses != nil},
		{"deviceClasses", "every request of a claim", tenant.Spec.DeviceClasses != nil},
	} {
		if row.set {
			report(spec.Child(row.field), "also checks "+row.extra)
		}
	}
}

func widerRules(_ *snapshot.Snapshot, tenant *v1beta2.Tenant, report reporter) {
	for i, rule := range tenant.Spec.Rules {
		enforce, path := ptr.Deref(rule.Enforce, v1beta2.Enforcement{}), spec.Child("rules").Index(i).Child("enforce")
		if enforce.Workloads != nil && saysAnything(enforce.Workloads.Resources) {
			report(path.Child("workloads", "resources"), "also checks the resizing of a Pod")
		}
		if enforce.Services != nil && saysAnything(enforce.Services.NodePorts) {
			report(path.Child("services", "nodePorts"), "checks every port that a Service names")
		}
		if saysAnything(enforce.Ingress) {
			report(path.Child("ingress"), "checks every version of its kinds")
		}
		for j, item := range enforce.Metadata {
			if slices.ContainsFunc(item.APIGroups, func(group string) bool { return strings.Contains(group, "/") }) {
				report(path.Child("metadata").Index(j).Child("apiGroups"), "covers the other versions of the group too")
			}
		}
	}
}

// saysAnything is false for a block that is absent or empty. Capsule's own writes leave empty ones.
func saysAnything[Block any](block *Block) bool {
	return block != nil && !equality.Semantic.DeepEqual(block, new(Block))
}

var withdrawnCall = regexp.MustCompile(`\{\{[^}]*\b(expandenv|getHostByName)\b`)

func withdrawnFunctions(_ *snapshot.Snapshot, object client.Object, report reporter) {
	calls := func(path *field.Path, text string) {
		if call := withdrawnCall.FindStringSubmatch(text); call != nil {
			report(path, "calls "+call[1]+", which does not exist")
		}
	}
	if tenant, is := object.(*v1beta2.Tenant); is {
		for i, rule := range tenant.Spec.Rules {
			// It was decoded from JSON.
			text, _ := json.Marshal(rule)
			calls(spec.Child("rules").Index(i), string(text))
		}
	}
	for i, entry := range entriesOf(object) {
		for j, generator := range entry.Generators {
			calls(spec.Child("resources").Index(i).Child("generators").Index(j), generator.Template)
		}
	}
}
