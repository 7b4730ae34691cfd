package check

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

// unanchoredPatterns covers the patterns that accept values, but that admission does not warn of.
// One that forbids is left alone: without anchors it forbids more, and that is usually meant.
func unanchoredPatterns(object client.Object) []Finding {
	tenant, isTenant := object.(*v1beta2.Tenant)
	if !isTenant || tenant.Spec.NamespaceOptions == nil || tenant.Spec.NamespaceOptions.RequiredMetadata == nil {
		return nil
	}
	required, path := tenant.Spec.NamespaceOptions.RequiredMetadata, field.NewPath("spec", "namespaceOptions", "requiredMetadata")
	return slices.Concat(unanchored(path.Child("labels"), required.Labels), unanchored(path.Child("annotations"), required.Annotations))
}

func unanchored(path *field.Path, patterns map[string]string) []Finding {
	var findings []Finding
	for _, key := range slices.Sorted(maps.Keys(patterns)) {
		var asAllowList policy.Compiler
		asAllowList.AllowList(field.NewPath("spec"), &v1beta2.AllowList{AllowedRegex: patterns[key]})
		for _, found := range asAllowList.Warnings {
			findings = append(findings, warning(UnanchoredPattern, path.Key(key).String(), found.Detail))
		}
	}
	return findings
}
