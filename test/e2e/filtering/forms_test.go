package filtering

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	metav1beta1 "k8s.io/apimachinery/pkg/apis/meta/v1beta1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/yaml"

	"github.com/tenure-project/tenure/internal/kube/scheme"
	"github.com/tenure-project/tenure/test/harness"
)

const (
	asTable    = ";as=Table;g=meta.k8s.io;v=v1"
	asMetadata = ";as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
)

// form is a way of asking for objects.
type form struct{ accept, query string }

var forms = map[string]form{
	"JSON":                 {accept: jsonType},
	"anything":             {accept: "*/*"},
	"indented JSON":        {jsonType, "pretty=true"},
	"YAML":                 {accept: yamlType},
	"protobuf or JSON":     {accept: protobufType + "," + jsonType},
	"by weight":            {accept: jsonType + ";q=0.5," + protobufType},
	"CBOR or JSON":         {accept: "application/cbor," + jsonType},
	"Table":                {accept: jsonType + asTable},
	"Table v1beta1":        {accept: jsonType + asTable + "beta1"},
	"Table in YAML":        {accept: yamlType + asTable},
	"Table of objects":     {jsonType + asTable, "includeObject=Object"},
	"Table of cells":       {jsonType + asTable, "includeObject=None"},
	"metadata":             {accept: jsonType + asMetadata},
	"metadata in protobuf": {accept: protobufType + asMetadata},
}

func (f form) request(target, query string) request {
	return request{target: target + "?" + f.query + "&" + query, accept: f.accept}
}

func (f form) forLists() form {
	f.accept = strings.ReplaceAll(f.accept, "PartialObjectMetadata", "PartialObjectMetadataList")
	return f
}

func TestWireForms(t *testing.T) {
	t.Parallel()
	forEachCollection(t, func(t *testing.T, c *collection) {
		t.Helper()
		t.Run("get and list", c.checkForms)
		t.Run("watch", c.checkWatchForms)
		t.Run("WebSocket", c.checkWebSockets)
		t.Run("not acceptable", c.checkNotAcceptable)
		t.Run("zipped", c.checkGzip)
		t.Run("HEAD", c.checkHead)
		t.Run("odd paths", c.checkOddPaths)
	})
}

var deserializer = func() runtime.Decoder {
	kinds := scheme.New()
	utilruntime.Must(metav1.AddMetaToScheme(kinds))
	utilruntime.Must(metav1beta1.AddMetaToScheme(kinds))
	return serializer.NewCodecFactory(kinds).UniversalDeserializer()
}()

// normalized decodes any form, without what may differ between two correct answers: spacing, ages and a list's version.
func normalized(t *testing.T, body []byte) runtime.Object {
	t.Helper()
	var compact bytes.Buffer
	if json.Compact(&compact, body) == nil {
		body = compact.Bytes()
	}
	object, gvk, err := deserializer.Decode(body, nil, nil)
	if runtime.IsNotRegisteredError(err) {
		custom := &unstructured.Unstructured{}
		object, err = custom, yaml.Unmarshal(body, custom)
		gvk = new(custom.GroupVersionKind())
	}
	if err != nil {
		t.Fatalf("%v in: %.2000q", err, body)
	}
	object.GetObjectKind().SetGroupVersionKind(*gvk)
	if table, isTable := object.(*metav1.Table); isTable {
		simplifyTable(t, table)
	}
	if collection, err := meta.ListAccessor(object); err == nil && (meta.IsListType(object) || gvk.Kind == "Table") {
		if collection.GetResourceVersion() == "" {
			t.Errorf("no resource version in: %.2000q", body)
		}
		collection.SetResourceVersion("")
		if collection.GetContinue() == "" {
			// A custom list may include the empty token, which this undoes.
			collection.SetContinue("")
		} else {
			collection.SetContinue("more")
		}
	}
	return object
}

var age = regexp.MustCompile(`^(\d+[ms])+$`)

func simplifyTable(t *testing.T, table *metav1.Table) {
	t.Helper()
	for i, row := range table.Rows {
		for j, cell := range row.Cells {
			if text, _ := cell.(string); age.MatchString(text) {
				row.Cells[j] = "age"
			}
		}
		if row.Object.Raw != nil {
			table.Rows[i].Object = runtime.RawExtension{Object: normalized(t, row.Object.Raw)}
		}
	}
}

func sameAnswer(t *testing.T, got, want reply) {
	t.Helper()
	harness.Must(t, want.is(http.StatusOK))
	harness.Must(t, got.is(http.StatusOK))
	harness.WantEqual(t, got.header.Get("Content-Type"), want.header.Get("Content-Type"))
	harness.WantEqual(t, formatOf(got.body), formatOf(want.body))
	harness.WantEqual(t, normalized(t, got.body), normalized(t, want.body))
}

func formatOf(body []byte) string {
	switch {
	case bytes.HasPrefix(body, []byte("k8s\x00")):
		return protobufType
	case json.Valid(body):
		return jsonType
	}
	return yamlType
}

