package salvage

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// Transport mends the objects of Tenure's kinds in every answer. It is for Tenure's own clients, never for a caller's.
func Transport(next http.RoundTripper) http.RoundTripper { return transport{next} }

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
	mended := &body{Closer: response.Body, documents: json.NewDecoder(response.Body), mend: mendAnswer}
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
	documents *json.Decoder
	mend      func(json.RawMessage) json.RawMessage
	unread    bytes.Reader
}

func (b *body) Read(buffer []byte) (int, error) {
	if b.unread.Len() == 0 {
		var document json.RawMessage
		if err := b.documents.Decode(&document); err != nil {
			return 0, err
		}
		b.unread.Reset(append(b.mend(document), '\n'))
	}
	return b.unread.Read(buffer)
}

func mendEvent(event json.RawMessage) json.RawMessage {
	var parts struct {
		Object json.RawMessage `json:"object"`
	}
	if utiljson.Unmarshal(event, &parts) != nil {
		return event
	}
	mended := mendAnswer(parts.Object)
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
	if utiljson.Unmarshal(answer, &parts) != nil {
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
