package desired

import (
	"maps"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// The objects of this file have no namespace. They are defaulted as the API server would default
// them, or a stored one would always look different.

// LimitRanges returns the LimitRanges of each of a Tenant's namespaces.
func LimitRanges(tenant *tenancy.Tenant) []Object {
	var objects []Object
	for i, item := range ptr.Deref(tenant.Spec.LimitRanges, v1beta2.LimitRanges{}).Items {
		object := &corev1.LimitRange{ObjectMeta: itemMetadata(tenant, LimitRange, i), Spec: *item.DeepCopy()}
		for j := range object.Spec.Limits {
			object.Spec.Limits[j] = DefaultedLimit(object.Spec.Limits[j])
		}
		objects = append(objects, object)
	}
	return objects
}

// DefaultedLimit returns an item as the API server stores it.
func DefaultedLimit(limit corev1.LimitRangeItem) corev1.LimitRangeItem {
	if limit.Type == corev1.LimitTypeContainer {
		limit.Default = Overlaid(limit.Max, limit.Default)
		limit.DefaultRequest = Overlaid(limit.Min, limit.Default, limit.DefaultRequest)
	}
	for _, list := range []*corev1.ResourceList{&limit.Max, &limit.Min, &limit.Default, &limit.DefaultRequest, &limit.MaxLimitRequestRatio} {
		*list = rounded(*list)
	}
	return limit
}

// NetworkPolicies returns the NetworkPolicies of each of a Tenant's namespaces.
func NetworkPolicies(tenant *tenancy.Tenant) []Object {
	var objects []Object
	for i, item := range ptr.Deref(tenant.Spec.NetworkPolicies, v1beta2.NetworkPolicies{}).Items {
		object := &networkingv1.NetworkPolicy{ObjectMeta: itemMetadata(tenant, NetworkPolicy, i), Spec: *item.DeepCopy()}
		defaultNetworkPolicy(&object.Spec)
		objects = append(objects, object)
	}
	if isolating := isolatingPolicy(tenant); isolating != nil {
		objects = append(objects, isolating)
	}
	return objects
}

// isolatingPolicy returns the NetworkPolicy of spec.isolation.network, or nil. Namespaces of no Tenant get in, since
// ingress controllers and monitoring run there.
func isolatingPolicy(tenant *tenancy.Tenant) *networkingv1.NetworkPolicy {
	var own networkingv1.NetworkPolicyPeer
	switch ptr.Deref(tenant.Spec.Isolation, v1beta2.Isolation{}).Network {
	case v1beta2.NetworkIsolationTenant:
		own.NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{v1beta2.TenantLabel: tenant.Name}}
	case v1beta2.NetworkIsolationNamespace:
		own.PodSelector = &metav1.LabelSelector{}
	default:
		return nil
	}
	platform := networkingv1.NetworkPolicyPeer{NamespaceSelector: &metav1.LabelSelector{
		MatchExpressions: []metav1.LabelSelectorRequirement{{Key: v1beta2.TenantLabel, Operator: metav1.LabelSelectorOpDoesNotExist}},
	}}
	object := &networkingv1.NetworkPolicy{ObjectMeta: itemMetadata(tenant, NetworkPolicy, 0), Spec: networkingv1.NetworkPolicySpec{
		PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress},
		Ingress:     []networkingv1.NetworkPolicyIngressRule{{From: []networkingv1.NetworkPolicyPeer{own, platform}}},
	}}
	object.Name, object.Labels[NetworkPolicy.Label] = "tenure-isolation", "isolation"
	return object
}

func defaultNetworkPolicy(spec *networkingv1.NetworkPolicySpec) {
	if len(spec.PolicyTypes) == 0 {
		spec.PolicyTypes = []networkingv1.PolicyType{networkingv1.PolicyTypeIngress}
		if len(spec.Egress) > 0 {
			spec.PolicyTypes = append(spec.PolicyTypes, networkingv1.PolicyTypeEgress)
		}
	}
	defaultPorts := func(ports []networkingv1.NetworkPolicyPort) {
		for i := range ports {
			ports[i].Protocol = new(ptr.Deref(ports[i].Protocol, corev1.ProtocolTCP))
		}
	}
	for _, rule := range spec.Ingress {
		defaultPorts(rule.Ports)
	}
	for _, rule := range spec.Egress {
		defaultPorts(rule.Ports)
	}
}

// itemName must never change: it is how the objects that Capsule made are recognised.
func itemName(tenant string, index int) string {
	return "capsule-" + tenant + "-" + strconv.Itoa(index)
}

func itemMetadata(tenant *tenancy.Tenant, kind *Kind, index int) metav1.ObjectMeta {
	labels := tenant.Labels()
	labels[v1beta2.ManagedByLabel], labels[kind.Label] = v1beta2.ManagedByController, strconv.Itoa(index)
	metadata := metav1.ObjectMeta{Name: itemName(tenant.Name, index), Labels: labels}
	tenant.SetOwner(&metadata)
	return metadata
}

// Overlaid merges lists, of which the later win.
func Overlaid(layers ...corev1.ResourceList) corev1.ResourceList {
	merged := corev1.ResourceList{}
	for _, layer := range layers {
		maps.Copy(merged, layer)
	}
	return merged
}

// rounded returns a copy in the thousandths that the API server stores.
func rounded(list corev1.ResourceList) corev1.ResourceList {
	list = list.DeepCopy()
	for name, quantity := range list {
		quantity.RoundUp(resource.Milli)
		list[name] = quantity
	}
	return list
}
