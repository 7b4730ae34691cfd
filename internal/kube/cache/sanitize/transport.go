package sanitize

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"

	fastjson "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Transport fixes the objects of Tenure's kinds in every response. Use it only for Tenure's own clients, not for proxied requests.
func Transport(next http.RoundTripper) http.RoundTripper { return transport{next} }

// lenient accepts whatever the API server encoded. Every document is parsed here, so the faster decoder matters.
var lenient = fastjson.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

type transport struct{ next http.RoundTripper }

// WrappedRoundTripper lets client-go reach the transport below.
func (t transport) WrappedRoundTripper() http.RoundTripper { return t.next }

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	own := slices.ContainsFunc(groups, func(group string) bool { return strings.Contains(request.URL.Path, "/apis/"+group+"/") })
	if err != nil || !own || response.StatusCode >= http.StatusMultipleChoices ||
		!strings.HasPrefix(response.Header.Get("Content-Type"), runtime.ContentTypeJSON) {
		return response, err
	}
	fixed := &body{Closer: response.Body, documents: jsontext.NewDecoder(response.Body, lenient), fix: fixResponse}
	if request.URL.Query().Get("watch") == "true" {
		fixed.fix = fixEvent
	}
	response.Body, response.ContentLength = fixed, -1
	response.Header.Del("Content-Length")
	return response, nil
}

// body fixes a stream of JSON documents.
type body struct {
	io.Closer
	documents *jsontext.Decoder
	fix       func(json.RawMessage) json.RawMessage
	unread    bytes.Reader
}

func (b *body) Read(buffer []byte) (int, error) {
	if b.unread.Len() == 0 {
		document, err := b.documents.ReadValue()
		if err != nil {
			return 0, err
		}
		b.unread.Reset(slices.Concat(b.fix(json.RawMessage(document)), []byte{'\n'}))
	}
	return b.unread.Read(buffer)
}

func fixEvent(event json.RawMessage) json.RawMessage {
	var parts struct {
		Object jsontext.Value `json:"object"`
	}
	if fastjson.Unmarshal(event, &parts, lenient) != nil {
		return event
	}
	fixed := fixResponse(json.RawMessage(parts.Object))
	if bytes.Equal(fixed, parts.Object) {
		return event
	}
	return replaceAt(event, func(json.RawMessage) json.RawMessage { return fixed }, "object")
}

// fixResponse takes an object or a list.
func fixResponse(answer json.RawMessage) json.RawMessage {
	var parts struct {
		metav1.TypeMeta
		Items []json.RawMessage `json:"items"`
	}
	if fastjson.Unmarshal(answer, &parts, lenient) != nil {
		return answer
	}
	kind := parts.GroupVersionKind()
	kind.Kind = strings.TrimSuffix(kind.Kind, "List")
	if kind.Kind == parts.Kind {
		return fixAndAnnotate(kind, answer)
	}
	changed := false
	for i, item := range parts.Items {
		parts.Items[i] = fixAndAnnotate(kind, item)
		changed = changed || !bytes.Equal(parts.Items[i], item)
	}
	if !changed {
		return answer
	}
	return replaceAt(answer, func(json.RawMessage) json.RawMessage { return encode(parts.Items) }, "items")
}
