package access

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

// resourceRule is the resources and verbs that a grant applies to.
type resourceRule struct {
	groups    []string
	resources []string
	// list says that list and watch are allowed. Get always is.
	list bool
}

func ruleFor(resource schema.GroupResource) resourceRule {
	return resourceRule{groups: []string{resource.Group}, resources: []string{resource.Resource}, list: true}
}

// entry is a compiled clusterResources entry.
type entry struct {
	resourceRule
	// selector is nil if the entry allows nothing, and problem then says why.
	selector labels.Selector
	problem  string
}

func compileEntry(declared v1beta2.ClusterResource) entry {
	compiled := entry{resourceRule: resourceRule{groups: declared.APIGroups, resources: declared.Resources}}
	compiled.list = len(declared.Operations) == 0 || slices.Contains(declared.Operations, v1beta2.ClusterResourceList)

	switch selector, err := policy.ParseSelector(declared.Selector); {
	case err != nil:
		compiled.problem = fmt.Sprintf("its selector is invalid: %v", err)
	case declared.Selector == nil || selector.Empty():
		compiled.problem = "its selector is empty; to open every object, select DoesNotExist on an unused key"
	case len(declared.APIGroups) == 0:
		compiled.problem = `its apiGroups is empty; the core group is written ""`
	case len(declared.Resources) == 0:
		compiled.problem = "its resources is empty"
	case !compiled.list && !slices.Contains(declared.Operations, v1beta2.ClusterResourceGet):
		compiled.problem = "its operations has neither List nor Get"
	default:
		compiled.selector = selector
	}
	return compiled
}

func (e resourceRule) allows(resource schema.GroupVersionResource, verb string) bool {
	return (verb == Get || (e.list && IsReadVerb(verb))) && e.covers(resource)
}

// covers reports whether the patterns match a resource. They never match a subresource.
func (e resourceRule) covers(resource schema.GroupVersionResource) bool {
	return !strings.Contains(resource.Resource, "/") &&
		(slices.Contains(e.resources, "*") || slices.Contains(e.resources, resource.Resource)) &&
		slices.ContainsFunc(e.groups, func(pattern string) bool {
			if strings.Contains(pattern, "/") {
				return matchWildcard(pattern, resource.Group+"/"+resource.Version)
			}
			return matchWildcard(pattern, resource.Group)
		})
}

// matchWildcard reports whether the whole text matches a pattern in which * is any run of characters.
func matchWildcard(pattern, text string) bool {
	head, pattern, wild := strings.Cut(pattern, "*")
	text, matched := strings.CutPrefix(text, head)
	if !wild || !matched {
		return matched && text == ""
	}
	for {
		literal, rest, more := strings.Cut(pattern, "*")
		if !more {
			return strings.HasSuffix(text, literal)
		}
		_, after, found := strings.Cut(text, literal)
		if !found {
			return false
		}
		pattern, text = rest, after
	}
}

// patterns match a text if all of them do. There are several only where the wildcards of a ProxySetting and its Tenant partly
// overlap.
type patterns []string

func (p patterns) String() string { return strings.Join(p, " & ") }

func (p patterns) match(text string) bool { return p.cover(patterns{text}) }

// cover reports whether p matches all that narrower does. It treats narrower as text, where only a * can match a *.
func (p patterns) cover(narrower patterns) bool {
	return !slices.ContainsFunc(p, func(wide string) bool {
		return !slices.ContainsFunc(narrower, func(narrow string) bool { return matchWildcard(wide, narrow) })
	})
}

// and returns what two single patterns both match, or nil if that is nothing.
func (p patterns) and(other patterns) patterns {
	switch {
	case p.cover(other):
		return other
	case other.cover(p):
		return p
	case wildcardsOverlap(p[0], other[0]):
		return slices.Sorted(slices.Values(slices.Concat(p, other)))
	}
	return nil
}

// wildcardsOverlap compares only prefixes and suffixes, because each pattern's wildcard can match the other's middle.
func wildcardsOverlap(a, b string) bool {
	partsA, partsB := strings.Split(a, "*"), strings.Split(b, "*")
	headA, tailA, headB, tailB := partsA[0], partsA[len(partsA)-1], partsB[0], partsB[len(partsB)-1]
	return len(partsA) > 1 && len(partsB) > 1 &&
		(strings.HasPrefix(headA, headB) || strings.HasPrefix(headB, headA)) &&
		(strings.HasSuffix(tailA, tailB) || strings.HasSuffix(tailB, tailA))
}
