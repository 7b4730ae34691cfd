package rules

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// area is either the labels or the annotations of an object.
type area struct {
	dimension
	field string
	get   func(metav1.Object) map[string]string
	set   func(metav1.Object, map[string]string)
	in    func(v1beta2.Metadata) map[string]string
	// exempt keys are written by the system, so rules neither validate nor require them.
	exempt func(key string) bool
}

const metadataReason = "ForbiddenMetadata"

var areas = []*area{labelsArea, annotationsArea}

var labelsArea = &area{
	dimension: dimension{noun: "label value", reason: metadataReason}, field: "labels",
	get: metav1.Object.GetLabels, set: metav1.Object.SetLabels,
	in:     func(metadata v1beta2.Metadata) map[string]string { return metadata.Labels },
	exempt: systemLabels.Has,
}

var annotationsArea = &area{
	dimension: dimension{noun: "annotation value", reason: metadataReason}, field: "annotations",
	get: metav1.Object.GetAnnotations, set: metav1.Object.SetAnnotations,
	in: func(metadata v1beta2.Metadata) map[string]string { return metadata.Annotations },
	exempt: func(key string) bool {
		return systemAnnotations.Has(key) || mirroredAnnotations.Has(strings.TrimSuffix(key, "-regexp")) ||
			strings.HasPrefix(key, "quota.resources.capsule.clastix.io") || strings.HasPrefix(key, "used.resources.capsule.clastix.io")
	},
}

var (
	systemLabels = under("capsule.clastix.io/", "tenant managed-by resources limit-range network-policy resource-quota role-binding").
			Union(under("projectcapsule.dev/", "tenant managed-by created-by name pool global-resource-quota rule-quota freeze promote cordoned custom-resources")).
			Insert(corev1.LabelMetadataName, v1beta2.OwnerPromotionLabel, v1beta2.JudgedLabel, v1beta2.MutatedLabel)
	systemAnnotations   = sets.New("capsule.clastix.io/protected", v1beta2.ReleaseAnnotation, v1beta2.RequestedAtAnnotation, v1beta2.TenantUIDAnnotation)
	mirroredAnnotations = under("capsule.clastix.io/", "ingress-classes storage-classes allowed-registries forbidden-namespace-labels forbidden-namespace-annotations")
)

func under(prefix, names string) sets.Set[string] {
	keys := sets.New[string]()
	for name := range strings.FieldsSeq(names) {
		keys.Insert(prefix + name)
	}
	return keys
}

func (a *area) path(key string) string { return "metadata." + a.field + "[" + key + "]" }

func (a *area) put(object metav1.Object, key, value string) {
	if a.get(object) == nil {
		a.set(object, map[string]string{})
	}
	a.get(object)[key] = value
}
