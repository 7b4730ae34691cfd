package wire_test

import (
	"bytes"
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/tenure-project/tenure/internal/proxy/wire"
)

type eventForm struct {
	format wire.Format
	list   func(metav1.ListMeta, ...string) runtime.Object
	object func(metav1.ObjectMeta) runtime.Object
}

func asConfigMap(meta metav1.ObjectMeta) runtime.Object   { return configMap(meta) }
func asPartial(meta metav1.ObjectMeta) runtime.Object     { return partial("v1", meta) }
func asBetaPartial(meta metav1.ObjectMeta) runtime.Object { return partial("v1beta1", meta) }
func asTable(meta metav1.ObjectMeta) runtime.Object {
	return tableOf(metav1.ListMeta{ResourceVersion: meta.ResourceVersion}, meta)
}

var eventForms = map[string]eventForm{
	"JSON":                      {wire.JSON, configMaps, asConfigMap},
	"protobuf":                  {protobuf, configMaps, asConfigMap},
	"JSON metadata":             {wire.JSON, partials, asPartial},
	"protobuf metadata":         {protobuf, partials, asPartial},
	"protobuf v1beta1 metadata": {protobuf, betaPartials, asBetaPartial},
	"Table":                     {wire.JSON, table, asTable},
	"bare Table":                {wire.Format{MediaType: jsonType, BareRows: true}, table, asTable},
}

func (f eventForm) encoder(t failer) wire.EventEncoder {
	t.Helper()
	return f.format.Codec().NewEventEncoder(envelopeOf(t, f.format, f.list(upstreamListMeta)))
}

// receive decodes one encoded event as client-go does.
func (f eventForm) receive(t failer, event []byte) watch.Event {
	t.Helper()
	events := decodeEvents(t, f.format, f.format.Frame(event))
	expectEqual(t, 1, len(events))
	return events[0]
}

func (f eventForm) expectChange(t failer, kind watch.EventType, version string, event []byte) {
	t.Helper()
	meta := metaOf("a")
	meta.ResourceVersion = version
	want := f.object(meta)
	if f.format.BareRows {
		want = bare(want)
	}
	expectEqual(t, watch.Event{Type: kind, Object: asReceived(t, f.format, want)}, f.receive(t, event))
}

var expired = metav1.Status{Status: metav1.StatusFailure, Code: http.StatusGone, Reason: metav1.StatusReasonExpired, Message: "too old"}

func (f eventForm) upstream() []watch.Event {
	status := expired
	status.APIVersion, status.Kind = "v1", "Status"
	return []watch.Event{
		{Type: watch.Modified, Object: f.object(metaOf("a"))},
		{Type: watch.Bookmark, Object: f.object(metav1.ObjectMeta{ResourceVersion: "8"})},
		{Type: watch.Error, Object: &status},
	}
}

func TestEventsAreReadAndPassedOn(t *testing.T) {
	for name, form := range eventForms {
		t.Run(name, func(t *testing.T) {
			events, err := readEvents(form.format, bytes.NewReader(encodeEvents(t, form.format, form.upstream()...)))
			check(t, err)
			expectEqual(t, 3, len(events))
			expectEqual(t, []watch.EventType{watch.Modified, watch.Bookmark, watch.Error}, []watch.EventType{events[0].Type, events[1].Type, events[2].Type})
			expectEqual(t, decisive(metaOf("a")), events[0].Item.Meta)
			expectEqual(t, "8", events[1].Item.Meta.ResourceVersion)
			expectEqual(t, expired.Code, events[2].Status.Code)

			for replacement, version := range map[string]string{"": "7", "9": "9"} {
				event, err := form.encoder(t).Change(watch.Deleted, events[0].Item, replacement)
				check(t, err)
				form.expectChange(t, watch.Deleted, version, event)
			}
		})
	}
}

func TestListItemsBecomeEvents(t *testing.T) {
	for name, form := range eventForms {
		t.Run(name, func(t *testing.T) {
			var envelope wire.Envelope
			var event []byte
			encoder := form.format.Codec().NewEventEncoder(&envelope)
			body := bytes.NewReader(encode(t, form.format, form.list(upstreamListMeta, "a")))
			check(t, form.format.Codec().ScanList(body, &envelope, func(item *wire.Item) (err error) {
				event, err = encoder.Change(watch.Added, item, "")
				return err
			}))
			form.expectChange(t, watch.Added, "7", event)
		})
	}
}

func TestAJSONEventIsOneLineThatNamesItsKindOnce(t *testing.T) {
	for item, want := range map[string]string{
		"{\n  \"metadata\": {\"name\": \"a b\"}\n}":                `{"kind":"Pod","apiVersion":"v1","metadata":{"name":"a b"}}`,
		`{"metadata":{"name":"a"},"kind":"Pod","apiVersion":"v1"}`: `{"metadata":{"name":"a"},"kind":"Pod","apiVersion":"v1"}`,
		`{"apiVersion":"v1","metadata":{"name":"a"}}`:              `{"kind":"Pod","apiVersion":"v1","metadata":{"name":"a"}}`,
	} {
		var envelope wire.Envelope
		var event []byte
		body := strings.NewReader(`{"kind":"PodList","apiVersion":"v1","items":[` + item + `]}`)
		check(t, wire.JSON.Codec().ScanList(body, &envelope, func(item *wire.Item) (err error) {
			event, err = wire.JSON.Codec().NewEventEncoder(&envelope).Change(watch.Added, item, "")
			return err
		}))
		expectEqual(t, `{"type":"ADDED","object":`+want+"}\n", string(event))
	}
}

