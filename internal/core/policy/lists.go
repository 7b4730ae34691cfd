package policy

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// AllowList accepts listed values and those that match its pattern. The zero value accepts nothing.
type AllowList struct {
	listed  []string
	pattern Pattern
}

// AllowList compiles an allow list.
func (c *Compiler) AllowList(path *field.Path, list *v1beta2.AllowList) AllowList {
	if list == nil {
		return AllowList{}
	}
	path = path.Child("allowedRegex")
	pattern := c.Pattern(path, list.AllowedRegex)
	if pattern.compiled != nil && !anchored(pattern.Source) {
		c.Warn(path, fmt.Sprintf("%q is not anchored with ^ and $, so it also accepts any value that merely contains a match",
			pattern.Source))
	}
	return AllowList{listed: list.Allowed, pattern: pattern}
}

// Allows reports whether the value passes.
func (l AllowList) Allows(value string) bool {
	return slices.Contains(l.listed, value) || l.pattern.Allows(value)
}

// String describes what is allowed.
func (l AllowList) String() string { return describe(l.listed, "values", l.pattern) }

func describe(listed []string, what string, pattern Pattern) string {
	switch {
	case pattern.Source == "":
		return Enumerate(listed)
	case len(listed) == 0:
		return fmt.Sprintf("%s matching %q", what, pattern.Source)
	}
	return fmt.Sprintf("%s and %s matching %q", Enumerate(listed), what, pattern.Source)
}

// DenyList forbids listed keys and those that match its pattern. The zero value forbids nothing.
type DenyList struct {
	listed  []string
	pattern Pattern
}

// DenyList compiles a deny list.
func (c *Compiler) DenyList(path *field.Path, list *v1beta2.DenyList) DenyList {
	if list == nil {
		return DenyList{}
	}
	return DenyList{listed: list.Denied, pattern: c.Pattern(path.Child("deniedRegex"), list.DeniedRegex)}
}

// Forbids reports whether the key is forbidden.
func (l DenyList) Forbids(key string) bool {
	return slices.Contains(l.listed, key) || l.pattern.Forbids(key)
}

// String describes what is forbidden.
func (l DenyList) String() string { return describe(l.listed, "keys", l.pattern) }
