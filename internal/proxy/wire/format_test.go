package wire_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/tenure-project/tenure/internal/proxy/wire"
)

const (
	tableV1      = ";as=Table;g=meta.k8s.io;v=v1"
	tableV1beta1 = ";as=Table;g=meta.k8s.io;v=v1beta1"
	metadata     = ";as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
	metadataList = ";as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
)

// spell returns the clause with which a client asks for the format.
func spell(format wire.Format, list bool) string {
	if _, parameters, converted := strings.Cut(format.Accept(list), ";"); converted {
		return format.MediaType + ";" + parameters
	}
	return format.MediaType
}

var negotiations = map[string]struct {
	accept       string
	list, stream bool
	want         []string
}{
	"no header":    {accept: " ", want: []string{jsonType}},
	"wildcards":    {accept: "*/*, application/*", want: []string{jsonType}},
	"a browser":    {accept: "text/html,application/xml;q=0.9,*/*;q=0.8", want: []string{jsonType}},
	"client-go":    {accept: protobufType + ", " + jsonType, list: true, want: []string{protobufType, jsonType}},
	"weights":      {accept: jsonType + ";q=0.5," + yamlType, want: []string{yamlType, jsonType}},
	"weight zero":  {accept: jsonType + ";q=0"},
	"nothing ours": {accept: "text/plain"},
	"CBOR":         {accept: "application/cbor," + jsonType, want: []string{jsonType}},
	"kubectl": {
		accept: "application/json;as=Table;v=v1;g=meta.k8s.io,application/json;as=Table;v=v1beta1;g=meta.k8s.io,application/json",
		list:   true, want: []string{jsonType + tableV1, jsonType + tableV1beta1, jsonType},
	},
	"a Table is never protobuf": {accept: protobufType + tableV1 + "," + yamlType + tableV1, want: []string{yamlType + tableV1}},
	"a watch is never YAML":     {accept: yamlType + "," + protobufType + ";stream=watch", stream: true, want: []string{protobufType}},
	"metadata of a list":        {accept: jsonType + metadata + "," + protobufType + metadataList, list: true, want: []string{protobufType + metadataList}},
	"metadata of an object":     {accept: jsonType + metadata + "," + protobufType + metadataList, want: []string{jsonType + metadata}},
	"metadata of a watch":       {accept: protobufType + metadata, stream: true, want: []string{protobufType + metadata}},
	"another group":             {accept: jsonType + ";as=Table;g=x.io;v=v1"},
	"another version":           {accept: jsonType + ";as=Table;g=meta.k8s.io;v=v2"},
	"another kind":              {accept: jsonType + ";as=Scale;g=meta.k8s.io;v=v1"},
	"half a conversion":         {accept: jsonType + ";as=Table," + jsonType + ";v=v1," + jsonType + ";g=meta.k8s.io"},
}

func TestNegotiate(t *testing.T) {
	for name, c := range negotiations {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, format := range wire.Negotiate(c.accept, c.list, c.stream) {
				got = append(got, spell(format, c.list))
			}
			expectEqual(t, c.want, got)
		})
	}
}

func TestWhatIsAskedUpstreamAndHowAWatchIsLabelled(t *testing.T) {
	yamlTable := wire.Negotiate(yamlType+tableV1, true, false)[0]
	expectEqual(t, jsonType+tableV1, yamlTable.Accept(true))
	names := wire.Negotiate(protobufType+metadataList, true, false)[0]
	expectEqual(t, []string{protobufType + metadataList, protobufType + metadata}, []string{names.Accept(true), names.Accept(false)})
	expectEqual(t, []string{jsonType, protobufType + ";stream=watch"}, []string{wire.JSON.StreamType(), protobuf.StreamType()})

	for contentType, want := range map[string][]bool{
		jsonType + "; charset=utf-8":   {true, false},
		protobufType + ";stream=watch": {false, true},
		yamlType:                       {false, false},
		"":                             {false, false},
	} {
		expectEqual(t, want, []bool{yamlTable.Matches(contentType), protobuf.Matches(contentType)})
	}
}

func FuzzNegotiate(f *testing.F) {
	for _, c := range negotiations {
		f.Add(c.accept, c.list, c.stream)
	}
	f.Fuzz(func(t *testing.T, accept string, list, stream bool) {
		formats := wire.Negotiate(accept, list, stream)
		for i, format := range formats {
			known := slices.Contains([]string{jsonType, yamlType, protobufType}, format.MediaType)
			if !known || (stream && format.MediaType == yamlType) || (format.Table() && format.Binary()) || slices.Index(formats, format) != i {
				t.Fatalf("%+v cannot be served, or is repeated", format)
			}
			// The header that goes upstream is made of fixed words, whatever the client sent.
			_, parameters, _ := strings.Cut(strings.TrimSuffix(format.Accept(list), "beta1"), ";")
			if !slices.Contains([]string{";", tableV1, metadata, metadataList}, ";"+parameters) || !format.Matches(format.Accept(list)) {
				t.Fatalf("%+v asks for %q", format, format.Accept(list))
			}
			if again := wire.Negotiate(spell(format, list), list, stream); !slices.Equal(again, []wire.Format{format}) {
				t.Fatalf("asking for %+v gives %+v", format, again)
			}
		}
	})
}
