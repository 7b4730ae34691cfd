package rules

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

// The policies for a request or a limit.
const (
	preserve     = "Preserve"
	setDefault   = "Default"
	remove       = "Remove"
	matchRequest = "MatchRequest"
	ratio        = "Ratio"
)

// The targets that have resources.
const (
	podTarget            = "pod"
	containersTarget     = "pod/containers"
	initContainersTarget = "pod/initcontainers"
)

const (
	requests = "requests"
	limits   = "limits"
)

// slot is one request or one limit.
type slot struct {
	list string
	name corev1.ResourceName
}

// resourcePolicy is what one rule says about one slot.
type resourcePolicy struct {
	*rule
	slot
	kind string
	// value is shared between requests, and a Quantity changes itself when used: copy it first.
	value *resource.Quantity
}

// compileResources leaves out invalid policies.
func (r *rule) compileResources(c *policy.Compiler, path *field.Path, workloads *v1beta2.WorkloadRules) []resourcePolicy {
	if workloads == nil || workloads.Resources == nil {
		return nil
	}
	for i, target := range workloads.Targets {
		if supported := []string{podTarget, containersTarget, initContainersTarget}; !slices.Contains(supported, string(target)) {
			c.Invalid(path.Child("targets").Index(i), string(target), "has no resources; with resources, use "+policy.Enumerate(supported))
		}
	}
	path = path.Child("resources")
	declared := workloads.Resources
	if len(declared.Requests)+len(declared.Limits) == 0 {
		c.Problems = append(c.Problems, field.Required(path, "give requests, limits or both"))
	} else if emptyButGiven(declared.Requests) || emptyButGiven(declared.Limits) {
		c.Problems = append(c.Problems, field.Required(path, "neither requests nor limits may be an empty map"))
	}

	var policies []resourcePolicy
	for _, name := range slices.Sorted(maps.Keys(declared.Requests)) {
		policies = append(policies, resourcePolicy{r, slot{requests, name}, declared.Requests[name].Policy, declared.Requests[name].Value})
	}
	for _, name := range slices.Sorted(maps.Keys(declared.Limits)) {
		policies = append(policies, resourcePolicy{r, slot{limits, name}, declared.Limits[name].Policy, declared.Limits[name].Value})
	}
	return slices.DeleteFunc(policies, func(p resourcePolicy) bool {
		problems := len(c.Problems)
		p.check(c, path.Child(p.list).Key(string(p.name)), workloads)
		return len(c.Problems) > problems
	})
}

func emptyButGiven[V any](policies map[corev1.ResourceName]V) bool {
	return policies != nil && len(policies) == 0
}

func (p resourcePolicy) check(c *policy.Compiler, path *field.Path, workloads *v1beta2.WorkloadRules) {
	if faults := validation.IsQualifiedName(string(p.name)); len(faults) > 0 {
		c.Invalid(path, string(p.name), strings.Join(faults, "; "))
	}
	if slices.Contains(workloads.Targets, podTarget) && !existsAtPodLevel(p.name) {
		c.Invalid(path, string(p.name), "the target pod takes only cpu, memory and hugepages-*")
	}
	if (p.kind == matchRequest || p.kind == ratio) && workloads.Resources.Requests[p.name].Policy == remove {
		c.Invalid(path.Child("policy"), p.kind, "needs the request, which this rule removes")
	}
	if p.kind == ratio && !slices.Contains([]corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory,
		corev1.ResourceEphemeralStorage}, p.name) {
		c.Invalid(path.Child("policy"), p.kind, "works only for cpu, memory and ephemeral-storage")
	}
	if p.kind == ratio && len(workloads.Targets) == 0 && existsAtPodLevel(p.name) {
		c.Warn(path, "also needs a request in each Pod's own spec.resources; set targets to mean only containers")
	}

	switch takesValue, path := p.kind == setDefault || p.kind == ratio, path.Child("value"); {
	case takesValue && p.value == nil:
		c.Problems = append(c.Problems, field.Required(path, "the policy "+p.kind+" needs one"))
	case p.value == nil:
	case !takesValue:
		c.Invalid(path, p.amount().String(), "the policy "+p.kind+" takes none")
	case p.kind == setDefault && p.amount().Sign() < 0:
		c.Invalid(path, p.amount().String(), "must not be negative")
	case p.kind == ratio && (!computable(*p.value) || p.amount().CmpInt64(1) < 0):
		c.Invalid(path, p.amount().String(), "must be a factor from 1 up")
	}
}

func (p resourcePolicy) amount() *resource.Quantity { return new(p.value.DeepCopy()) }

func existsAtPodLevel(name corev1.ResourceName) bool {
	return name == corev1.ResourceCPU || name == corev1.ResourceMemory || strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
}

// computable keeps a quantity such as 1e999999999 out of exact arithmetic.
func computable(amount resource.Quantity) bool {
	const largest = 1e30
	return amount.Sign() > 0 && amount.AsApproximateFloat64() < largest
}
