package wire_test

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1beta1 "k8s.io/apimachinery/pkg/apis/meta/v1beta1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/runtime/serializer/streaming"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/watch"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	restwatch "k8s.io/client-go/rest/watch"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/proxy/wire"
)

const (
	jsonType     = runtime.ContentTypeJSON
	yamlType     = runtime.ContentTypeYAML
	protobufType = runtime.ContentTypeProtobuf
)

var (
	protobuf = wire.Format{MediaType: protobufType}
	scheme   = func() *runtime.Scheme {
		scheme := runtime.NewScheme()
		utilruntime.Must(errors.Join(clientscheme.AddToScheme(scheme), metav1.AddMetaToScheme(scheme), metav1beta1.AddMetaToScheme(scheme)))
		return scheme
	}()
	codecs = serializer.NewCodecFactory(scheme,
		serializer.WithStreamingCollectionEncodingToJSON(), serializer.WithStreamingCollectionEncodingToProtobuf())
)

// failer is what tests, fuzz targets and properties have in common.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func check(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("unexpected error: %v", err)
	}
}

func expectEqual[T any](t failer, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("-want +got:\n%s", diff)
	}
}

// expectMalformed also rules out io.EOF, which callers take for a clean end.
func expectMalformed(t failer, err error) {
	t.Helper()
	if !errors.Is(err, wire.ErrMalformed) || errors.Is(err, io.EOF) {
		t.Fatalf("got the error %v, want a malformed answer", err)
	}
}

func serializers(mediaType string) runtime.SerializerInfo {
	info, _ := runtime.SerializerInfoForMediaType(codecs.SupportedMediaTypes(), mediaType)
	return info
}

// encode writes an object as the API server does when it is asked for a format.
func encode(t failer, format wire.Format, object runtime.Object) []byte {
	t.Helper()
	body, err := runtime.Encode(serializers(format.Accept(false)).Serializer, object)
	check(t, err)
	return body
}

func decode(t failer, format wire.Format, body []byte) runtime.Object {
	t.Helper()
	object, err := runtime.Decode(serializers(format.MediaType).StrictSerializer, body)
	check(t, err)
	return object
}

// asReceived is what a client would hold had it asked the API server itself.
func asReceived(t failer, format wire.Format, object runtime.Object) runtime.Object {
	t.Helper()
	body, err := runtime.Encode(serializers(format.MediaType).Serializer, object)
	check(t, err)
	return decode(t, format, body)
}

func encodeEvents(t failer, format wire.Format, events ...watch.Event) []byte {
	t.Helper()
	var body bytes.Buffer
	info := serializers(format.MediaType)
	frames := streaming.NewEncoder(info.StreamSerializer.NewFrameWriter(&body), info.StreamSerializer)
	encoder := restwatch.NewEncoder(frames, info.Serializer)
	for _, event := range events {
		check(t, encoder.Encode(&event))
	}
	return body.Bytes()
}

func decodeEvents(t failer, format wire.Format, body []byte) []watch.Event {
	t.Helper()
	info := serializers(format.MediaType)
	frames := streaming.NewDecoder(info.StreamSerializer.NewFrameReader(io.NopCloser(bytes.NewReader(body))), info.StreamSerializer)
	decoder := restwatch.NewDecoder(frames, info.StrictSerializer)
	var events []watch.Event
	for {
		kind, object, err := decoder.Decode()
		if errors.Is(err, io.EOF) {
			return events
		}
		check(t, err)
		events = append(events, watch.Event{Type: kind, Object: object})
	}
}

// readEvents returns the events up to the first error, which is nil at a clean end.
func readEvents(format wire.Format, body io.Reader) ([]wire.Event, error) {
	var events []wire.Event
	for next := format.Codec().NewEventReader(body); ; {
		event, err := next()
		if errors.Is(err, io.EOF) {
			return events, nil
		} else if err != nil {
			return events, err
		}
		events = append(events, event)
	}
}

func scan(format wire.Format, body io.Reader) (*wire.Envelope, []metav1.ObjectMeta, error) {
	var envelope wire.Envelope
	var items []metav1.ObjectMeta
	err := format.Codec().ScanList(body, &envelope, func(item *wire.Item) error {
		items = append(items, item.Meta)
		return nil
	})
	return &envelope, items, err
}

func envelopeOf(t failer, format wire.Format, list runtime.Object) *wire.Envelope {
	t.Helper()
	envelope, _, err := scan(format, bytes.NewReader(encode(t, format, list)))
	check(t, err)
	return envelope
}

