package tenancy

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

const (
	deprecated = "is deprecated: use "

	metadataRule  = "spec.rules[].enforce.metadata"
	classSelector = "matchLabels or matchExpressions"
)

// warnOfFields names each field that is set although it is deprecated.
func warnOfFields(c *policy.Compiler, tenant *v1beta2.Tenant) {
	spec := &tenant.Spec
	namespaces := ptr.Deref(spec.NamespaceOptions, v1beta2.NamespaceOptions{})
	gateways := ptr.Deref(spec.GatewayOptions, v1beta2.GatewayOptions{})
	hasRegex := func(class *v1beta2.ClassPolicy) bool { return class != nil && class.AllowedRegex != "" }
	quotas := ptr.Deref(spec.ResourceQuotas, v1beta2.ResourceQuotas{})

	for _, row := range []struct {
		field       string
		set         bool
		replacement string
	}{
		{"containerRegistries", spec.ContainerRegistries != nil, "spec.rules[].enforce.workloads.registries"},
		{"resourceQuotas", len(quotas.Items) > 0, "spec.rules[].quota"},
		{"limitRanges", spec.LimitRanges != nil && len(spec.LimitRanges.Items) > 0, "a GlobalTenantResource"},
		{"networkPolicies", spec.NetworkPolicies != nil && len(spec.NetworkPolicies.Items) > 0, "a GlobalTenantResource"},
		{"serviceOptions", spec.ServiceOptions != nil, "spec.rules[].enforce.services and " + metadataRule},
		{"podOptions", spec.PodOptions != nil, metadataRule},
		{"namespaceOptions.additionalMetadata", namespaces.AdditionalMetadata != nil, metadataRule},
		{"namespaceOptions.additionalMetadataList", len(namespaces.AdditionalMetadataList) > 0, metadataRule},
		{"namespaceOptions.requiredMetadata", namespaces.RequiredMetadata != nil, metadataRule},
		{"namespaceOptions.forbiddenLabels", namespaces.ForbiddenLabels != nil, metadataRule},
		{"namespaceOptions.forbiddenAnnotations", namespaces.ForbiddenAnnotations != nil, metadataRule},
		{"storageClasses.allowedRegex", hasRegex(spec.StorageClasses), classSelector},
		{"priorityClasses.allowedRegex", hasRegex(spec.PriorityClasses), classSelector},
		{"runtimeClasses.allowedRegex", hasRegex(spec.RuntimeClasses), classSelector},
		{"gatewayOptions.allowedClasses.allowedRegex", hasRegex(gateways.AllowedClasses), classSelector},
	} {
		if row.set {
			c.Warn(specPath.Child(row.field), deprecated+row.replacement)
		}
	}
	for _, key := range objectCountKeys(tenant) {
		c.Warn(field.NewPath("metadata", "annotations").Key(key), deprecated+"a GlobalCustomQuota")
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
