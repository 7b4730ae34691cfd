package wire

import (
	"bytes"
	"cmp"
	stdjson "encoding/json"
	"errors"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

func (jsonCodec) NewEventReader(body io.Reader) func() (Event, error) {
	decoder := boundedDecoder(body, new(jsontext.Decoder))
	return func() (Event, error) {
		value, err := decoder.ReadValue()
		if errors.Is(err, io.EOF) {
			return Event{}, io.EOF
		} else if err != nil {
			return Event{}, malformed(err)
		}
		if len(value) > maxIdleBuffer {
			body = io.MultiReader(bytes.NewReader(bytes.Clone(decoder.UnreadBuffer())), body)
			decoder = boundedDecoder(body, new(jsontext.Decoder))
		}
		frame, err := fieldsOf(value)
		if err != nil {
			return Event{}, err
		}
		return parseEvent(textOf(frame, "type"), valueOf(frame, "object"))
	}
}

func parseEvent(kind string, object []byte) (Event, error) {
	event, err := eventOfType(kind)
	if err != nil {
		return Event{}, err
	}
	if event.Type == watch.Error {
		event.Status = &metav1.Status{}
		if err := stdjson.Unmarshal(object, event.Status); err != nil {
			return Event{}, malformed(err)
		}
		return event, nil
	}
	fields, err := fieldsOf(object)
	if err != nil {
		return Event{}, err
	}
	if event.Item, err = itemIn(object, fields); errors.Is(err, ErrMalformed) && event.Type == watch.Bookmark {
		// As a Table a bookmark may have no row, and then the Table has the version.
		event.Item, err = parseItem(object, false)
	}
	return event, err
}

type jsonEventEncoder struct {
	jsonCodec
	envelope *Envelope
	// columnsSent means that a Table's column definitions have been sent.
	columnsSent bool
}

func (c jsonCodec) NewEventEncoder(envelope *Envelope) EventEncoder {
	return &jsonEventEncoder{jsonCodec: c, envelope: envelope}
}

func (e *jsonEventEncoder) Change(kind watch.EventType, item *Item, version string) ([]byte, error) {
	raw, path := item.raw, []string{"metadata", "resourceVersion"}
	var err error
	if e.envelope.table {
		path = slices.Insert(path, 0, "object")
	}
	switch {
	case e.envelope.table && e.bareRows:
		raw, err = replace(raw, null, "object")
	case version != "":
		raw, err = replace(raw, textField("", version).raw, path...)
	}
	if err != nil {
		return nil, err
	}

	if e.envelope.table {
		return eventOf(kind, e.tableOf(arrayOf(raw), cmp.Or(version, item.Meta.ResourceVersion)))
	}
	// The items of a built-in list leave their kind to the list.
	for _, member := range []field{textField("apiVersion", e.envelope.apiVersion), textField("kind", e.envelope.itemKind())} {
		if seek(decoderOf(raw), member.name) != nil {
			raw = slices.Concat(appendField([]byte{'{'}, member), []byte{','}, raw[1:])
		}
	}
	return eventOf(kind, raw)
}

func (e *jsonEventEncoder) Bookmark(version string, endsInitialEvents bool) ([]byte, error) {
	object := metav1.PartialObjectMetadata{ObjectMeta: bookmarkMeta(version, endsInitialEvents)}
	object.APIVersion, object.Kind = e.envelope.apiVersion, e.envelope.itemKind()
	if e.envelope.table {
		object.Kind = asMetadata
	}
	raw, err := stdjson.Marshal(object)
	if err != nil {
		return nil, err
	}
	if e.envelope.table {
		raw = e.tableOf(arrayOf(objectOf(field{"cells", e.emptyCells()}, field{"object", raw})), version)
	}
	return eventOf(watch.Bookmark, raw)
}

func (e *jsonEventEncoder) Failure(status *metav1.Status) ([]byte, error) {
	typed := *status
	typed.APIVersion, typed.Kind = "v1", "Status"
	raw, err := stdjson.Marshal(typed)
	if err != nil {
		return nil, err
	}
	return eventOf(watch.Error, raw)
}

// emptyCells has one cell for each column, as printers expect of every row.
func (e *jsonEventEncoder) emptyCells() []byte {
	var columns []struct{}
	// Without columns there are no cells.
	_ = stdjson.Unmarshal(valueOf(e.envelope.fields, "columnDefinitions"), &columns)
	return arrayOf(bytes.TrimSuffix(bytes.Repeat([]byte(`"",`), len(columns)), []byte{','}))
}

// tableOf puts the columns in the first event that the client gets. The first upstream event may have been filtered out.
func (e *jsonEventEncoder) tableOf(rows []byte, version string) []byte {
	columns := valueOf(e.envelope.fields, "columnDefinitions")
	if e.columnsSent || columns == nil {
		columns = null
	}
	e.columnsSent = true
	return objectOf(
		textField("kind", e.envelope.kind), textField("apiVersion", e.envelope.apiVersion),
		field{"metadata", objectOf(textField("resourceVersion", version))}, field{"columnDefinitions", columns}, field{"rows", rows},
	)
}

// eventOf returns a single line, since some clients read a watch line by line and a list may have come indented.
func eventOf(kind watch.EventType, object []byte) ([]byte, error) {
	event := jsontext.Value(objectOf(textField("type", string(kind)), field{"object", object}))
	if bytes.IndexByte(event, '\n') >= 0 {
		if err := event.Compact(lenient); err != nil {
			return nil, malformed(err)
		}
	}
	return append(event, '\n'), nil
}
