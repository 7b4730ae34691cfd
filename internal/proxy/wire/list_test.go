package wire_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"google.golang.org/protobuf/encoding/protowire"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/tenure-project/tenure/internal/proxy/wire"
)

var listForms = map[string]struct {
	format wire.Format
	list   func(metav1.ListMeta, ...string) runtime.Object
}{
	"JSON":                      {wire.JSON, configMaps},
	"YAML":                      {wire.Format{MediaType: yamlType}, configMaps},
	"protobuf":                  {protobuf, configMaps},
	"JSON metadata":             {wire.JSON, partials},
	"YAML metadata":             {wire.Format{MediaType: yamlType}, partials},
	"protobuf metadata":         {protobuf, partials},
	"JSON v1beta1 metadata":     {wire.JSON, betaPartials},
	"protobuf v1beta1 metadata": {protobuf, betaPartials},
	"JSON Table":                {wire.JSON, table},
	"YAML Table":                {wire.Format{MediaType: yamlType}, table},
	"JSON bare Table":           {wire.Format{MediaType: jsonType, BareRows: true}, table},
	"YAML bare Table":           {wire.Format{MediaType: yamlType, BareRows: true}, table},
	"JSON bare, but no Table":   {wire.Format{MediaType: jsonType, BareRows: true}, configMaps},
}

func TestAFilteredListIsTheListOfTheVisibleItems(t *testing.T) {
	for name, form := range listForms {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			names := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "hidden"}), 0, 3)
			next := rapid.SampledFrom([]string{"", "sealed"}).Draw(t, "next")
			var pages [][]byte
			var visible []string
			for _, page := range rapid.SliceOfN(names, 1, 3).Draw(t, "pages") {
				pages = append(pages, encode(t, form.format, form.list(upstreamListMeta, page...)))
				visible = append(visible, slices.DeleteFunc(slices.Clone(page), hidden)...)
			}
			want := form.list(metav1.ListMeta{ResourceVersion: "42", Continue: next}, visible...)
			if form.format.BareRows {
				want = bare(want)
			}

			body := filter(t, form.format, next, pages...)
			expectEqual(t, asReceived(t, form.format, want), decode(t, form.format, body))
			if bytes.Contains(body, []byte("hidden")) {
				t.Fatalf("something hidden is in %q", body)
			}
		}))
	}
}

func TestScanningReadsTheDecisiveMetadata(t *testing.T) {
	for name, form := range listForms {
		t.Run(name, func(t *testing.T) {
			body := bytes.NewReader(encode(t, form.format, form.list(upstreamListMeta, "a", "b")))
			envelope, items, err := scan(form.format, iotest.OneByteReader(body))
			check(t, err)
			expectEqual(t, []metav1.ObjectMeta{decisive(metaOf("a")), decisive(metaOf("b"))}, items)
			expectEqual(t, []string{"42", "hidden-key"}, []string{envelope.ResourceVersion, envelope.Continue})
			if body.Len() > 0 {
				t.Errorf("%d bytes are unread, so the connection cannot be used again", body.Len())
			}
		})
	}
}

func TestAListEndsWithTheVersionThatItsEnvelopeIsGiven(t *testing.T) {
	for name, form := range listForms {
		t.Run(name, func(t *testing.T) {
			envelope := envelopeOf(t, form.format, form.list(upstreamListMeta))
			envelope.ResourceVersion = "99"
			var out bytes.Buffer
			check(t, form.format.Codec().NewListWriter(&out).Finish(envelope, ""))
			expectEqual(t, asReceived(t, form.format, form.list(metav1.ListMeta{ResourceVersion: "99"})), decode(t, form.format, out.Bytes()))
		})
	}
}

