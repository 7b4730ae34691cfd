package install

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/kube/scheme"
)

// Parse decodes the YAML that ships inside the binary. An unknown field is an error.
func Parse(content []byte) ([]client.Object, error) {
	decoder := serializer.NewCodecFactory(scheme.New(), serializer.EnableStrict).UniversalDeserializer()
	reader := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(content)))
	var objects []client.Object
	for {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		if err != nil {
			return nil, err
		}
		decoded, _, err := decoder.Decode(document, nil, nil)
		object, isObject := decoded.(client.Object)
		if err != nil || !isObject {
			return nil, errors.Join(fmt.Errorf("document %d is not a valid object", len(objects)+1), err)
		}
		objects = append(objects, object)
	}
}

// Apply sends the objects by server-side apply, and updates each with the response.
func Apply(ctx context.Context, writer client.Writer, objects ...client.Object) error {
	for _, object := range objects {
		kind := object.GetObjectKind().GroupVersionKind().Kind
		body, err := json.Marshal(object)
		if err == nil {
			patch := client.RawPatch(types.ApplyYAMLPatchType, body)
			err = writer.Patch(ctx, object, patch, client.FieldOwner("tenure-install"), client.ForceOwnership)
		}
		if err != nil {
			return fmt.Errorf("applying %s %s: %w", kind, object.GetName(), err)
		}
	}
	return nil
}
