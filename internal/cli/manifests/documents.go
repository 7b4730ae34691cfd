package manifests

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// object is a decoded JSON object, the form that Kubernetes' schema libraries work on.
type object = map[string]any

// kustomizeGroup has kinds that look like objects, but are never sent to a cluster.
const kustomizeGroup = "kustomize.config.k8s.io"

// readDocuments adds the objects of one file, and returns how many of its documents are manifests.
// A document without a type is an error beside manifests, or if it looks like an object. Otherwise the file is not a manifest.
func (r *reader) readDocuments(file string, text []byte) (manifests int, _ error) {
	documents, err := r.parser.parse(text)
	if err == nil {
		manifests, err = r.addDocuments(file, documents)
	}
	if err != nil {
		return 0, fmt.Errorf("%s:%w", file, err)
	}
	return manifests, nil
}

func (r *reader) addDocuments(file string, documents []parsed) (int, error) {
	manifests := 0
	var untyped error
	for _, document := range documents {
		fields, _ := document.value.(object)
		items, _ := document.value.([]any)
		metadata, _ := fields["metadata"].(object)
		declared, line := typeOf(fields), document.firstLine()
		switch {
		case r.skipsEncrypted(file, fields):
			manifests++
		case document.value == nil, isToolConfiguration(declared, fields):
		case hasType(fields):
			manifests++
			if err := r.add(Document{File: file, Line: line, lines: sync.OnceValue(document.lines)}, fields); err != nil {
				return 0, err
			}
		case slices.ContainsFunc(items, hasType):
			return 0, errorAt(line, "a bare list of objects is not a manifest; separate them by --- or make them the items of a List")
		case resemblesStrictKind(declared), metadata["name"] != nil:
			return 0, document.errorNear(line, missingType(declared))
		case untyped == nil:
			untyped = document.errorNear(line, missingType(declared))
		}
	}
	if manifests > 0 && untyped != nil {
		return 0, untyped
	}
	return manifests, nil
}

func typeOf(fields object) metav1.TypeMeta {
	apiVersion, _ := fields["apiVersion"].(string)
	kind, _ := fields["kind"].(string)
	return metav1.TypeMeta{APIVersion: apiVersion, Kind: kind}
}

func hasType(value any) bool {
	fields, _ := value.(object)
	declared := typeOf(fields)
	return declared.APIVersion != "" && declared.Kind != ""
}

func missingType(declared metav1.TypeMeta) string {
	switch {
	case declared.Kind != "":
		return fmt.Sprintf("the object of kind %q has no apiVersion", declared.Kind)
	case declared.APIVersion != "":
		return fmt.Sprintf("the object of apiVersion %q has no kind", declared.APIVersion)
	}
	return "expected an object with apiVersion and kind"
}

// isToolConfiguration recognises files such as a kustomization or a kubeconfig.
func isToolConfiguration(declared metav1.TypeMeta, fields object) bool {
	gvk := declared.GroupVersionKind()
	if !hasType(fields) || knownTypes().Recognizes(gvk) || resemblesStrictKind(declared) {
		return false
	}
	return gvk.Group == kustomizeGroup || fields["metadata"] == nil && !isList(declared, fields)
}

// isList also accepts any other kind whose items are objects, as kubectl does.
func isList(declared metav1.TypeMeta, fields object) bool {
	value, hasItems := fields["items"]
	items, _ := value.([]any)
	return declared.Kind == "List" || hasItems && strings.HasSuffix(declared.Kind, "List") || slices.ContainsFunc(items, hasType)
}

// add decodes an object, or the items of a list. The document has only its position so far.
func (r *reader) add(document Document, fields object) error {
	declared := typeOf(fields)
	_, err := schema.ParseGroupVersion(declared.APIVersion)
	if err != nil {
		return errorAt(document.lineOf("apiVersion"), "apiVersion %q is not of the form group/version", declared.APIVersion)
	}
	if isList(declared, fields) {
		return r.addItems(document, declared, fields)
	}
	if r.skipsForeign(document.File, declared) {
		return nil
	}
	document.Object, document.Problems = decode(declared.GroupVersionKind(), fields)
	document.JSON, err = json.Marshal(fields)
	if !r.skipsUnsubstituted(document) {
		r.Documents = append(r.Documents, document)
	}
	return err
}

func (r *reader) addItems(list Document, declared metav1.TypeMeta, fields object) error {
	value, hasItems := fields["items"]
	items, isArray := value.([]any)
	if !hasItems || !isArray && value != nil {
		return errorAt(list.lineOf("items"), "a %s needs a list of items", declared.Kind)
	}
	for i, value := range items {
		lines := list.lines().at(fmt.Sprintf("items[%d]", i))
		item, isObject := value.(object)
		if isObject && typeOf(item) == (metav1.TypeMeta{}) && declared.Kind != "List" {
			// The API server leaves the type off the items of a typed list.
			item["apiVersion"], item["kind"] = declared.APIVersion, strings.TrimSuffix(declared.Kind, "List")
		}
		if !hasType(item) {
			return errorAt(lines.line, "%s", missingType(typeOf(item)))
		}
		if err := r.add(Document{File: list.File, Root: list.Root, Line: lines.line, lines: func() *lineTree { return lines }},
			item); err != nil {
			return err
		}
	}
	return nil
}
