package tenancy

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/policy"
)

const (
	notEnforced = "is stored but not enforced by this release of Tenure"
	deprecated  = "is deprecated, and keeps its meaning"
)

// warnOfFields names each field that is set although it is deprecated or not enforced.
func warnOfFields(c *policy.Compiler, tenant *v1beta2.Tenant) {
	spec := &tenant.Spec
	namespaces := ptr.Deref(spec.NamespaceOptions, v1beta2.NamespaceOptions{})
	gateways := ptr.Deref(spec.GatewayOptions, v1beta2.GatewayOptions{})
	hasRegex := func(class *v1beta2.ClassPolicy) bool { return class != nil && class.AllowedRegex != "" }
	const both = notEnforced + ", and is deprecated"

	for _, row := range []struct {
		field   string
		set     bool
		warning string
	}{
		{"containerRegistries", spec.ContainerRegistries != nil, both},
		{"resourceQuotas", spec.ResourceQuotas != nil && len(spec.ResourceQuotas.Items) > 0, both},
		{"limitRanges", spec.LimitRanges != nil && len(spec.LimitRanges.Items) > 0, both},
		{"networkPolicies", spec.NetworkPolicies != nil && len(spec.NetworkPolicies.Items) > 0, both},
		{"serviceOptions", spec.ServiceOptions != nil, both},
		{"podOptions", spec.PodOptions != nil, both},
		{"imagePullPolicies", len(spec.ImagePullPolicies) > 0, notEnforced},
		{"priorityClasses", spec.PriorityClasses != nil, notEnforced},
		{"runtimeClasses", spec.RuntimeClasses != nil, notEnforced},
		{"storageClasses", spec.StorageClasses != nil, notEnforced},
		{"deviceClasses", spec.DeviceClasses != nil, notEnforced},
		{"ingressOptions", spec.IngressOptions != nil, notEnforced},
		{"gatewayOptions", spec.GatewayOptions != nil, notEnforced},
		{"rules", len(spec.Rules) > 0, notEnforced},
		{"namespaceOptions.additionalMetadata", namespaces.AdditionalMetadata != nil, deprecated},
		{"namespaceOptions.additionalMetadataList", len(namespaces.AdditionalMetadataList) > 0, deprecated},
		{"namespaceOptions.requiredMetadata", namespaces.RequiredMetadata != nil, deprecated},
		{"namespaceOptions.forbiddenLabels", namespaces.ForbiddenLabels != nil, deprecated},
		{"namespaceOptions.forbiddenAnnotations", namespaces.ForbiddenAnnotations != nil, deprecated},
		{"storageClasses.allowedRegex", hasRegex(spec.StorageClasses), deprecated},
		{"priorityClasses.allowedRegex", hasRegex(spec.PriorityClasses), deprecated},
		{"runtimeClasses.allowedRegex", hasRegex(spec.RuntimeClasses), deprecated},
		{"gatewayOptions.allowedClasses.allowedRegex", hasRegex(gateways.AllowedClasses), deprecated},
	} {
		if row.set {
			c.Warn(specPath.Child(row.field), row.warning)
		}
	}
	for _, key := range objectCountKeys(tenant) {
		c.Warn(field.NewPath("metadata", "annotations").Key(key), both)
	}
}

func objectCountKeys(tenant *v1beta2.Tenant) []string {
	var keys []string
	for _, key := range sortedKeys(tenant.Annotations) {
		if strings.HasPrefix(key, v1beta2.ObjectCountAnnotationPrefix) {
			keys = append(keys, key)
		}
	}
	return keys
}

// checkUnenforcedPolicies keeps bad patterns and selectors out of storage, even where nothing reads them.
func checkUnenforcedPolicies(c *policy.Compiler, spec *v1beta2.TenantSpec) {
	c.AllowList(specPath.Child("containerRegistries"), spec.ContainerRegistries)
	if options := spec.IngressOptions; options != nil {
		c.AllowList(specPath.Child("ingressOptions", "allowedHostnames"), options.AllowedHostnames)
	}
	if options := spec.ServiceOptions; options != nil {
		c.DenyList(specPath.Child("serviceOptions", "forbiddenLabels"), options.ForbiddenLabels)
		c.DenyList(specPath.Child("serviceOptions", "forbiddenAnnotations"), options.ForbiddenAnnotations)
	}
	for i, rule := range spec.Rules {
		c.Selector(specPath.Child("rules").Index(i).Child("namespaceSelector"), rule.NamespaceSelector)
	}
}
