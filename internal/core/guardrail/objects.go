package guardrail

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/desired"
)

// AddObject adds an object of the namespace by what it limits, whoever has made it. It reports whether its kind is such a one.
func (p *Profile) AddObject(object metav1.Object, source string) (limits bool) {
	p.origin = origin{area: Budget, source: source}
	switch object := object.(type) {
	case *networkingv1.NetworkPolicy:
		p.area = Isolation
		p.addNetworkPolicy(&object.Spec)
	case *corev1.LimitRange:
		for _, limit := range object.Spec.Limits {
			p.addLimitRange(desired.DefaultedLimit(limit))
		}
	case *corev1.ResourceQuota:
		// Those of the Tenant are in its own budgets.
		if object.Labels[v1beta2.ResourceQuotaLabel] == "" {
			p.addQuota(object.Spec, inNamespace)
		}
	case *v1beta2.CustomQuota:
		p.addCustom(object.Spec, inNamespace)
	case *v1beta2.ResourcePoolClaim:
		for name, amount := range object.Spec.Claim {
			subject := fmt.Sprintf("the claim %s on %s of the pool %s", object.Name, name, object.Spec.Pool)
			p.put(setting{head: subject, value: amount.String(), appearing: Loosens, looseness: new(amount.DeepCopy())})
		}
	default:
		return false
	}
	return true
}

func (p *Profile) addLimitRange(limit corev1.LimitRangeItem) {
	of := " of a " + string(limit.Type)
	for name, amount := range limit.Max {
		p.limit("the most "+string(name)+of, amount)
	}
	for name, amount := range limit.MaxLimitRequestRatio {
		p.limit("the ratio of limit to request for the "+string(name)+of, amount)
	}
	for name, amount := range limit.Min {
		negated := amount.DeepCopy()
		negated.Neg()
		p.put(setting{head: "the least " + string(name) + of, value: amount.String(), appearing: Tightens, looseness: &negated})
	}
	for what, amounts := range map[string]corev1.ResourceList{"limit": limit.Default, "request": limit.DefaultRequest} {
		for name, amount := range amounts {
			p.put(setting{
				head: "the default " + what + " for the " + string(name) + of, value: amount.String(), appearing: Tightens, looseness: &amount,
			})
		}
	}
}

// addNetworkPolicy gives each direction an allow list, since policies add up as allow rules do.
func (p *Profile) addNetworkPolicy(spec *networkingv1.NetworkPolicySpec) {
	pods, implied := Selected(&spec.PodSelector), len(spec.PolicyTypes) == 0
	if implied || slices.Contains(spec.PolicyTypes, networkingv1.PolicyTypeIngress) {
		var entries []entry
		for _, rule := range spec.Ingress {
			entries = append(entries, traffic(rule.From, rule.Ports)...)
		}
		p.add(item{list: list{"source of network traffic to Pods", pods, allow}}, entries...)
	}
	if implied && len(spec.Egress) > 0 || slices.Contains(spec.PolicyTypes, networkingv1.PolicyTypeEgress) {
		var entries []entry
		for _, rule := range spec.Egress {
			entries = append(entries, traffic(rule.To, rule.Ports)...)
		}
		p.add(item{list: list{"destination of network traffic from Pods", pods, allow}}, entries...)
	}
}

func traffic(peers []networkingv1.NetworkPolicyPeer, ports []networkingv1.NetworkPolicyPort) (entries []entry) {
	ends := []entry{anything}
	if len(peers) > 0 {
		ends = nil
	}
	for _, peer := range peers {
		text := describePeer(peer)
		ends = append(ends, entry{text: text, prefix: text + ";", open: true})
	}
	if len(ports) == 0 {
		return ends
	}
	for _, end := range ends {
		for _, port := range ports {
			text := fmt.Sprint(end.text, " on ", ptr.Deref(port.Protocol, corev1.ProtocolTCP))
			if port.Port != nil {
				text += " " + port.Port.String()
			}
			if port.EndPort != nil {
				text += fmt.Sprint("-", *port.EndPort)
			}
			entries = append(entries, entry{text: text, prefix: end.prefix})
		}
	}
	return entries
}

func describePeer(peer networkingv1.NetworkPolicyPeer) string {
	switch {
	case peer.IPBlock != nil:
		return strings.TrimSuffix(peer.IPBlock.CIDR+" except "+sortedJoin(peer.IPBlock.Except, " and "), " except ")
	case peer.NamespaceSelector == nil:
		return "Pods" + Selected(peer.PodSelector) + " in the same namespace"
	}
	return "Pods" + Selected(peer.PodSelector) + " in any namespace" + Selected(peer.NamespaceSelector)
}
