// Package classic compiles the policies that a Tenant has as fields of its spec. They bind every
// caller, and no rule can allow what they deny.
package classic

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/succession"
)

var specPath = field.NewPath("spec")

// source is what checks are compiled from.
type source struct {
	*policy.Compiler
	*v1beta2.TenantSpec
	tenant  string
	heir    succession.Heir
	classes map[schema.GroupResource]*policy.Class
}

// compilers each return the checks for one policy, or none if the Tenant lacks it. Violations are reported in this order.
var compilers = []func(source) policy.Checks{
	registries, pullPolicies,
	ifRestricted(policy.PriorityClasses, priorityClasses), ifRestricted(policy.RuntimeClasses, runtimeClasses), podMetadata,
	ifRestricted(policy.StorageClasses, storageClasses), volumeOwnership,
	ifRestricted(policy.IngressClasses, ingressClasses), hostnames, wildcards, ifRestricted(policy.GatewayClasses, gatewayClasses),
	ifRestricted(policy.DeviceClasses, deviceClasses),
	serviceTypes, chosenNodePorts, serviceMetadata, externalIPs,
}

// Compile returns a Tenant's checks, given its compiled classes.
func Compile(c *policy.Compiler, tenant *v1beta2.Tenant, classes map[schema.GroupResource]*policy.Class) (checks policy.Checks) {
	from := source{c, &tenant.Spec, tenant.Name, succession.Of(tenant), classes}
	for _, compile := range compilers {
		checks = append(checks, compile(from)...)
	}
	return checks
}

// ifRestricted compiles the checks of a kind of class, if the Tenant has a policy for it.
func ifRestricted(resource schema.GroupResource, compile func(*policy.Class) policy.Checks) func(source) policy.Checks {
	return func(s source) policy.Checks {
		if class := s.classes[resource]; class != nil {
			return compile(class)
		}
		return nil
	}
}

// onCreate makes checks CreateOnly.
func onCreate(checks ...policy.Check) policy.Checks {
	for i := range checks {
		checks[i].CreateOnly = true
	}
	return checks
}

// ifSet returns one value, or none if its text is empty.
func ifSet(path, text string) []policy.Value {
	if text == "" {
		return nil
	}
	return []policy.Value{{Field: path, Text: text}}
}

// additionalMetadata returns a check that puts metadata on the objects of one type.
func additionalMetadata[T metav1.Object](metadata v1beta2.Metadata) policy.Checks {
	if len(metadata.Labels)+len(metadata.Annotations) == 0 {
		return nil
	}
	return policy.Checks{policy.Mutating(func(_ *policy.Request, object T) {
		object.SetLabels(labels.Merge(object.GetLabels(), metadata.Labels))
		object.SetAnnotations(labels.Merge(object.GetAnnotations(), metadata.Annotations))
	})}
}
