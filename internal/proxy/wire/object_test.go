package wire_test

import (
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/tenure-project/tenure/internal/proxy/wire"
)

func TestASingleObjectIsReadAndPassedOn(t *testing.T) {
	for _, format := range []wire.Format{
		wire.JSON, protobuf, {MediaType: yamlType}, {MediaType: jsonType, BareRows: true}, {MediaType: yamlType, BareRows: true},
	} {
		objects := []runtime.Object{configMap(metaOf("a")), partial("v1", metaOf("a"))}
		if !format.Binary() {
			objects = append(objects, table(metav1.ListMeta{ResourceVersion: "7"}, "a"))
		}
		for _, object := range objects {
			t.Run(format.MediaType+" "+object.GetObjectKind().GroupVersionKind().Kind, func(t *testing.T) {
				meta, body, err := format.Codec().ReadObject(encode(t, format, object))
				check(t, err)
				if format.BareRows {
					object = bare(object)
				}
				expectEqual(t, decisive(metaOf("a")), *meta)
				expectEqual(t, asReceived(t, format, object), decode(t, format, body))
			})
		}
	}
}

func TestACustomResourceMayBeCalledTable(t *testing.T) {
	const object = `{"apiVersion":"furniture.io/v1","kind":"Table","metadata":{"name":"oak"},"rows":[{"object":{"metadata":{"name":"other"}}}]}`
	meta, body, err := wire.Format{MediaType: jsonType, BareRows: true}.Codec().ReadObject([]byte(object))
	check(t, err)
	expectEqual(t, []string{"oak", object}, []string{meta.Name, string(body)})
}

func TestWhatIsNotOneObjectIsRefused(t *testing.T) {
	one := encode(t, wire.JSON, configMap(metaOf("a")))
	for name, c := range map[string]struct {
		format wire.Format
		body   []byte
	}{
		"two objects":           {wire.JSON, slices.Concat(one, one)},
		"half an object":        {wire.JSON, one[:len(one)-3]},
		"a Table of two":        {wire.JSON, encode(t, wire.JSON, table(metav1.ListMeta{}, "a", "hidden"))},
		"a Table of none":       {wire.JSON, encode(t, wire.JSON, table(metav1.ListMeta{}))},
		"no metadata":           {wire.JSON, []byte(`{}`)},
		"no marker":             {protobuf, one},
		"a marker and no more":  {protobuf, []byte("k8s\x00")},
		"half a message":        {protobuf, encode(t, protobuf, configMap(metaOf("a")))[:40]},
		"metadata that is none": {protobuf, protobufBody("Pod", []byte{1 << 3, 0})},
	} {
		t.Run(name, func(t *testing.T) {
			_, body, err := c.format.Codec().ReadObject(c.body)
			expectMalformed(t, err)
			expectEqual(t, nil, body)
		})
	}
}
