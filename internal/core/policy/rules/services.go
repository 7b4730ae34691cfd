package rules

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

var serviceTypes = &ruleField{
	noun: "Service type", reason: "ForbiddenServiceType", kinds: policy.KindsOf[*corev1.Service](),
	entries: func(_ *policy.Compiler, _ *field.Path, enforce *v1beta2.Enforcement) []entry {
		return exactEntries(servicesOf(enforce).Types)
	},
	validate: onObject(func(service *corev1.Service, eval evaluator) {
		eval.decide(policy.Value{Field: "spec.type", Text: string(cmp.Or(service.Spec.Type, corev1.ServiceTypeClusterIP))})
	}),
}

var externalNames = &ruleField{
	noun: "external name", reason: "ForbiddenExternalName", kinds: policy.KindsOf[*corev1.Service](),
	entries: func(c *policy.Compiler, path *field.Path, enforce *v1beta2.Enforcement) []entry {
		listed := ptr.Deref(servicesOf(enforce).ExternalNames, v1beta2.ExternalNameRules{}).Hostnames
		return matcherListEntries(c, path.Child("services", "externalNames", "hostnames"), listed, enforce.Action)
	},
	validate: onObject(func(service *corev1.Service, eval evaluator) {
		if service.Spec.Type == corev1.ServiceTypeExternalName {
			eval.decide(policy.Value{Field: "spec.externalName", Text: service.Spec.ExternalName})
		}
	}),
}

func servicesOf(enforce *v1beta2.Enforcement) v1beta2.ServiceRules {
	return ptr.Deref(enforce.Services, v1beta2.ServiceRules{})
}

var loadBalancers = &ruleField{
	noun: "load-balancer address", reason: "ForbiddenLoadBalancerCIDR", kinds: policy.KindsOf[*corev1.Service](),
	entries: func(c *policy.Compiler, path *field.Path, enforce *v1beta2.Enforcement) []entry {
		listed := ptr.Deref(servicesOf(enforce).LoadBalancers, v1beta2.LoadBalancerRules{}).CIDRs
		return networkEntries(c, path.Child("services", "loadBalancers", "cidrs"), listed, enforce.Action)
	},
	validate: onObject(validateAddresses),
}

var externalIPs = &ruleField{
	noun: "external IP", reason: "ForbiddenExternalServiceIP", kinds: policy.KindsOf[*corev1.Service](),
	entries: func(c *policy.Compiler, path *field.Path, enforce *v1beta2.Enforcement) []entry {
		declared := servicesOf(enforce).ExternalIPs
		switch {
		case declared == nil:
			return nil
		case len(declared.CIDRs) == 0 && enforce.Action == deny:
			return []entry{{text: "for every address", matches: func(string) bool { return true }}}
		}
		return networkEntries(c, path.Child("services", "externalIPs", "cidrs"), declared.CIDRs, enforce.Action)
	},
	validate: onObject(func(service *corev1.Service, eval evaluator) {
		for _, value := range policy.ValuesOf("spec.externalIPs", service.Spec.ExternalIPs) {
			if !policy.ParseNetwork(value.Text).IsValid() {
				eval.unreadable(value, fmt.Sprintf("%q is not an IP address", value.Text))
			} else if decided := eval.decide(value); decided.deciding != nil && !decided.denied {
				eval.outcome.Allowed = append(eval.outcome.Allowed, value)
			}
		}
	}),
}

const notANetwork = "is neither an IP address nor a network such as 10.0.0.0/8"

