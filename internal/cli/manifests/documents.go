package manifests

import (
	"encoding/json"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// kustomizeGroup has kinds that look like objects, but are never sent to a cluster.
const kustomizeGroup = "kustomize.config.k8s.io"

// readDocuments adds the objects of one file, and returns how many of its documents are manifests.
func (r *reader) readDocuments(file string, text []byte) (int, error) {
	roots, err := parse(text)
	if err != nil {
		return 0, err
	}
	manifests := 0
	var stray error
	for _, root := range roots {
		value, err := r.converter.convert(root)
		if err != nil {
			return 0, err
		}
		fields, _ := value.(object)
		declared := typeOf(fields)
		switch items, _ := value.([]any); {
		case value == nil, r.configuresATool(declared, fields):
		case complete(declared):
			manifests++
			if err := r.add(file, root, fields, declared); err != nil {
				return 0, err
			}
		case slices.ContainsFunc(items, isManifest):
			return 0, errorAt(root.Line, "a bare list of objects is not a manifest; separate them by --- or make them the items of a List")
		case r.kinds.meant(declared):
			return 0, incomplete(root.Line, declared)
		case stray == nil:
			stray = incomplete(root.Line, declared)
		}
	}
	if manifests > 0 && stray != nil {
		return 0, stray
	}
	return manifests, nil
}

func typeOf(fields object) metav1.TypeMeta {
	apiVersion, _ := fields["apiVersion"].(string)
	kind, _ := fields["kind"].(string)
	return metav1.TypeMeta{APIVersion: apiVersion, Kind: kind}
}

func complete(declared metav1.TypeMeta) bool { return declared.APIVersion != "" && declared.Kind != "" }

func isManifest(value any) bool {
	fields, _ := value.(object)
	return complete(typeOf(fields))
}

func incomplete(line int, declared metav1.TypeMeta) error {
	switch {
	case declared.Kind != "":
		return errorAt(line, "the object of kind %q has no apiVersion", declared.Kind)
	case declared.APIVersion != "":
		return errorAt(line, "the object of apiVersion %q has no kind", declared.APIVersion)
	}
	return errorAt(line, "expected an object with apiVersion and kind")
}

// configuresATool recognises the likes of a kustomization or a kubeconfig.
func (r *reader) configuresATool(declared metav1.TypeMeta, fields object) bool {
	if !complete(declared) || r.kinds.meant(declared) {
		return false
	}
	return declared.GroupVersionKind().Group == kustomizeGroup || fields["metadata"] == nil && !isList(declared, fields)
}

func isList(declared metav1.TypeMeta, fields object) bool {
	_, hasItems := fields["items"]
	return declared.Kind == "List" || hasItems && strings.HasSuffix(declared.Kind, "List")
}

func (r *reader) add(file string, node *yaml.Node, fields object, declared metav1.TypeMeta) error {
	document := Document{File: file, Line: node.Line, source: &source{root: node}}
	if _, err := schema.ParseGroupVersion(declared.APIVersion); err != nil {
		return errorAt(document.LineOf("apiVersion"), "apiVersion %q is not of the form group/version", declared.APIVersion)
	}
	if !isList(declared, fields) {
		document.Object, document.Problems = r.kinds.decode(declared.GroupVersionKind(), fields, document.source)
		var err error
		document.JSON, err = json.Marshal(fields)
		r.documents = append(r.documents, document)
		return err
	}

	value, hasItems := fields["items"]
	items, ok := value.([]any)
	steps := document.source.follow("items")
	if !hasItems || !ok && value != nil || len(steps) == 0 {
		return errorAt(document.LineOf("items"), "a %s needs a list of items", declared.Kind)
	}
	for i, item := range resolve(steps[0].value).Content {
		if err := r.addItem(file, item, items[i], declared); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) addItem(file string, node *yaml.Node, item any, list metav1.TypeMeta) error {
	fields, isObject := item.(object)
	declared := typeOf(fields)
	if isObject && declared == (metav1.TypeMeta{}) && list.Kind != "List" {
		// The API server leaves the type off the items of a typed list.
		declared = metav1.TypeMeta{APIVersion: list.APIVersion, Kind: strings.TrimSuffix(list.Kind, "List")}
		fields["apiVersion"], fields["kind"] = declared.APIVersion, declared.Kind
	}
	if !complete(declared) {
		return incomplete(node.Line, declared)
	}
	return r.add(file, node, fields, declared)
}
