package policy

import (
	"fmt"
	"slices"
	"strings"
)

// Default returns the class that objects get when they name none, or "".
func (c *Class) Default() string {
	if c == nil {
		return ""
	}
	return c.defaultClass
}

// IsClusterDefault reports whether a class is one that Kubernetes may have filled in, which the Tenant's default replaces.
func (c *Class) IsClusterDefault(r *Request, name, annotation string) bool {
	if name == "" || name == c.defaultClass {
		return false
	}
	class := r.Cluster.Class(c.kind.Resource, name)
	return class != nil && class.Annotations[annotation] == "true"
}

// WhyDenied says why a class may not be used, or is "". It looks the class up only if its name does not settle that.
func (c *Class) WhyDenied(r *Request, name string) string {
	byName := c.allowsName(name)
	if byName && !c.kind.mustExist {
		return ""
	}
	if name != "" && (byName || c.selector != nil) {
		switch class := r.Cluster.Class(c.kind.Resource, name); {
		case class != nil && c.Allows(name, class.Labels):
			return ""
		case class == nil && byName:
			return fmt.Sprintf("the class %q does not exist; %s", name, c.Accepted())
		}
	}
	return fmt.Sprintf("the class %q is not allowed; %s", name, c.Accepted())
}

// Accepted is the part of a message that says what the policy allows.
func (c *Class) Accepted() string {
	open, names, pattern, selector := c.Parts()
	var ways []string
	if open {
		ways = append(ways, "any class that exists")
	} else if len(names) > 0 || pattern.Source != "" || selector == nil {
		ways = append(ways, AllowList{slices.Compact(slices.Sorted(slices.Values(names))), pattern}.String())
	}
	if selector != nil {
		ways = append(ways, fmt.Sprintf("classes labelled %q", selector))
	}
	return c.kind.Path.String() + " allows " + strings.Join(ways, " and ")
}
