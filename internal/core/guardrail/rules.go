package guardrail

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy/rules"
)

const (
	registryTopic    = "registry"
	serviceTypeTopic = "Service type"
	externalIPTopic  = "external IP"
)

func hostnameItem(kind string, l list) item {
	l.topic = "hostname on " + kind
	return item{list: l, shares: true}
}

// addRule takes one that is selected and rendered.
func (p *Profile) addRule(body v1beta2.RuleBody) {
	audiences := []string{""}
	if len(body.Audience) > 0 {
		audiences = nil
	}
	for _, member := range body.Audience {
		audiences = append(audiences, " for "+strings.Replace(member.Kind, "ServiceAccount", "User", 1)+" "+member.Name)
	}
	slices.Sort(audiences)
	for _, scope := range slices.Compact(audiences) {
		l := list{scope: scope, action: cmp.Or(body.Enforce.Action, deny)}
		p.addWorkloads(l, ptr.Deref(body.Enforce.Workloads, v1beta2.WorkloadRules{}))
		p.addServices(l, ptr.Deref(body.Enforce.Services, v1beta2.ServiceRules{}))
		ingress := ptr.Deref(body.Enforce.Ingress, v1beta2.IngressRules{})
		for _, kind := range ingress.Types {
			p.add(hostnameItem(kind, l), matched(ingress.Hostnames...)...)
		}
		for _, metadata := range body.Enforce.Metadata {
			p.addMetadataRule(l, metadata)
		}
	}
}

// addIfAny is for the lists of rules, which do not exist while they are empty.
func (p *Profile) addIfAny(l list, topic string, entries []entry) {
	if l.topic = topic; len(entries) > 0 {
		p.add(item{list: l}, entries...)
	}
}

func (p *Profile) addWorkloads(l list, workloads v1beta2.WorkloadRules) {
	p.addIfAny(l, "scheduler", matched(workloads.Schedulers...))
	p.addIfAny(l, "QoS class", eachExactly(workloads.QoSClasses))
	for _, target := range targetsOf(workloads, "pod/containers", "pod/initcontainers", "pod/ephemeralcontainers", "pod/volumes") {
		// Within one rule, the first entry decides.
		for _, registry := range slices.Backward(workloads.Registries) {
			entries := matched(registry.Matcher)
			p.addIfAny(list{scope: target + l.scope, action: l.action}, registryTopic, entries)
			if len(registry.Policy) > 0 && l.action == allow {
				p.addIfAny(list{scope: target + l.scope, action: deny}, registryTopic, pulledOtherwise(entries, registry))
			}
		}
	}
	resources := ptr.Deref(workloads.Resources, v1beta2.ResourceRules{})
	for _, target := range targetsOf(workloads, "pod", "pod/containers", "pod/initcontainers") {
		govern := func(subject, how string, amount fmt.Stringer, given bool) {
			if given {
				how += " " + amount.String()
			}
			p.follow(subject, fmt.Sprintf("%s (%s%s%s)", how, l.action, target, l.scope), false)
		}
		for name, request := range resources.Requests {
			govern("the policy for requests."+string(name), request.Policy, request.Value, request.Value != nil)
		}
		for name, limit := range resources.Limits {
			govern("the policy for limits."+string(name), limit.Policy, limit.Value, limit.Value != nil)
		}
	}
}

// targetsOf returns a scope for each target among those that matter, or only "" for all.
func targetsOf(workloads v1beta2.WorkloadRules, relevant ...v1beta2.WorkloadTarget) (scopes []string) {
	for _, target := range relevant {
		if slices.Contains(workloads.Targets, target) {
			scopes = append(scopes, " in "+string(target))
		}
	}
	if len(workloads.Targets) == 0 || len(scopes) == len(relevant) {
		return []string{""}
	}
	return scopes
}

func pulledOtherwise(allowed []entry, registry v1beta2.RegistryMatcher) (entries []entry) {
	var policies []string
	for _, pullPolicy := range registry.Policy {
		policies = append(policies, string(pullPolicy))
	}
	for _, e := range allowed {
		entries = append(entries, entry{text: e.text + " without the pull policy " + sortedJoin(policies, " or "), prefix: e.prefix})
	}
	return entries
}

// follow adds to a value that several rules set in turn.
func (p *Profile) follow(subject, value string, replaces bool) {
	if earlier, set := p.settings[subject+" "]; set && !replaces && !strings.HasSuffix(earlier.value, value) {
		value = earlier.value + ", then " + value
	}
	p.value(subject, value)
}

func (p *Profile) addServices(l list, services v1beta2.ServiceRules) {
	p.addIfAny(l, serviceTypeTopic, eachExactly(services.Types))
	p.addIfAny(l, "external name", matched(ptr.Deref(services.ExternalNames, v1beta2.ExternalNameRules{}).Hostnames...))
	p.addIfAny(l, "load-balancer address", networks(ptr.Deref(services.LoadBalancers, v1beta2.LoadBalancerRules{}).CIDRs))
	if declared := services.ExternalIPs; declared != nil && len(declared.CIDRs) == 0 && l.action == deny {
		p.addIfAny(l, externalIPTopic, []entry{anything})
	} else if declared != nil {
		p.addIfAny(l, externalIPTopic, networks(declared.CIDRs))
	}
	for _, ports := range ptr.Deref(services.NodePorts, v1beta2.NodePortRules{}).Ports {
		p.addIfAny(l, "node port", []entry{{text: fmt.Sprintf("%d-%d", ports.From, ports.To)}})
	}
}

func (p *Profile) addMetadataRule(l list, rule v1beta2.MetadataRule) {
	for _, group := range rules.SpellGroups(rule.APIGroups) {
		if name, _, _ := strings.Cut(group, "/"); !strings.Contains(name, "*") {
			group = name
		}
		for _, kind := range rule.Kinds {
			kind = strings.TrimSuffix(strings.TrimSpace(kind)+"."+group, ".v1")
			p.addKeys(l, "label", kind, rule.Labels)
			p.addKeys(l, "annotation", kind, rule.Annotations)
		}
	}
}

func keySubject(field, key, kind string) string { return field + " " + key + " on " + kind }

func (p *Profile) addKeys(l list, field, kind string, keys map[string]v1beta2.MetadataValueRule) {
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		rule, subject := keys[key], keySubject(field, key, kind)
		if l.topic = "value of the " + subject; len(rule.Values) > 0 {
			wild := strings.Contains(kind, "*") || len(validation.IsQualifiedName(key)) > 0
			p.add(item{list: l, family: field, wild: wild}, matched(rule.Values...)...)
		}
		p.restrict(rule.Required && l.action == allow, "the "+subject+" is", "required"+l.scope)
		if rule.Default != nil {
			p.follow("the default of the "+subject, fmt.Sprintf("%q%s", *rule.Default, l.scope), l.scope == "")
		}
		if rule.Managed != nil {
			p.follow("the "+subject, fmt.Sprintf("%q%s", *rule.Managed, l.scope), l.scope == "")
		}
	}
}
