package wire

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// MaxProtobufListBytes bounds the visible part of a protobuf list, which starts with its own length and so cannot be streamed.
const MaxProtobufListBytes = 32 << 20

// ErrListTooLarge means that a protobuf list passed MaxProtobufListBytes. Nothing has been written.
var ErrListTooLarge = fmt.Errorf("the list exceeds %d MiB, the limit for protobuf", MaxProtobufListBytes>>20)

// fieldNumbers returns where a list has its metadata and its items. One kind has them the other way round.
func (e *Envelope) fieldNumbers() (metadata, items protowire.Number) {
	if e.kind == asMetadataList && e.apiVersion == metav1.GroupName+"/v1beta1" {
		return 2, 1
	}
	return 1, 2
}

// fieldStream reads length-delimited fields, which are the only kind that lists and their wrappers have.
type fieldStream struct {
	*bufio.Reader
	consumed uint64
	buffer   []byte
}

func (s *fieldStream) ReadByte() (byte, error) {
	s.consumed++
	return s.Reader.ReadByte()
}

func (s *fieldStream) next() (protowire.Number, uint64, error) {
	tag, err := binary.ReadUvarint(s)
	if err != nil {
		return 0, 0, malformed(err)
	}
	number, kind := protowire.DecodeTag(tag)
	if !number.IsValid() || kind != protowire.BytesType {
		return 0, 0, malformed(fmt.Errorf("field %d has the wire type %d", number, kind))
	}
	length, err := binary.ReadUvarint(s)
	if err != nil {
		return 0, 0, malformed(err)
	}
	return number, length, nil
}

// content is valid until the next call.
func (s *fieldStream) content(length uint64) ([]byte, error) {
	if length > MaxItemBytes {
		return nil, malformed(errTooLarge)
	}
	s.buffer, s.consumed = slices.Grow(s.buffer[:0], int(length))[:length], s.consumed+length
	if _, err := io.ReadFull(s.Reader, s.buffer); err != nil {
		return nil, malformed(err)
	}
	return s.buffer, nil
}

// finish reads the fields that follow the message, so that the connection can be used again.
func (s *fieldStream) finish() error {
	for {
		if _, err := s.Peek(1); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return malformed(err)
		}
		number, length, err := s.next()
		if err != nil {
			return err
		}
		if number == unknownTypeMeta || number == unknownRaw {
			return malformed(errors.New("something follows the list"))
		}
		if _, err := s.content(length); err != nil {
			return err
		}
	}
}

func (protobufCodec) ScanList(body io.Reader, envelope *Envelope, visit func(*Item) error) error {
	envelope.reset()
	stream := &fieldStream{Reader: bufio.NewReader(body)}
	if marker, err := stream.content(uint64(len(magic))); err != nil {
		return err
	} else if !bytes.Equal(marker, magic) {
		return malformed(errors.New("the protobuf marker is missing"))
	}
	for {
		number, length, err := stream.next()
		if err != nil {
			return err
		}
		if number == unknownRaw {
			return scanMessages(stream, length, envelope, visit)
		}
		content, err := stream.content(length)
		if err != nil {
			return err
		}
		if number == unknownTypeMeta {
			var typeMeta runtime.TypeMeta
			if err := typeMeta.Unmarshal(content); err != nil {
				return malformed(err)
			}
			envelope.apiVersion, envelope.kind = typeMeta.APIVersion, typeMeta.Kind
		}
	}
}

func scanMessages(stream *fieldStream, size uint64, envelope *Envelope, visit func(*Item) error) error {
	if !strings.HasSuffix(envelope.kind, "List") {
		// Its fields would be passed on unfiltered.
		return malformed(fmt.Errorf("found the kind %q in place of a list", envelope.kind))
	}
	listMetadata, listItems := envelope.fieldNumbers()
	for start := stream.consumed; stream.consumed-start < size; {
		number, length, err := stream.next()
		if err != nil {
			return err
		}
		content, err := stream.content(length)
		if err != nil {
			return err
		}
		if stream.consumed-start > size {
			return malformed(errors.New("a field runs past the end of the list"))
		}
		switch number {
		case listMetadata:
			err = envelope.setProtobufMetadata(content)
		case listItems:
			var item *Item
			if item, err = parseMessage(content); err == nil {
				err = visit(item)
			}
		default:
			err = envelope.keep(field{raw: appendBytes(nil, number, content)})
		}
		if err != nil {
			return err
		}
	}
	return stream.finish()
}

func (e *Envelope) setProtobufMetadata(content []byte) error {
	var meta metav1.ListMeta
	if err := meta.Unmarshal(content); err != nil {
		return malformed(err)
	}
	kept, err := selectFields(content, func(number protowire.Number) bool {
		return number != listSelfLink && number != listResourceVersion && number != listContinue && number != listRemaining
	})
	e.ResourceVersion, e.Continue, e.metadata = meta.ResourceVersion, meta.Continue, []field{{raw: kept}}
	return err
}

type protobufListWriter struct {
	out io.Writer
	// items are kept apart, since one buffer would be copied each time that it grows.
	items [][]byte
	size  int
}

func (protobufCodec) NewListWriter(out io.Writer) ListWriter { return &protobufListWriter{out: out} }

func (w *protobufListWriter) Add(envelope *Envelope, item *Item) error {
	if w.size+len(item.raw) > MaxProtobufListBytes {
		return ErrListTooLarge
	}
	_, listItems := envelope.fieldNumbers()
	encoded := appendBytes(nil, listItems, item.raw)
	w.items, w.size = append(w.items, encoded), w.size+len(encoded)
	return nil
}

func (w *protobufListWriter) Buffered() int { return w.size }

func (w *protobufListWriter) Finish(envelope *Envelope, next string) error {
	join := func(fields []field) (joined []byte) {
		for _, f := range fields {
			joined = append(joined, f.raw...)
		}
		return joined
	}
	listMetadata, _ := envelope.fieldNumbers()
	metadata := appendBytes(join(envelope.metadata), listResourceVersion, []byte(envelope.ResourceVersion))
	metadata = appendBytes(nil, listMetadata, appendBytes(metadata, listContinue, []byte(next)))
	rest := join(envelope.fields)
	start := header(envelope.apiVersion, envelope.kind, len(metadata)+w.size+len(rest))
	for _, part := range slices.Concat([][]byte{start, metadata}, w.items, [][]byte{rest}) {
		if _, err := w.out.Write(part); err != nil {
			return err
		}
	}
	return nil
}