// The protobuf codec assumes field numbers, so every kind has to bear them out.
func TestEveryBuiltInListCanBeFilteredAsProtobuf(t *testing.T) {
	covered := 0
	for kind := range scheme.AllKnownTypes() {
		item, err := scheme.New(kind.GroupVersion().WithKind(strings.TrimSuffix(kind.Kind, "List")))
		if _, named := item.(metav1.Object); err != nil || !named || !strings.HasSuffix(kind.Kind, "List") {
			continue
		}
		covered++
		listOf := func(names ...string) runtime.Object {
			list, err := scheme.New(kind)
			check(t, err)
			list.GetObjectKind().SetGroupVersionKind(kind)
			list.(metav1.ListInterface).SetResourceVersion("42")
			var items []runtime.Object
			for _, name := range names {
				item.(metav1.Object).SetName(name)
				items = append(items, item.DeepCopyObject())
			}
			check(t, meta.SetList(list, items))
			return list
		}
		t.Run(kind.String(), func(t *testing.T) {
			body := filter(t, protobuf, "", encode(t, protobuf, listOf("hidden", "a")))
			expectEqual(t, encode(t, protobuf, listOf("a")), encode(t, protobuf, decode(t, protobuf, body)))
		})
	}
	if covered < 100 {
		t.Errorf("only %d kinds were found", covered)
	}
}

func TestYAMLItemsJoinWhateverTextTheyEndWith(t *testing.T) {
	format := wire.Format{MediaType: yamlType}
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SampledFrom([]string{"\n", " ", "a", "...", "---", "- ", "#", ": ", "\t", "é", "'", `"`})
		list := &corev1.NamespaceList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "NamespaceList"}}
		for _, text := range rapid.SliceOfN(rapid.SliceOfN(pieces, 0, 4), 1, 6).Draw(t, "texts") {
			list.Items = append(list.Items, corev1.Namespace{ObjectMeta: metaOf("a"), Status: corev1.NamespaceStatus{Phase: corev1.NamespacePhase(strings.Join(text, "") + "\n\n")}})
		}
		expectEqual(t, asReceived(t, format, list), decode(t, format, filter(t, format, "", encode(t, format, list))))
	})
}

func TestUnknownJSONFieldsSurvive(t *testing.T) {
	for name, c := range map[string]struct{ upstream, want string }{
		"a custom resource, whose members are sorted": {
			`{"apiVersion":"x.io/v1","items":[{"a":[1,{"metadata":2}],"kind":"Table","metadata":{"name":"a","new":true},"rows":9007199254740993},
			  {"metadata":{"name":"hidden"}}],"kind":"TableList","metadata":{"continue":"c","new":1,"resourceVersion":"4","selfLink":"/"},"z":null}`,
			`{"apiVersion":"x.io/v1","items":[{"a":[1,{"metadata":2}],"kind":"Table","metadata":{"name":"a","new":true},"rows":9007199254740993}],
			  "kind":"TableList","metadata":{"new":1,"resourceVersion":"4"},"z":null}`,
		},
		"a Table that names its kind last": {
			`{"rows":[{"new":1,"object":{"metadata":{"name":"a"}}}],"metadata":{},"kind":"Table","apiVersion":"meta.k8s.io/v1"}`,
			`{"rows":[{"new":1,"object":{"metadata":{"name":"a"}}}],"metadata":{},"kind":"Table","apiVersion":"meta.k8s.io/v1"}`,
		},
	} {
		for _, mediaType := range []string{jsonType, yamlType} {
			t.Run(name+" as "+mediaType, func(t *testing.T) {
				got, err := yaml.YAMLToJSONStrict(filter(t, wire.Format{MediaType: mediaType}, "", []byte(c.upstream)))
				check(t, err)
				expectEqual(t, parseJSON(t, []byte(c.want)), parseJSON(t, got))
			})
		}
	}
}

func parseJSON(t failer, text []byte) map[string]any {
	t.Helper()
	var object map[string]any
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	check(t, decoder.Decode(&object))
	return object
}

func message(number protowire.Number, content ...[]byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), slices.Concat(content...))
}

func protobufBody(kind string, content ...[]byte) []byte {
	return slices.Concat([]byte("k8s\x00"), message(1, message(1, []byte("v1")), message(2, []byte(kind))), message(2, content...))
}

var namedMessage = message(1, message(1, []byte("a")))

func TestUnknownProtobufFieldsSurviveOnce(t *testing.T) {
	inList, inListMeta, inItem := message(90, []byte("list")), message(91, []byte("meta")), message(92, []byte("item"))
	body := filter(t, protobuf, "",
		protobufBody("ConfigMapList", message(1, inListMeta), inList),
		protobufBody("ConfigMapList", message(1, inListMeta), message(2, namedMessage, inItem), inList))
	for _, unknown := range [][]byte{inList, inListMeta, inItem} {
		if count := bytes.Count(body, unknown); count != 1 {
			t.Errorf("%q appears %d times in %q", unknown, count, body)
		}
	}
	expectEqual(t, "a", decode(t, protobuf, body).(*corev1.ConfigMapList).Items[0].Name)
}

