package replication

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

// LegacyLabel marked replicated objects in earlier releases of Capsule.
const LegacyLabel = "capsule.clastix.io/resources"

var (
	placeholder = regexp.MustCompile(`(?s)\{\{(.*?)\}\}`)
	// syntaxError matches the messages of the YAML parser that quote nothing of the text.
	syntaxError = regexp.MustCompile(`yaml: line \d+: [a-z':,<>\[\]{} -]+$`)
)

// placeholdersOf returns the value of each name that may stand in double braces.
func placeholdersOf(target Target) map[string]string {
	return map[string]string{"tenant.name": target.Tenant, "namespace": target.Namespace}
}

// expanded returns a copy with its placeholders replaced. An unknown one becomes empty, and unclosed braces stay.
func expanded[T any](original *T, target Target) (*T, error) {
	values := placeholdersOf(target)
	return withTexts(original, func(text string) string {
		return placeholder.ReplaceAllStringFunc(text, func(match string) string { return values[nameIn(match)] })
	})
}

func nameIn(match string) string { return strings.TrimSpace(match[2 : len(match)-2]) }

// mapTexts returns a copy of a JSON value with every key and string changed.
func mapTexts(value any, change func(string) string) any {
	switch value := value.(type) {
	case string:
		return change(value)
	case []any:
		changed := make([]any, len(value))
		for i, element := range value {
			changed[i] = mapTexts(element, change)
		}
		return changed
	case map[string]any:
		changed := make(map[string]any, len(value))
		// In order, since two keys may become one.
		for _, key := range slices.Sorted(maps.Keys(value)) {
			changed[change(key)] = mapTexts(value[key], change)
		}
		return changed
	}
	return value
}

// withTexts returns a copy of an API value with every key and string changed.
func withTexts[T any](original *T, change func(string) string) (*T, error) {
	encoded, err := utiljson.Marshal(original)
	if err != nil {
		return nil, err
	}
	var value any
	if err := utiljson.Unmarshal(encoded, &value); err != nil {
		return nil, err
	}
	if encoded, err = utiljson.Marshal(mapTexts(value, change)); err != nil {
		return nil, err
	}
	changed := new(T)
	return changed, utiljson.Unmarshal(encoded, changed)
}

func decodeManifest(raw runtime.RawExtension) (*unstructured.Unstructured, error) {
	manifest := &unstructured.Unstructured{}
	if err := utiljson.Unmarshal(raw.Raw, &manifest.Object); err != nil {
		return nil, errors.New("it is not an object")
	}
	return manifest, nil
}

// decodeStream returns the documents that are manifests. Its errors quote nothing, since the text may hold secrets.
func decodeStream(text string) (manifests []*unstructured.Unstructured, err error) {
	const sniffBytes = 4096
	decoder := yaml.NewYAMLOrJSONDecoder(strings.NewReader(text), sniffBytes)
	for document := 1; ; document++ {
		var raw runtime.RawExtension
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return manifests, nil
		} else if err != nil {
			detail := strings.TrimSpace("it is not valid YAML or JSON " + syntaxError.FindString(err.Error()))
			return nil, fmt.Errorf("document %d of the output: %s", document, detail)
		}
		if len(raw.Raw) == 0 {
			continue
		}
		manifest, err := decodeManifest(raw)
		if err != nil {
			return nil, fmt.Errorf("document %d of the output: %w", document, err)
		}
		if manifest.GetAPIVersion() != "" || manifest.GetKind() != "" {
			manifests = append(manifests, manifest)
		}
	}
}

// trimmed returns a copy without what belongs to one incarnation of an object.
func trimmed(object *unstructured.Unstructured) *unstructured.Unstructured {
	object = object.DeepCopy()
	delete(object.Object, "status")
	for _, field := range []string{"uid", "resourceVersion", "generation", "ownerReferences"} {
		unstructured.RemoveNestedField(object.Object, "metadata", field)
	}
	dropBookkeeping(object.Object)
	return object
}

func dropBookkeeping(object map[string]any) {
	unstructured.RemoveNestedField(object, "metadata", "managedFields")
	unstructured.RemoveNestedField(object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
}

// prepared returns the manifest as it is to be applied, except for the ownership labels and reference.
func prepared(manifest *unstructured.Unstructured, extra *v1beta2.Metadata) (*unstructured.Unstructured, error) {
	manifest = trimmed(manifest)
	for _, field := range []string{"creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds"} {
		unstructured.RemoveNestedField(manifest.Object, "metadata", field)
	}
	for _, part := range []struct {
		field string
		extra map[string]string
	}{{"labels", extra.Labels}, {"annotations", extra.Annotations}} {
		entries := map[string]string{}
		if value, _, _ := unstructured.NestedFieldNoCopy(manifest.Object, "metadata", part.field); value != nil {
			own, _, err := unstructured.NestedNullCoercingStringMap(manifest.Object, "metadata", part.field)
			if err != nil {
				return nil, fmt.Errorf("metadata.%s must map to strings; quote numbers and booleans", part.field)
			}
			maps.Copy(entries, own)
		}
		maps.Copy(entries, part.extra)
		unstructured.RemoveNestedField(manifest.Object, "metadata", part.field)
		if len(entries) > 0 && unstructured.SetNestedStringMap(manifest.Object, entries, "metadata", part.field) != nil {
			return nil, errors.New("metadata must be an object")
		}
	}
	for key, own := range policy.OwnLabels {
		if own.NotReplicated {
			unstructured.RemoveNestedField(manifest.Object, "metadata", "labels", key)
		}
	}
	return manifest, nil
}
