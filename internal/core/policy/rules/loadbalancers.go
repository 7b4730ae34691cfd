package rules

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

var loadBalancers = &ruleField{
	noun: "load-balancer address", reason: "ForbiddenLoadBalancerCIDR", kinds: policy.KindsOf[*corev1.Service](),
	entries: networkEntries, validate: onServices(validateAddresses),
}

const notANetwork = "is neither an IP address nor a network such as 10.0.0.0/8"

func networkEntries(c *policy.Compiler, path *field.Path, enforce *v1beta2.Enforcement) []entry {
	var entries []entry
	for i, text := range ptr.Deref(servicesOf(enforce).LoadBalancers, v1beta2.LoadBalancerRules{}).CIDRs {
		listed := policy.ParseNetwork(text)
		if !listed.IsValid() {
			c.Invalid(path.Child("services", "loadBalancers", "cidrs").Index(i), text, notANetwork)
			entries = append(entries, invalidEntry(text, enforce.Action))
			continue
		}
		entries = append(entries, entry{
			text: listed.String(),
			matches: func(value string) bool {
				network := policy.ParseNetwork(value)
				return network.Bits() >= listed.Bits() && listed.Contains(network.Addr())
			},
			overlaps: func(value string) bool { return listed.Overlaps(policy.ParseNetwork(value)) },
		})
	}
	return entries
}

func validateAddresses(spec *corev1.ServiceSpec, p evaluator) {
	if spec.Type != corev1.ServiceTypeLoadBalancer {
		return
	}
	var values []policy.Value
	if spec.LoadBalancerIP != "" {
		values = append(values, policy.Value{Field: "spec.loadBalancerIP", Text: spec.LoadBalancerIP})
	}
	for i, text := range spec.LoadBalancerSourceRanges {
		values = append(values, policy.Value{Field: fmt.Sprintf("spec.loadBalancerSourceRanges[%d]", i), Text: text})
	}
	if len(values) == 0 {
		p.unreadable(policy.Value{Field: "spec.loadBalancerIP"},
			"the load-balancer address is missing; set it or spec.loadBalancerSourceRanges")
	}
	for _, value := range values {
		if !policy.ParseNetwork(value.Text).IsValid() {
			p.unreadable(value, fmt.Sprintf("%q %s", value.Text, notANetwork))
		} else if !p.decide(value).denied {
			reportOverlaps(value, p)
		}
	}
}

// reportOverlaps tells of a range that passes a deny only by being wider than it.
func reportOverlaps(value policy.Value, p evaluator) {
	for _, c := range p.ruleMatches {
		for _, e := range c.entries {
			if c.action == deny && !e.matches(value.Text) && e.overlaps(value.Text) {
				detail := fmt.Sprintf("the range %q is admitted, although it contains the denied network %s", value.Text, e.text)
				p.warn(value, detail)
				p.audit(value, detail)
			}
		}
	}
}
