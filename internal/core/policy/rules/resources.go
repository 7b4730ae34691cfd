package rules

import (
	"fmt"
	"slices"

	"gopkg.in/inf.v0"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	podresources "k8s.io/component-helpers/resource"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/internal/core/policy"
)

var podResources = &ruleField{reason: "ForbiddenPodResources"}

// location is a place in a Pod that has requests and limits.
type location struct {
	target, path string
	*corev1.ResourceRequirements
}

// locationsOf starts with the Pod's own, which is a copy since the Pod may have none.
func locationsOf(pod *corev1.Pod) []location {
	own := ptr.Deref(pod.Spec.Resources, corev1.ResourceRequirements{})
	locations := []location{{podTarget, "spec.resources", own.DeepCopy()}}
	for i := range pod.Spec.Containers {
		locations = append(locations,
			location{containersTarget, fmt.Sprintf("spec.containers[%d].resources", i), &pod.Spec.Containers[i].Resources})
	}
	for i := range pod.Spec.InitContainers {
		locations = append(locations,
			location{initContainersTarget, fmt.Sprintf("spec.initContainers[%d].resources", i), &pod.Spec.InitContainers[i].Resources})
	}
	return locations
}

func (l location) list(name string) *corev1.ResourceList {
	if name == requests {
		return &l.Requests
	}
	return &l.Limits
}

func (l location) set(s slot, amount resource.Quantity) {
	list := l.list(s.list)
	if *list == nil {
		*list = corev1.ResourceList{}
	}
	(*list)[s.name] = amount.DeepCopy()
}

func (l location) describe(s slot) string {
	if amount, present := (*l.list(s.list))[s.name]; present {
		return amount.String()
	}
	return "unset"
}

// resourceRules holds the policies of each slot in order, and the slots with requests before limits.
type resourceRules struct {
	slots    []slot
	policies map[slot][]resourcePolicy
}

func resourceChecks(rules []*rule) policy.Checks {
	all := resourceRules{policies: map[slot][]resourcePolicy{}}
	for _, list := range []string{requests, limits} {
		for _, r := range rules {
			for _, p := range r.resources {
				if p.list != list {
					continue
				}
				if all.policies[p.slot] == nil {
					all.slots = append(all.slots, p.slot)
				}
				all.policies[p.slot] = append(all.policies[p.slot], p)
			}
		}
	}
	if len(all.slots) == 0 {
		return nil
	}
	mutating, validating := policy.Mutating(all.mutate), policy.Validating(all.validate)
	mutating.CreateOnly, validating.RechecksStored = true, true
	return policy.Checks{mutating, validating}
}

func (all resourceRules) at(l location, s slot, requester policy.Requester) []resourcePolicy {
	if l.target == podTarget && !existsAtPodLevel(s.name) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(all.policies[s]), func(p resourcePolicy) bool {
		return !p.binds(requester) || !coversTarget(p.body.Enforce, l.target)
	})
}

func (all resourceRules) mutate(request *policy.Request, pod *corev1.Pod) {
	locations, changed := locationsOf(pod), false
	for _, l := range locations {
		before := l.DeepCopy()
		for _, s := range all.slots {
			if policies := all.at(l, s, request.Requester); len(policies) > 0 {
				policies[len(policies)-1].apply(l)
			}
		}
		changed = changed || !equality.Semantic.DeepEqual(before, l.ResourceRequirements)
	}
	own := locations[0]
	if !changed || (pod.Spec.Resources == nil && len(own.Requests)+len(own.Limits) == 0) {
		return
	}
	// Kubernetes 1.33 rejects Pod-level resources that leave out a request which the containers make.
	for name, total := range podresources.AggregateContainerRequests(pod, podresources.PodResourcesOptions{}) {
		policies := all.at(own, slot{requests, name}, request.Requester)
		removed := len(policies) > 0 && policies[len(policies)-1].kind == remove
		if _, present := own.Requests[name]; !present && !removed && existsAtPodLevel(name) {
			own.set(slot{requests, name}, total)
		}
	}
	pod.Spec.Resources = own.ResourceRequirements
}

func (p resourcePolicy) apply(l location) {
	_, present := (*l.list(p.list))[p.name]
	switch request, requested := l.Requests[p.name]; {
	case p.kind == setDefault && !present:
		l.set(p.slot, *p.value)
	case p.kind == remove:
		delete(*l.list(p.list), p.name)
	case p.kind == matchRequest && requested:
		l.set(p.slot, request)
	case p.kind == ratio && !present && computable(request):
		l.set(p.slot, p.ceiling(request))
	}
}

// ceiling is the request times the factor, rounded down to a millicore or a byte.
func (p resourcePolicy) ceiling(request resource.Quantity) resource.Quantity {
	var decimals inf.Scale
	if p.name == corev1.ResourceCPU {
		decimals = 3
	}
	return *resource.NewDecimalQuantity(*new(inf.Dec).Round(p.product(request), decimals, inf.RoundDown), request.Format)
}

func (p resourcePolicy) product(request resource.Quantity) *inf.Dec {
	return new(inf.Dec).Mul(request.AsDec(), p.amount().AsDec())
}

// demand says what the policy asks of a location, and whether it gets that.
func (p resourcePolicy) demand(l location) (text string, met bool) {
	amount, present := (*l.list(p.list))[p.name]
	switch request, requested := l.Requests[p.name]; {
	case p.kind == remove:
		return "unset", !present
	case p.kind == matchRequest:
		return fmt.Sprintf("equal to the request (%s)", l.describe(slot{requests, p.name})), present == requested && amount.Equal(request)
	case !computable(request):
		return fmt.Sprintf("at most %s times a request, which has to be above 0 and is %s", p.amount().AsDec(),
			l.describe(slot{requests, p.name})), false
	default:
		ceiling := p.ceiling(request)
		return fmt.Sprintf("at most %s (%s times the request)", &ceiling, p.amount().AsDec()),
			present && (amount.Sign() <= 0 || computable(amount) && amount.AsDec().Cmp(p.product(request)) <= 0)
	}
}

func (all resourceRules) validate(request *policy.Request, pod *corev1.Pod, outcome *policy.Outcome) {
	if request.Subresource != "" && request.Subresource != "resize" {
		return
	}
	for _, l := range locationsOf(pod) {
		for _, s := range all.slots {
			eval := evaluator{ruleField: podResources, outcome: outcome}
			for _, ruled := range all.at(l, s, request.Requester) {
				if ruled.kind == preserve || ruled.kind == setDefault {
					eval.ruleMatches = nil
					continue
				}
				// An allow rule matches a value that meets the demand. A deny or audit rule matches one that does not.
				text, met := ruled.demand(l)
				eval.ruleMatches = append(eval.ruleMatches,
					ruleMatch{ruled.rule, []entry{{text: text, matches: func(string) bool { return met == (ruled.action == allow) }}}})
			}
			validateSlot(eval, policy.Value{Field: fmt.Sprintf("%s.%s[%s]", l.path, s.list, s.name), Text: l.describe(s)})
		}
	}
}

func validateSlot(eval evaluator, value policy.Value) {
	result := decide(eval.ruleMatches, value.Text)
	for _, hit := range result.audited {
		eval.audit(value, fmt.Sprintf("is %s, but should be %s", value.Text, hit.text))
	}
	switch {
	case result.denied && result.deciding != nil:
		eval.deny(value, fmt.Sprintf("is %s, but must be %s", value.Text, result.deciding.text))
	case result.denied:
		eval.deny(value, fmt.Sprintf("is %s, which is not allowed%s", value.Text, eval.accepted("allowed")))
	}
}
