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
	list, get bool
}

func ruleFor(resource schema.GroupResource) resourceRule {
	return resourceRule{groups: []string{resource.Group}, resources: []string{resource.Resource}, list: true, get: true}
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
	compiled.get = compiled.list || slices.Contains(declared.Operations, v1beta2.ClusterResourceGet)

	switch selector, err := policy.ParseSelector(declared.Selector); {
	case err != nil:
		compiled.problem = fmt.Sprintf("its selector is invalid: %v", err)
	case declared.Selector == nil || selector.Empty():
		compiled.problem = "its selector is empty; to open every object, select DoesNotExist on an unused key"
	case len(declared.APIGroups) == 0:
		compiled.problem = `its apiGroups is empty; the core group is written ""`
	case len(declared.Resources) == 0:
		compiled.problem = "its resources is empty"
	case !compiled.get:
		compiled.problem = "its operations has neither List nor Get"
	default:
		compiled.selector = selector
	}
	return compiled
}

func (e resourceRule) allows(resource schema.GroupVersionResource, verb string) bool {
	return ((verb == Get && e.get) || ((verb == List || verb == Watch) && e.list)) && e.covers(resource)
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
		var literal string
		if literal, pattern, wild = strings.Cut(pattern, "*"); !wild {
			return strings.HasSuffix(text, literal)
		}
		if _, text, matched = strings.Cut(text, literal); !matched {
			return false
		}
	}
}
