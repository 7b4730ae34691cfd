package wire

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"

	"google.golang.org/protobuf/encoding/protowire"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
)

// Frame prepares an event for an HTTP stream. A WebSocket message needs no framing.
func (f Format) Frame(event []byte) []byte {
	if !f.Binary() {
		return event
	}
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(event))), event...)
}

func (protobufCodec) NewEventReader(body io.Reader) func() (Event, error) {
	stream := &fieldStream{Reader: bufio.NewReader(body)}
	return func() (Event, error) {
		var prefix [4]byte
		if _, err := io.ReadFull(stream.Reader, prefix[:]); errors.Is(err, io.EOF) {
			return Event{}, io.EOF
		} else if err != nil {
			return Event{}, malformed(err)
		}
		content, err := stream.content(uint64(binary.BigEndian.Uint32(prefix[:])))
		if err != nil {
			return Event{}, err
		}
		if len(content) > maxIdleBuffer {
			stream.buffer = nil
		}
		var frame metav1.WatchEvent
		if err := frame.Unmarshal(content); err != nil {
			return Event{}, malformed(err)
		}
		message, err := unwrap(frame.Object.Raw)
		if err != nil {
			return Event{}, err
		}

		event, err := eventOfType(frame.Type)
		if err != nil {
			return Event{}, err
		}
		if event.Type != watch.Error {
			event.Item, err = parseMessage(message)
			return event, err
		}
		event.Status = &metav1.Status{}
		if err := event.Status.Unmarshal(message); err != nil {
			return Event{}, malformed(err)
		}
		return event, nil
	}
}

type protobufEventEncoder struct{ envelope *Envelope }

func (protobufCodec) NewEventEncoder(envelope *Envelope) EventEncoder {
	return protobufEventEncoder{envelope}
}

func (e protobufEventEncoder) Change(kind watch.EventType, item *Item, version string) ([]byte, error) {
	message := item.raw
	if version != "" {
		message = nil
		err := eachField(item.raw, func(number protowire.Number, whole, content []byte) error {
			if number != objectMetadata {
				message = append(message, whole...)
				return nil
			}
			metadata, err := selectFields(content, func(number protowire.Number) bool { return number != metaResourceVersion })
			message = appendBytes(message, objectMetadata, appendBytes(metadata, metaResourceVersion, []byte(version)))
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return frameOf(kind, e.envelope.apiVersion, e.envelope.itemKind(), message)
}

func (e protobufEventEncoder) Bookmark(version string, endsInitialEvents bool) ([]byte, error) {
	// Every kind has its metadata in the same field, so this decodes as an otherwise empty one.
	message, err := (&metav1.PartialObjectMetadata{ObjectMeta: bookmarkMeta(version, endsInitialEvents)}).Marshal()
	if err != nil {
		return nil, err
	}
	return frameOf(watch.Bookmark, e.envelope.apiVersion, e.envelope.itemKind(), message)
}

func (protobufEventEncoder) Failure(status *metav1.Status) ([]byte, error) {
	message, err := status.Marshal()
	if err != nil {
		return nil, err
	}
	return frameOf(watch.Error, "v1", "Status", message)
}

func frameOf(event watch.EventType, apiVersion, kind string, message []byte) ([]byte, error) {
	object := append(header(apiVersion, kind, len(message)), message...)
	return (&metav1.WatchEvent{Type: string(event), Object: runtime.RawExtension{Raw: object}}).Marshal()
}