func hidden(name string) bool { return strings.HasPrefix(name, "hidden") }

// filter joins pages into one list without the hidden items.
func filter(t failer, format wire.Format, next string, pages ...[]byte) []byte {
	t.Helper()
	var out bytes.Buffer
	var envelope wire.Envelope
	writer := format.Codec().NewListWriter(&out)
	for _, page := range pages {
		check(t, format.Codec().ScanList(bytes.NewReader(page), &envelope, func(item *wire.Item) error {
			if hidden(item.Meta.Name) {
				return nil
			}
			return writer.Add(&envelope, item)
		}))
	}
	check(t, writer.Finish(&envelope, next))
	return out.Bytes()
}

// decisive is the part of the metadata that the package decodes.
func decisive(meta metav1.ObjectMeta) metav1.ObjectMeta {
	var annotations map[string]string
	if uid := meta.Annotations[v1beta2.TenantUIDAnnotation]; uid != "" {
		annotations = map[string]string{v1beta2.TenantUIDAnnotation: uid}
	}
	return metav1.ObjectMeta{
		Name: meta.Name, Namespace: meta.Namespace, UID: meta.UID,
		ResourceVersion: meta.ResourceVersion, Labels: meta.Labels, Annotations: annotations, OwnerReferences: meta.OwnerReferences,
	}
}

func metaOf(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name: name, Namespace: "oil", UID: types.UID("uid-" + name), ResourceVersion: "7",
		Labels: map[string]string{"app": name}, Annotations: map[string]string{"note": "<é>", v1beta2.TenantUIDAnnotation: "of-" + name},
		OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: "parent", UID: "uid", Controller: ptr.To(true)}},
	}
}

var upstreamListMeta = metav1.ListMeta{ResourceVersion: "42", Continue: "hidden-key", RemainingItemCount: ptr.To[int64](3)}

func configMap(meta metav1.ObjectMeta) *corev1.ConfigMap {
	return &corev1.ConfigMap{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}, ObjectMeta: meta, Data: map[string]string{"key": "value"}}
}

func configMaps(listMeta metav1.ListMeta, names ...string) runtime.Object {
	list := &corev1.ConfigMapList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMapList"}, ListMeta: listMeta}
	for _, name := range names {
		item := configMap(metaOf(name))
		item.TypeMeta = metav1.TypeMeta{}
		list.Items = append(list.Items, *item)
	}
	return list
}

func partial(version string, meta metav1.ObjectMeta) *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "meta.k8s.io/" + version, Kind: "PartialObjectMetadata"}, ObjectMeta: meta}
}

func partials(listMeta metav1.ListMeta, names ...string) runtime.Object {
	list := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "meta.k8s.io/v1", Kind: "PartialObjectMetadataList"}, ListMeta: listMeta}
	for _, name := range names {
		list.Items = append(list.Items, *partial("v1", metaOf(name)))
	}
	return list
}

func betaPartials(listMeta metav1.ListMeta, names ...string) runtime.Object {
	list := &metav1beta1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "meta.k8s.io/v1beta1", Kind: "PartialObjectMetadataList"}, ListMeta: listMeta}
	for _, name := range names {
		list.Items = append(list.Items, *partial("v1beta1", metaOf(name)))
	}
	return list
}

func tableOf(listMeta metav1.ListMeta, objects ...metav1.ObjectMeta) *metav1.Table {
	table := &metav1.Table{
		TypeMeta: metav1.TypeMeta{APIVersion: "meta.k8s.io/v1", Kind: "Table"}, ListMeta: listMeta,
		ColumnDefinitions: []metav1.TableColumnDefinition{{Name: "Name", Type: "string"}, {Name: "Data", Type: "integer"}},
	}
	for _, meta := range objects {
		table.Rows = append(table.Rows, metav1.TableRow{Cells: []any{meta.Name, int64(1)}, Object: runtime.RawExtension{Object: partial("v1", meta)}})
	}
	return table
}

func table(listMeta metav1.ListMeta, names ...string) runtime.Object {
	var objects []metav1.ObjectMeta
	for _, name := range names {
		objects = append(objects, metaOf(name))
	}
	return tableOf(listMeta, objects...)
}

func bare(object runtime.Object) runtime.Object {
	if table, isTable := object.(*metav1.Table); isTable {
		for i := range table.Rows {
			table.Rows[i].Object = runtime.RawExtension{}
		}
	}
	return object
}