func TestABookmarkHasOnlyAVersion(t *testing.T) {
	for name, form := range eventForms {
		for endsInitialEvents, annotations := range map[bool]map[string]string{false: nil, true: {metav1.InitialEventsAnnotationKey: "true"}} {
			t.Run(name, func(t *testing.T) {
				want := form.object(metav1.ObjectMeta{ResourceVersion: "8", Annotations: annotations})
				switch want := want.(type) {
				case *corev1.ConfigMap:
					want.Data = nil
				case *metav1.Table:
					want.Rows[0].Cells = []any{"", ""}
				}
				event, err := form.encoder(t).Bookmark("8", endsInitialEvents)
				check(t, err)
				expectEqual(t, watch.Event{Type: watch.Bookmark, Object: asReceived(t, form.format, want)}, form.receive(t, event))
			})
		}
	}
}

func TestATableBookmarkMayHaveNoRow(t *testing.T) {
	rowless := tableOf(metav1.ListMeta{ResourceVersion: "8"})
	events, err := readEvents(wire.JSON, bytes.NewReader(encodeEvents(t, wire.JSON,
		watch.Event{Type: watch.Bookmark, Object: rowless}, watch.Event{Type: watch.Added, Object: rowless})))
	expectEqual(t, "8", events[0].Item.Meta.ResourceVersion)
	expectMalformed(t, err)
}

func TestAFailureDecodesAsAStatusEvenIfItNamesNoKind(t *testing.T) {
	for name, form := range eventForms {
		t.Run(name, func(t *testing.T) {
			status := expired
			event, err := form.encoder(t).Failure(&status)
			check(t, err)
			expectEqual(t, form.upstream()[2], form.receive(t, event))
			expectEqual(t, expired, status)
		})
	}
}

func TestOnlyTheFirstDeliveredTableHasColumns(t *testing.T) {
	form := eventForms["Table"]
	headless := tableOf(metav1.ListMeta{}, metaOf("a"))
	headless.ColumnDefinitions = nil
	events, err := readEvents(form.format, bytes.NewReader(encodeEvents(t, form.format, watch.Event{Type: watch.Added, Object: headless})))
	check(t, err)
	encoder := form.encoder(t)
	for _, columns := range []int{2, 0} {
		event, err := encoder.Change(watch.Added, events[0].Item, "")
		check(t, err)
		expectEqual(t, columns, len(form.receive(t, event).Object.(*metav1.Table).ColumnDefinitions))
	}
}

func TestANewVersionLeavesUnknownFieldsAlone(t *testing.T) {
	inMeta, inObject := message(90, []byte("meta")), message(91, []byte("object"))
	for _, c := range []struct {
		format     wire.Format
		body, want []byte
	}{
		{
			wire.JSON,
			[]byte(`{"type":"ADDED","object":{"kind":"A","apiVersion":"v1","metadata":{"resourceVersion":"7","new":1.0},"new":[]}}`),
			[]byte(`{"kind":"A","apiVersion":"v1","metadata":{"resourceVersion":"9","new":1.0},"new":[]}`),
		},
		{
			protobuf,
			protobufFrame("ADDED", protobufBody("ConfigMap", message(1, message(6, []byte("7")), inMeta), inObject)),
			protobufBody("ConfigMap", message(1, inMeta, message(6, []byte("9"))), inObject),
		},
	} {
		events, err := readEvents(c.format, bytes.NewReader(c.body))
		check(t, err)
		event, err := eventForm{format: c.format, list: configMaps}.encoder(t).Change(watch.Added, events[0].Item, "9")
		check(t, err)
		if !bytes.Contains(event, c.want) {
			t.Errorf("%q lacks %q", event, c.want)
		}
	}
}

func protobufFrame(kind string, body []byte) []byte {
	return protobuf.Frame(append(message(1, []byte(kind)), message(2, message(1, body))...))
}

func TestAStreamThatEndsInsideAnEventIsNoCleanEnd(t *testing.T) {
	for name, form := range eventForms {
		t.Run(name, func(t *testing.T) {
			event := encodeEvents(t, form.format, form.upstream()[0])
			if !form.format.Binary() {
				event = bytes.TrimSpace(event)
			}
			for length := 1; length < len(event); length++ {
				events, err := readEvents(form.format, strings.NewReader(string(event)+string(event[:length])))
				expectEqual(t, 1, len(events))
				expectMalformed(t, err)
			}
		})
	}
}

func TestWhatIsNoEventIsRefused(t *testing.T) {
	for name, c := range map[string]struct {
		format wire.Format
		body   []byte
	}{
		"no JSON":                   {wire.JSON, []byte(`<html>`)},
		"no object":                 {wire.JSON, []byte(`{"type":"ADDED"}`)},
		"no type":                   {wire.JSON, []byte(`{"object":{"metadata":{}}}`)},
		"an unknown type":           {wire.JSON, []byte(`{"type":"MOVED","object":{"metadata":{}}}`)},
		"an error with no Status":   {wire.JSON, []byte(`{"type":"ERROR","object":[]}`)},
		"an empty frame":            {protobuf, protobuf.Frame(nil)},
		"a frame of unknown type":   {protobuf, protobufFrame("MOVED", protobufBody("Pod", namedMessage))},
		"a frame without a marker":  {protobuf, protobufFrame("ADDED", namedMessage)},
		"a frame with a bad Status": {protobuf, protobufFrame("ERROR", protobufBody("Status", []byte{0xff}))},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := readEvents(c.format, bytes.NewReader(c.body))
			expectMalformed(t, err)
		})
	}
}
