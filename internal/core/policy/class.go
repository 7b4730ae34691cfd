package policy

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// ClassKind is a kind of class that a Tenant can restrict.
type ClassKind struct {
	Resource schema.GroupResource
	// Path is the Tenant's field that restricts it.
	Path *field.Path
	// Proxy is its name in proxySettings, if it has one.
	Proxy v1beta2.ProxyKind
	// Status is its list in the Tenant's status, if it has one.
	Status func(*v1beta2.ClassesStatus) *[]string

	policy func(*v1beta2.TenantSpec) *v1beta2.ClassPolicy
	// openWhenEmpty lets a policy with no list, pattern or selector accept every class.
	openWhenEmpty bool
	// mustExist denies a class that is allowed by name but absent.
	mustExist bool
}

// The resources of the classes.
var (
	StorageClasses  = schema.GroupResource{Group: "storage.k8s.io", Resource: "storageclasses"}
	PriorityClasses = schema.GroupResource{Group: "scheduling.k8s.io", Resource: "priorityclasses"}
	RuntimeClasses  = schema.GroupResource{Group: "node.k8s.io", Resource: "runtimeclasses"}
	IngressClasses  = schema.GroupResource{Group: "networking.k8s.io", Resource: "ingressclasses"}
	GatewayClasses  = schema.GroupResource{Group: "gateway.networking.k8s.io", Resource: "gatewayclasses"}
	DeviceClasses   = schema.GroupResource{Group: "resource.k8s.io", Resource: "deviceclasses"}
)

// ClassKinds lists every kind of class.
var ClassKinds = []ClassKind{
	{
		Resource: StorageClasses,
		Path:     field.NewPath("spec", "storageClasses"),
		Proxy:    v1beta2.StorageClassesProxy,
		Status:   func(s *v1beta2.ClassesStatus) *[]string { return &s.Storage },
		policy:   func(s *v1beta2.TenantSpec) *v1beta2.ClassPolicy { return s.StorageClasses },
	},
	{
		Resource: PriorityClasses,
		Path:     field.NewPath("spec", "priorityClasses"),
		Proxy:    v1beta2.PriorityClassesProxy,
		Status:   func(s *v1beta2.ClassesStatus) *[]string { return &s.Priority },
		policy:   func(s *v1beta2.TenantSpec) *v1beta2.ClassPolicy { return s.PriorityClasses },
	},
	{
		Resource:      RuntimeClasses,
		mustExist:     true,
		Path:          field.NewPath("spec", "runtimeClasses"),
		Proxy:         v1beta2.RuntimeClassesProxy,
		Status:        func(s *v1beta2.ClassesStatus) *[]string { return &s.Runtime },
		policy:        func(s *v1beta2.TenantSpec) *v1beta2.ClassPolicy { return s.RuntimeClasses },
		openWhenEmpty: true,
	},
	{
		Resource: IngressClasses,
		Path:     field.NewPath("spec", "ingressOptions", "allowedClasses"),
		Proxy:    v1beta2.IngressClassesProxy,
		policy: func(s *v1beta2.TenantSpec) *v1beta2.ClassPolicy {
			return ptr.Deref(s.IngressOptions, v1beta2.IngressOptions{}).AllowedClasses
		},
	},
	{
		Resource:  GatewayClasses,
		mustExist: true,
		Path:      field.NewPath("spec", "gatewayOptions", "allowedClasses"),
		Status:    func(s *v1beta2.ClassesStatus) *[]string { return &s.Gateway },
		policy: func(s *v1beta2.TenantSpec) *v1beta2.ClassPolicy {
			return ptr.Deref(s.GatewayOptions, v1beta2.GatewayOptions{}).AllowedClasses
		},
	},
	{
		Resource:  DeviceClasses,
		mustExist: true,
		Path:      field.NewPath("spec", "deviceClasses"),
		Status:    func(s *v1beta2.ClassesStatus) *[]string { return &s.Device },
		policy: func(s *v1beta2.TenantSpec) *v1beta2.ClassPolicy {
			if s.DeviceClasses == nil {
				return nil
			}
			return &v1beta2.ClassPolicy{ClassSelection: *s.DeviceClasses}
		},
		openWhenEmpty: true,
	},
}

// Class is a compiled class policy. A nil Class is an absent policy, which allows every class.
type Class struct {
	// Default is the class that objects get when they name none, or "".
	Default string

	kind     ClassKind
	open     bool
	names    AllowList
	selector labels.Selector
}

// Classes compiles the class policies that a Tenant declares.
func (c *Compiler) Classes(spec *v1beta2.TenantSpec) map[schema.GroupResource]*Class {
	classes := map[schema.GroupResource]*Class{}
	for _, kind := range ClassKinds {
		declared := kind.policy(spec)
		if declared == nil {
			continue
		}
		class := &Class{kind: kind, Default: declared.Default, names: c.AllowList(kind.Path, &declared.AllowList)}
		if len(declared.MatchLabels)+len(declared.MatchExpressions) > 0 {
			class.selector = c.Selector(kind.Path, &declared.LabelSelector)
		}
		class.open = kind.openWhenEmpty && class.selector == nil && len(declared.Allowed) == 0 && declared.AllowedRegex == ""
		classes[kind.Resource] = class
	}
	return classes
}

// Allows reports whether an existing class passes: as the default, by name or by its labels.
func (c *Class) Allows(name string, classLabels map[string]string) bool {
	return c == nil || c.allowsName(name) || (c.selector != nil && c.selector.Matches(labels.Set(classLabels)))
}

func (c *Class) allowsName(name string) bool {
	return c.open || (name == c.Default && name != "") || c.names.Allows(name)
}

// Parts returns the ways to pass: every class if open, and otherwise by a name, the pattern or the selector, which may be nil.
func (c *Class) Parts() (open bool, names []string, pattern Pattern, selector labels.Selector) {
	names = slices.Clone(c.names.listed)
	if c.Default != "" {
		names = append(names, c.Default)
	}
	return c.open, names, c.names.pattern, c.selector
}

// String describes the policy. Two policies with one description allow the same classes.
func (c *Class) String() string {
	if c == nil || c.open {
		return "any class"
	}
	text := fmt.Sprintf("default %q, names %q, pattern %q", c.Default, c.names.listed, c.names.pattern.Source)
	if c.selector != nil {
		text += fmt.Sprintf(", labels %q", c.selector)
	}
	return text
}

// IsClusterDefault reports whether a class is one that Kubernetes may have filled in, which the Tenant's default replaces.
func (c *Class) IsClusterDefault(r *Request, name string, annotations ...string) bool {
	if name == "" || name == c.Default {
		return false
	}
	class := r.Cluster.Metadata(c.kind.Resource, name)
	return class != nil && slices.ContainsFunc(annotations, func(key string) bool { return class.Annotations[key] == "true" })
}

// WhyDenied says why a class may not be used, or is "". It looks the class up only if its name does not settle that.
func (c *Class) WhyDenied(r *Request, name string) string {
	byName := c.allowsName(name)
	if byName && !c.kind.mustExist {
		return ""
	}
	if name != "" && (byName || c.selector != nil) {
		switch class := r.Cluster.Metadata(c.kind.Resource, name); {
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