func networkEntries(c *policy.Compiler, path *field.Path, networks []string, action v1beta2.RuleAction) []entry {
	var entries []entry
	for i, text := range networks {
		listed := policy.ParseNetwork(text)
		if !listed.IsValid() {
			c.Invalid(path.Index(i), text, notANetwork)
			entries = append(entries, invalidEntry(text, action))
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

func validateAddresses(service *corev1.Service, eval evaluator) {
	if service.Spec.Type != corev1.ServiceTypeLoadBalancer {
		return
	}
	var values []policy.Value
	if service.Spec.LoadBalancerIP != "" {
		values = append(values, policy.Value{Field: "spec.loadBalancerIP", Text: service.Spec.LoadBalancerIP})
	}
	values = append(values, policy.ValuesOf("spec.loadBalancerSourceRanges", service.Spec.LoadBalancerSourceRanges)...)
	if len(service.Spec.LoadBalancerSourceRanges) == 0 {
		// Kubernetes then reads the annotation.
		const key = corev1.AnnotationLoadBalancerSourceRangesKey
		for network := range strings.FieldsSeq(strings.ReplaceAll(service.Annotations[key], ",", " ")) {
			values = append(values, policy.Value{Field: "metadata.annotations[" + key + "]", Text: network})
		}
	}
	if len(values) == 0 {
		eval.unreadable(policy.Value{Field: "spec.loadBalancerIP"},
			"the load-balancer address is missing; set it or spec.loadBalancerSourceRanges")
	}
	for _, value := range values {
		if !policy.ParseNetwork(value.Text).IsValid() {
			eval.unreadable(value, fmt.Sprintf("%q %s", value.Text, notANetwork))
		} else if !eval.decide(value).denied {
			reportOverlaps(value, eval)
		}
	}
}

// reportOverlaps tells of a range that passes a deny only by being wider than it.
func reportOverlaps(value policy.Value, eval evaluator) {
	for _, m := range eval.ruleMatches {
		for _, e := range m.entries {
			if m.action == deny && !e.matches(value.Text) && e.overlaps(value.Text) {
				detail := fmt.Sprintf("the range %q is admitted, although it contains the denied network %s", value.Text, e.text)
				eval.outcome.Warn(value.Field, detail)
				eval.audit(value, detail)
			}
		}
	}
}

var nodePorts = &ruleField{
	noun: "node port", reason: "ForbiddenNodePort", kinds: policy.KindsOf[*corev1.Service](),
	entries: portEntries, validate: onObject(validateNodePorts),
}

func portEntries(c *policy.Compiler, path *field.Path, enforce *v1beta2.Enforcement) []entry {
	var entries []entry
	for i, ports := range ptr.Deref(servicesOf(enforce).NodePorts, v1beta2.NodePortRules{}).Ports {
		path, problems := path.Child("services", "nodePorts", "ports").Index(i), len(c.Problems)
		from, to, text := int(ports.From), int(ports.To), fmt.Sprintf("%d-%d", ports.From, ports.To)
		checkPort(c, path.Child("from"), from)
		checkPort(c, path.Child("to"), to)
		if from > to {
			c.Invalid(path, text, "from must not be above to")
		}
		if len(c.Problems) > problems {
			entries = append(entries, invalidEntry(text, enforce.Action))
			continue
		}
		entries = append(entries, entry{text: text, matches: func(value string) bool {
			port, err := strconv.Atoi(value)
			return err == nil && from <= port && port <= to
		}})
	}
	return entries
}

func checkPort(c *policy.Compiler, path *field.Path, port int) {
	if faults := validation.IsValidPortNum(port); len(faults) > 0 {
		c.Invalid(path, strconv.Itoa(port), strings.Join(faults, "; "))
	}
}

func validateNodePorts(service *corev1.Service, eval evaluator) {
	if service.Spec.Type != corev1.ServiceTypeNodePort && service.Spec.Type != corev1.ServiceTypeLoadBalancer {
		return
	}
	lacking := policy.AllocatesNodePorts(&service.Spec)
	for i, port := range service.Spec.Ports {
		value := policy.Value{Field: fmt.Sprintf("spec.ports[%d].nodePort", i), Text: strconv.Itoa(int(port.NodePort))}
		switch port.NodePort {
		case 0:
			continue
		case policy.PendingNodePort:
			warnOfPick(value, eval)
		default:
			eval.decide(value)
		}
		lacking = false
	}
	if lacking {
		eval.missing("spec.ports")
	}
}

// warnOfPick warns if there is an allow list, and the API server may pick a port of its default range that the rules deny.
func warnOfPick(value policy.Value, eval evaluator) {
	const first, last = 30000, 32767
	accepted := eval.accepted("allowed")
	for port := first; accepted != "" && port <= last; port++ {
		if decide(eval.ruleMatches, strconv.Itoa(port)).denied {
			eval.outcome.Warn(value.Field, "is not set, and the port that the API server picks may be denied"+accepted)
			return
		}
	}
}
