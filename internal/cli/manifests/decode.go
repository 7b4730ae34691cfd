package manifests

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kjson "sigs.k8s.io/json"

	"github.com/tenure-project/tenure/api/capsule/v1beta1"
	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/conversion"
	"github.com/tenure-project/tenure/internal/core/validation"
)

// decode changes the fields as the API server would. It always returns an object, so that a problem can name it.
func decode(gvk schema.GroupVersionKind, fields object) (client.Object, []Problem) {
	if gvk == v1beta1Tenant {
		return decodeV1beta1Tenant(fields)
	}
	if kind, strict := strictKinds()[gvk]; strict {
		return kind.decode(gvk, newObject(gvk), fields)
	}
	if problem, found := unserved(gvk); found {
		return metadataOf(gvk, fields), []Problem{problem}
	}
	// Other kinds are not validated: they may be newer than this program, encrypted, or patches.
	if typed := newObject(gvk); knownTypes().Recognizes(gvk) {
		if _, err := unmarshal(fields, typed); err == nil {
			return typed, nil
		}
	}
	return metadataOf(gvk, fields), nil
}

func newObject(gvk schema.GroupVersionKind) client.Object {
	created, _ := knownTypes().New(gvk)
	typed, ok := created.(client.Object)
	if !ok {
		typed = &metav1.PartialObjectMetadata{}
	}
	typed.GetObjectKind().SetGroupVersionKind(gvk)
	return typed
}

func metadataOf(gvk schema.GroupVersionKind, fields object) client.Object {
	partial := &metav1.PartialObjectMetadata{}
	partial.SetGroupVersionKind(gvk)
	// A field of the wrong type is left out, and the others are still decoded.
	_, _ = unmarshal(object{"metadata": fields["metadata"]}, partial)
	return partial
}

func (s strictKind) decode(gvk schema.GroupVersionKind, typed client.Object, fields object) (client.Object, []Problem) {
	var unknown []string
	var invalid field.ErrorList
	compiled := validation.SchemaOf(gvk)
	if compiled != nil {
		unknown, invalid = compiled.Admit(fields)
	}
	problems := problemsOf(invalid)

	s.defaultMetadata(fields)
	alsoUnknown, err := unmarshal(fields, typed)
	if err != nil && len(problems) == 0 {
		problems = append(problems, decodingProblem(err))
	}
	if err == nil {
		problems = append(problems, problemsOf(s.validateMetadata(typed))...)
	}
	if compiled != nil {
		// The CRD's schema decides which fields exist, except in the metadata, which it does not describe.
		alsoUnknown = slices.DeleteFunc(alsoUnknown, func(path string) bool { return !strings.HasPrefix(path, "metadata.") })
	}
	for _, path := range slices.Concat(unknown, alsoUnknown) {
		problems = append(problems, unknownField(reflect.TypeOf(typed), path))
	}
	// The validators range over maps, so their order varies.
	slices.SortFunc(problems, func(a, b Problem) int { return strings.Compare(a.String(), b.String()) })
	return typed, slices.Compact(problems)
}

// defaultMetadata makes the changes to metadata that the API server makes.
func (s strictKind) defaultMetadata(fields object) {
	if !s.namespaced {
		unstructured.RemoveNestedField(fields, "metadata", "namespace")
	}
	metadata, _ := fields["metadata"].(object)
	if name, _ := metadata["name"].(string); name != "" && fields["kind"] == "Namespace" {
		if metadata["labels"] == nil {
			metadata["labels"] = object{}
		}
		if labels, ok := metadata["labels"].(object); ok {
			labels[corev1.LabelMetadataName] = name
		}
	}
}

func (s strictKind) validateMetadata(typed client.Object) field.ErrorList {
	// The namespace may come from kubectl's context, and the name from generateName.
	errs := apivalidation.ValidateObjectMetaAccessor(typed, typed.GetNamespace() != "", s.validName, field.NewPath("metadata"))
	return slices.DeleteFunc(errs, func(err *field.Error) bool {
		return err.Field == "metadata.name" && typed.GetName() == "" && typed.GetGenerateName() != ""
	})
}

// unmarshal decodes as the API server does, case-sensitively, and returns the paths of unknown fields.
func unmarshal(fields object, into metav1.Object) ([]string, error) {
	encoded, err := json.Marshal(fields)
	if err != nil {
		return nil, err
	}
	strictErrs, err := kjson.UnmarshalStrict(encoded, into, kjson.DisallowUnknownFields)
	var unknown []string
	for _, strictErr := range strictErrs {
		if located, ok := errors.AsType[kjson.FieldError](strictErr); ok {
			unknown = append(unknown, located.FieldPath())
		}
	}
	return unknown, err
}

func decodingProblem(err error) Problem {
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return Problem{Detail: err.Error()}
	}
	wanted := mismatch.Type.Kind().String()
	switch mismatch.Type.Kind() {
	case reflect.Struct, reflect.Map:
		wanted = "object"
	case reflect.Slice:
		wanted = "array"
	}
	return Problem{Field: mismatch.Field, Detail: fmt.Sprintf("expected %s, found %s", wanted, mismatch.Value)}
}

func problemsOf(errs field.ErrorList) []Problem {
	var problems []Problem
	for _, err := range errs {
		problem := Problem{Field: err.Field, Detail: err.ErrorBody()}
		if err.Field == (*field.Path)(nil).String() {
			problem.Field = ""
		}
		problems = append(problems, problem)
	}
	return problems
}

var (
	v1beta1Tenant = v1beta1.GroupVersion.WithKind(conversion.Kind)
	v1beta2Tenant = v1beta2.GroupVersion.WithKind(conversion.Kind)
)

// decodeV1beta1Tenant returns a v1beta1 Tenant as a cluster would store it, so that nothing else needs to know that version.
func decodeV1beta1Tenant(fields object) (client.Object, []Problem) {
	// The CRD asks for this field, which the mutating webhook would set.
	if fields["preserved"] == nil {
		fields["preserved"] = object{}
	}
	if preserved, isObject := fields["preserved"].(object); isObject {
		preserved["unsaved"] = true
	}
	old := &v1beta1.Tenant{}
	_, problems := strictKinds()[v1beta1Tenant].decode(v1beta1Tenant, old, fields)
	tenant, errs := conversion.ToV1beta2(old)
	problems = append(problems, problemsOf(errs)...)

	// Any further problem would repeat one that the first schema found.
	invalid := slices.ContainsFunc(problems, func(problem Problem) bool { return !problem.Unknown })
	converted, further, err := validation.AdmitConverted(tenant)
	stored := newObject(v1beta2Tenant)
	if err == nil {
		clear(fields)
		maps.Copy(fields, converted)
		_, err = unmarshal(fields, stored)
	}
	if err != nil {
		return tenant, append(problems, Problem{Field: "preserved", Detail: err.Error()})
	}
	if !invalid {
		problems = append(problems, problemsOf(further)...)
	}
	return stored, problems
}
