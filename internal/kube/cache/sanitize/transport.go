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

// Transport mends the objects of Tenure's kinds in every answer. It is for Tenure's own clients, never for a caller's.
func Transport(next http.RoundTripper) http.RoundTripper { return transport{next} }

// trusting passes whatever the API server encoded. Every document is taken apart here, so it pays to use the faster decoder.
var trusting = fastjson.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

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
	mended := &body{Closer: response.Body, documents: jsontext.NewDecoder(response.Body, trusting), mend: mendAnswer}
	if request.URL.Query().Get("watch") == "true" {
		mended.mend = mendEvent
	}
	response.Body, response.ContentLength = mended, -1
	response.Header.Del("Content-Length")
	return response, nil
}

// body mends one JSON document after another.
type body struct {
	io.Closer
	documents *jsontext.Decoder
	mend      func(json.RawMessage) json.RawMessage
	unread    bytes.Reader
}

func (b *body) Read(buffer []byte) (int, error) {
	if b.unread.Len() == 0 {
		document, err := b.documents.ReadValue()
		if err != nil {
			return 0, err
		}
		b.unread.Reset(slices.Concat(b.mend(json.RawMessage(document)), []byte{'\n'}))
	}
	return b.unread.Read(buffer)
}

func mendEvent(event json.RawMessage) json.RawMessage {
	var parts struct {
		Object jsontext.Value `json:"object"`
	}
	if fastjson.Unmarshal(event, &parts, trusting) != nil {
		return event
	}
	mended := mendAnswer(json.RawMessage(parts.Object))
	if bytes.Equal(mended, parts.Object) {
		return event
	}
	return replaceAt(event, func(json.RawMessage) json.RawMessage { return mended }, "object")
}

// mendAnswer takes an object or a list.
func mendAnswer(answer json.RawMessage) json.RawMessage {
	var parts struct {
		metav1.TypeMeta
		Items []json.RawMessage `json:"items"`
	}
	if fastjson.Unmarshal(answer, &parts, trusting) != nil {
		return answer
	}
	kind := parts.GroupVersionKind()
	if kind.Kind = strings.TrimSuffix(kind.Kind, "List"); kind.Kind == parts.Kind {
		return mendAndMark(kind, answer)
	}
	changed := false
	for i, item := range parts.Items {
		parts.Items[i] = mendAndMark(kind, item)
		changed = changed || !bytes.Equal(parts.Items[i], item)
	}
	if !changed {
		return answer
	}
	return replaceAt(answer, func(json.RawMessage) json.RawMessage { return encode(parts.Items) }, "items")
}
