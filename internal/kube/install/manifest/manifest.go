// Package manifest reads and applies the YAML that ships inside the binary.
package manifest

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/kube/scheme"
)

// Document is one object of a manifest.
type Document struct {
	Object client.Object
	// source is what gets applied: encoding Object would claim its zero fields too.
	source []byte
}

// Parse decodes YAML documents of known kinds, and refuses unknown fields.
func Parse(content []byte) ([]Document, error) {
	decoder := serializer.NewCodecFactory(scheme.New(), serializer.EnableStrict).UniversalDeserializer()
	reader := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(content)))
	var documents []Document
	for {
		source, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err != nil {
			return nil, err
		}
		decoded, _, err := decoder.Decode(source, nil, nil)
		if err != nil {
			return nil, fmt.Errorf("document %d: %w", len(documents)+1, err)
		}
		object, ok := decoded.(client.Object)
		if !ok {
			return nil, fmt.Errorf("document %d: a %T cannot be applied", len(documents)+1, decoded)
		}
		documents = append(documents, Document{Object: object, source: source})
	}
}

// ReadDir parses the .yaml files at the top of dir, in the order of their names.
func ReadDir(dir fs.FS) ([]Document, error) {
	names, err := fs.Glob(dir, "*.yaml")
	if err != nil {
		return nil, err
	}
	var all []Document
	for _, name := range names {
		content, err := fs.ReadFile(dir, name)
		if err != nil {
			return nil, err
		}
		documents, err := Parse(content)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		all = append(all, documents...)
	}
	return all, nil
}

// Apply sends the documents by server-side apply, and updates each Object with the answer.
func Apply(ctx context.Context, writer client.Writer, documents ...Document) error {
	for _, document := range documents {
		kind := document.Object.GetObjectKind().GroupVersionKind().Kind
		patch := client.RawPatch(types.ApplyYAMLPatchType, document.source)
		if err := writer.Patch(ctx, document.Object, patch, client.FieldOwner("tenure-install"), client.ForceOwnership); err != nil {
			return fmt.Errorf("applying %s %s: %w", kind, document.Object.GetName(), err)
		}
	}
	return nil
}
