package wire_test

import (
	"bytes"
	"maps"
	"slices"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/tenure-project/tenure/internal/proxy/wire"
)

func seedLists(f *testing.F, mediaType string) {
	f.Helper()
	for _, name := range slices.Sorted(maps.Keys(listForms)) {
		if form := listForms[name]; form.format == (wire.Format{MediaType: mediaType}) {
			f.Add(encode(f, form.format, form.list(upstreamListMeta, "a", "hidden")))
			f.Add(encode(f, form.format, form.list(upstreamListMeta)))
		}
	}
}

// refilter checks that filtering an accepted list yields a list of exactly its visible items.
func refilter(t *testing.T, format wire.Format, body []byte) (items []metav1.ObjectMeta, filtered []byte, accepted bool) {
	t.Helper()
	envelope, items, err := scan(format, bytes.NewReader(body))
	if err != nil {
		expectMalformed(t, err)
		return nil, nil, false
	}
	filtered = filter(t, format, "next", body)
	again, visible, err := scan(format, bytes.NewReader(filtered))
	check(t, err)
	expectEqual(t, slices.DeleteFunc(slices.Clone(items), func(meta metav1.ObjectMeta) bool { return hidden(meta.Name) }), visible)
	expectEqual(t, []string{envelope.ResourceVersion, "next"}, []string{again.ResourceVersion, again.Continue})
	return items, filtered, true
}

func member(value any, name string) any {
	object, _ := value.(map[string]any)
	return object[name]
}

func FuzzJSONList(f *testing.F) {
	seedLists(f, jsonType)
	f.Add([]byte(`{"apiVersion":"x.io/v1","items":[{"kind":"A","metadata":{"name":"\u0068idden"}}],"kind":"AList","metadata":{"new":1}}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		items, filtered, accepted := refilter(t, wire.JSON, body)
		if !accepted {
			return
		}
		_, _, err := scan(wire.JSON, bytes.NewReader(body[:bytes.LastIndexByte(body, '}')]))
		expectMalformed(t, err)
		// Decoders differ on repeated names and invalid UTF-8, neither of which the API server sends.
		if !jsontext.Value(body).IsValid() {
			return
		}

		want, got, itemsName := parseJSON(t, body), parseJSON(t, filtered), "items"
		if _, isTable := want["rows"]; isTable {
			itemsName = "rows"
		}
		all, _ := want[itemsName].([]any)
		expectEqual(t, len(all), len(items))
		visible := []any{}
		for i, item := range all {
			object := item
			if itemsName == "rows" {
				object = member(item, "object")
			}
			name, _ := member(member(object, "metadata"), "name").(string)
			expectEqual(t, name, items[i].Name)
			if !hidden(name) {
				visible = append(visible, item)
			}
		}
		want[itemsName], want["metadata"] = visible, got["metadata"]
		expectEqual(t, want, got)
	})
}

func FuzzProtobufList(f *testing.F) {
	seedLists(f, protobufType)
	f.Fuzz(func(t *testing.T, body []byte) {
		items, _, accepted := refilter(t, protobuf, body)
		var unknown runtime.Unknown
		var list metav1.PartialObjectMetadataList
		// Any list decodes as one of metadata, but for the version that numbers its fields otherwise.
		if !accepted || unknown.Unmarshal(body[4:]) != nil || unknown.APIVersion == "meta.k8s.io/v1beta1" || list.Unmarshal(unknown.Raw) != nil {
			return
		}
		var want []metav1.ObjectMeta
		for _, item := range list.Items {
			want = append(want, decisive(item.ObjectMeta))
		}
		expectEqual(t, want, items)
	})
}

// fuzzEvents checks that each accepted change can be sent on under a new version, and is then the same object.
func fuzzEvents(f *testing.F, format wire.Format) {
	f.Helper()
	for _, name := range slices.Sorted(maps.Keys(eventForms)) {
		if form := eventForms[name]; form.format == format {
			f.Add(encodeEvents(f, format, form.upstream()[0]))
			f.Add(encodeEvents(f, format, form.upstream()[1:]...))
		}
	}
	envelope := envelopeOf(f, format, configMaps(upstreamListMeta))
	tableEnvelope := envelopeOf(f, wire.JSON, table(upstreamListMeta))
	f.Fuzz(func(t *testing.T, body []byte) {
		events, err := readEvents(format, bytes.NewReader(body))
		if err != nil {
			expectMalformed(t, err)
		}
		for _, event := range events {
			if (event.Type == watch.Error) != (event.Status != nil) || (event.Item == nil) == (event.Status == nil) {
				t.Fatalf("%+v has the wrong content for its type", event)
			}
			if event.Type == watch.Error || event.Type == watch.Bookmark {
				continue
			}
			want := event.Item.Meta
			want.ResourceVersion = "9"
			// Only a reader of the whole stream knows whether the item is a row.
			got := relay(format, envelope, event.Item)
			if !format.Binary() && (got == nil || got.String() != want.String()) {
				got = relay(format, tableEnvelope, event.Item)
			}
			expectEqual(t, &want, got)
		}
	})
}

// relay encodes an item under version 9 and reads it back. It returns nil if either fails.
func relay(format wire.Format, envelope *wire.Envelope, item *wire.Item) *metav1.ObjectMeta {
	encoded, err := format.Codec().NewEventEncoder(envelope).Change(watch.Deleted, item, "9")
	if err != nil {
		return nil
	}
	events, err := readEvents(format, bytes.NewReader(format.Frame(encoded)))
	if err != nil || len(events) != 1 {
		return nil
	}
	return &events[0].Item.Meta
}

func FuzzJSONEvents(f *testing.F)     { fuzzEvents(f, wire.JSON) }
func FuzzProtobufFrames(f *testing.F) { fuzzEvents(f, protobuf) }