func TestATruncatedListIsNeverAShortOne(t *testing.T) {
	for name, form := range listForms {
		t.Run(name, func(t *testing.T) {
			body := encode(t, form.format, form.list(upstreamListMeta, "a", "b"))
			// Neither a final newline nor the two empty fields that follow a protobuf message hold anything.
			body = bytes.TrimSuffix(bytes.TrimSuffix(body, []byte("\n")), slices.Concat(message(3), message(4)))
			for length := range body {
				_, _, err := scan(form.format, bytes.NewReader(body[:length]))
				expectMalformed(t, err)
			}
		})
	}
}

func TestWhatIsNoListIsRefused(t *testing.T) {
	overshooting := protobufBody("ConfigMapList", message(2, namedMessage)[:2])
	for name, c := range map[string]struct {
		format wire.Format
		body   string
	}{
		"a Status":                    {wire.JSON, `{"kind":"Status","message":"secret"}`},
		"an array":                    {wire.JSON, `[]`},
		"items that are no array":     {wire.JSON, `{"items":{}}`},
		"an item without metadata":    {wire.JSON, `{"items":[{"kind":"Pod"}]}`},
		"labels that are no strings":  {wire.JSON, `{"items":[{"metadata":{"labels":{"a":1}}}]}`},
		"a row without its object":    {wire.JSON, `{"rows":[{"cells":["a"],"object":null}]}`},
		"both items and rows":         {wire.JSON, `{"items":[],"rows":[]}`},
		"a second list":               {wire.JSON, `{"items":[]}{"items":[]}`},
		"JSON in place of protobuf":   {protobuf, `{"items":[]}`},
		"a single message":            {protobuf, string(protobufBody("Pod", message(3, []byte("secret"))))},
		"a message without metadata":  {protobuf, string(protobufBody("PodList", message(2, message(2))))},
		"a field without a length":    {protobuf, string(protobufBody("PodList", []byte{3 << 3, 0}))},
		"a field numbered zero":       {protobuf, string(protobufBody("PodList", message(0)))},
		"an item that overshoots":     {protobuf, string(overshooting) + string(namedMessage)},
		"a second message after it":   {protobuf, string(protobufBody("PodList")) + string(message(2))},
		"a change of kind after it":   {protobuf, string(protobufBody("PodList")) + string(message(1))},
		"list metadata that is wrong": {protobuf, string(protobufBody("PodList", message(1, []byte{0xff})))},
	} {
		t.Run(name, func(t *testing.T) {
			_, _, err := scan(c.format, strings.NewReader(c.body))
			expectMalformed(t, err)
		})
	}
}

func TestErrorsOfTheCallerAndOfTheConnectionComeBack(t *testing.T) {
	cause := errors.New("stop")
	for _, format := range []wire.Format{wire.JSON, protobuf} {
		body := encode(t, format, configMaps(upstreamListMeta, "a", "b"))
		visits := 0
		err := format.Codec().ScanList(bytes.NewReader(body), &wire.Envelope{}, func(*wire.Item) error { visits++; return cause })
		if !errors.Is(err, cause) || errors.Is(err, wire.ErrMalformed) || visits != 1 {
			t.Errorf("%s: got %v after %d visits", format.MediaType, err, visits)
		}
		for length := range len(body) + 1 {
			if _, _, err := scan(format, io.MultiReader(bytes.NewReader(body[:length]), iotest.ErrReader(cause))); !errors.Is(err, cause) {
				t.Fatalf("%s: a connection that broke after %d bytes gave %v", format.MediaType, length, err)
			}
		}
	}
}

func TestKeyIsTheStorageKey(t *testing.T) {
	expectEqual(t, "oil/a", (&wire.Item{Meta: metaOf("a")}).Key())
	expectEqual(t, "a", (&wire.Item{Meta: metav1.ObjectMeta{Name: "a"}}).Key())
}
