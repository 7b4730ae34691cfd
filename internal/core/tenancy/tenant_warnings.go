package tenancy

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

const deprecated = "is deprecated, and keeps its meaning"

// warnOfFields names each field that is set although it is deprecated.
func warnOfFields(c *policy.Compiler, tenant *v1beta2.Tenant) {
	spec := &tenant.Spec
	namespaces := ptr.Deref(spec.NamespaceOptions, v1beta2.NamespaceOptions{})
	gateways := ptr.Deref(spec.GatewayOptions, v1beta2.GatewayOptions{})
	hasRegex := func(class *v1beta2.ClassPolicy) bool { return class != nil && class.AllowedRegex != "" }
	quotas := ptr.Deref(spec.ResourceQuotas, v1beta2.ResourceQuotas{})

	for _, row := range []struct {
		field   string
		set     bool
		warning string
	}{
		{"containerRegistries", spec.ContainerRegistries != nil, deprecated},
		{"resourceQuotas", len(quotas.Items) > 0, deprecated},
		{"limitRanges", spec.LimitRanges != nil && len(spec.LimitRanges.Items) > 0, deprecated},
		{"networkPolicies", spec.NetworkPolicies != nil && len(spec.NetworkPolicies.Items) > 0, deprecated},
		{"serviceOptions", spec.ServiceOptions != nil, deprecated},
		{"podOptions", spec.PodOptions != nil, deprecated},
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
		c.Warn(field.NewPath("metadata", "annotations").Key(key), deprecated)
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