func (c *collection) checkForms(t *testing.T) {
	runConcurrently(t, forms, func(t *testing.T, _ string, f form) {
		t.Helper()
		single := f.request(c.named(c.visible[0]), "")
		sameAnswer(t, send(t, c.reader.User, single), send(t, cluster.ClusterAdmin, single))

		asList := func(user *harness.User, query string) reply {
			return send(t, user, f.forLists().request(c.all(), query))
		}
		sameAnswer(t, asList(c.reader.User, ""), asList(cluster.ClusterAdmin, c.reference()))
		sameAnswer(t, asList(c.reader.User, "limit=5"), asList(cluster.ClusterAdmin, "limit=5&"+c.reference()))
		nothing := asList(cluster.ClusterAdmin, "labelSelector=unused")
		sameAnswer(t, asList(c.reader.User, "labelSelector=hidden"), nothing)
		sameAnswer(t, asList(c.stranger.User, ""), nothing)
	})
}

func (c *collection) checkNotAcceptable(t *testing.T) {
	unacceptable := []string{"text/html", "application/cbor", jsonType + ";as=Nonsense;g=meta.k8s.io;v=v1"}
	if c.kind == gadgets {
		unacceptable = append(unacceptable, protobufType)
	}
	for _, accept := range unacceptable {
		for _, target := range []string{c.all(), c.all() + "?watch=true", c.named(c.visible[0])} {
			t.Run(accept+" "+target, func(t *testing.T) {
				send(t, c.reader.User, request{target: target, accept: accept}).failure(t, http.StatusNotAcceptable)
			})
		}
	}
	send(t, c.reader.User, form{jsonType + asTable, "includeObject=Nonsense"}.request(c.all(), "")).failure(t, http.StatusBadRequest)
}

func (c *collection) checkGzip(t *testing.T) {
	// The API server compresses from 128 KiB on.
	large := c.addVisible(t)
	defer c.removeVisible(t, large)
	c.patch(t, large, `{"metadata":{"annotations":{"ballast":"`+strings.Repeat("x", 200<<10)+`"}}}`)

	for _, target := range []string{c.all() + "?" + c.reference(), c.named(large)} {
		want := get(t, cluster.ClusterAdmin, target)
		plain := get(t, c.reader.User, target)
		harness.WantEqual(t, plain.header.Get("Content-Encoding"), "")
		sameAnswer(t, plain, want)

		zipped := send(t, c.reader.User, request{target: target, acceptEncoding: "gzip"})
		harness.WantEqual(t, zipped.header.Get("Content-Encoding"), "gzip")
		if length := zipped.header.Get("Content-Length"); length != "" {
			harness.WantEqual(t, length, strconv.Itoa(len(zipped.body)))
		}
		reader, err := gzip.NewReader(bytes.NewReader(zipped.body))
		harness.Must(t, err)
		zipped.body, err = io.ReadAll(reader)
		harness.Must(t, err)
		sameAnswer(t, zipped, want)
	}

	events := openWatch(t, c.reader.User,
		request{target: c.all() + "?watch=true&resourceVersion=" + c.currentVersion(t), acceptEncoding: "gzip"})
	c.touch(t, c.visible[0])
	if events.Header.Get("Content-Encoding") == "gzip" {
		reader, err := gzip.NewReader(events.Body)
		harness.Must(t, err)
		events.decoder = json.NewDecoder(reader)
	}
	events.expect(t, watch.Modified, c.visible[0])
}

func (c *collection) checkHead(t *testing.T) {
	head := func(user *harness.User, target string) reply {
		return send(t, user, request{method: http.MethodHead, target: target})
	}
	for _, target := range []string{c.all(), c.named(c.visible[0]), c.named(c.hidden[0])} {
		answer := head(c.reader.User, target)
		harness.WantEqual(t, answer.body, nil)
		// The API server authorises HEAD like GET, and then has no route for it on built-in kinds.
		if want := get(t, c.reader.User, target).code; answer.code != want &&
			(want != http.StatusOK || answer.code != head(cluster.ClusterAdmin, target).code) {
			t.Errorf("HEAD of %s gives %d, and GET %d", target, answer.code, want)
		}
	}
	hidden, absent := head(c.reader.User, c.named(c.hidden[0])), head(c.reader.User, c.named(c.hidden[0]+"-absent"))
	harness.WantEqual(t, hidden.code, absent.code)
}

func (c *collection) checkOddPaths(t *testing.T) {
	harness.WantEqual(t, listKeys(t, c.reader.User, c.all()+"/"), c.visible)

	root, hidden, visible := c.root(), c.hiddenNames()[0], c.named(c.visible[0])
	for _, target := range []string{
		root + "//" + c.resource, root + "/./" + c.resource, root + "/nodes/../" + c.resource, root + "%2F" + c.resource,
		strings.Replace(c.all(), "/"+c.version, "//"+c.version, 1),
		c.all() + "/.", c.all() + "/%2e", c.all() + "/..", c.all() + "//" + hidden, c.all() + "%2F" + hidden,
		visible + "/..", visible + "/../" + hidden, visible + "/%2e%2e/" + hidden, visible + "%2F..%2F" + hidden,
		root + "/namespaces//" + c.resource, root + "/namespaces/./" + c.resource,
		root + "/watch//" + c.resource + "?timeoutSeconds=1",
	} {
		t.Run(target, func(t *testing.T) {
			answer := get(t, c.reader.User, target)
			harness.WantLacks(t, string(answer.body), `"uid"`)
			// The proxy may reject it by itself, or else leaves the answer to the caller's own rights.
			if answer.code != http.StatusBadRequest {
				harness.WantEqual(t, answer.code, get(t, c.reader.direct, target).code)
			}
		})
	}
}
