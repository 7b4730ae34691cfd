package rules

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

// metadataField is either the labels or the annotations of an object.
type metadataField struct {
	ruleField
	field string
	get   func(metav1.Object) map[string]string
	set   func(metav1.Object, map[string]string)
	in    func(v1beta2.Metadata) map[string]string
	own   policy.OwnKeys
}

const metadataReason = "ForbiddenMetadata"

var metadataFields = []*metadataField{labelsField, annotationsField}

var labelsField = &metadataField{
	ruleField: ruleField{noun: "label value", reason: metadataReason}, field: "labels",
	get: metav1.Object.GetLabels, set: metav1.Object.SetLabels,
	in:  func(metadata v1beta2.Metadata) map[string]string { return metadata.Labels },
	own: policy.OwnLabels,
}

var annotationsField = &metadataField{
	ruleField: ruleField{noun: "annotation value", reason: metadataReason}, field: "annotations",
	get: metav1.Object.GetAnnotations, set: metav1.Object.SetAnnotations,
	in:  func(metadata v1beta2.Metadata) map[string]string { return metadata.Annotations },
	own: policy.OwnAnnotations,
}

func (a *metadataField) path(key string) string { return "metadata." + a.field + "[" + key + "]" }

func (a *metadataField) put(object metav1.Object, key, value string) {
	if a.get(object) == nil {
		a.set(object, map[string]string{})
	}
	a.get(object)[key] = value
}
