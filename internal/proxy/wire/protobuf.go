package wire

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// MaxProtobufListBytes bounds the visible part of a protobuf list, which starts with its own length and so cannot be streamed.
const MaxProtobufListBytes = 32 << 20

// ErrListTooLarge means that a protobuf list passed MaxProtobufListBytes. Nothing has been written.
var ErrListTooLarge = fmt.Errorf("the list exceeds %d MiB, the limit for protobuf", MaxProtobufListBytes>>20)

// Field numbers that all Kubernetes messages share.
const (
	unknownTypeMeta, unknownRaw protowire.Number = 1, 2
	objectMetadata, listItems   protowire.Number = 1, 2
	metaResourceVersion         protowire.Number = 6

	listSelfLink, listContinue, listRemaining protowire.Number = 1, 3, 4
)

var (
	magic = []byte("k8s\x00")
	// Name, namespace, UID, resource version, labels and owner references.
	decisiveMetadata = []protowire.Number{1, 3, 5, metaResourceVersion, 11, 13}
)

type protobufCodec struct{}

// eachField calls visit with each field of a message: whole, and its content if it is length-delimited.
func eachField(message []byte, visit func(number protowire.Number, whole, content []byte) error) error {
	for len(message) > 0 {
		number, kind, length := protowire.ConsumeField(message)
		if length < 0 {
			return malformed(protowire.ParseError(length))
		}
		var content []byte
		if kind == protowire.BytesType {
			_, _, tagLength := protowire.ConsumeTag(message)
			content, _ = protowire.ConsumeBytes(message[tagLength:])
		}
		if err := visit(number, message[:length], content); err != nil {
			return err
		}
		message = message[length:]
	}
	return nil
}

// selectFields returns the fields of a message for which keep is true.
func selectFields(message []byte, keep func(protowire.Number) bool) ([]byte, error) {
	var kept []byte
	err := eachField(message, func(number protowire.Number, whole, _ []byte) error {
		if keep(number) {
			kept = append(kept, whole...)
		}
		return nil
	})
	return kept, err
}

func appendBytes(message []byte, number protowire.Number, content []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(message, number, protowire.BytesType), content)
}

func parseMessage(raw []byte) (*Item, error) {
	item := &Item{raw: raw}
	return item, eachField(raw, func(number protowire.Number, _, content []byte) error {
		if number != objectMetadata {
			return nil
		}
		decisive, err := selectFields(content, func(number protowire.Number) bool { return slices.Contains(decisiveMetadata, number) })
		if err != nil {
			return err
		}
		if err := item.Meta.Unmarshal(decisive); err != nil {
			return malformed(err)
		}
		return nil
	})
}

// unwrap returns the message inside a body.
func unwrap(body []byte) ([]byte, error) {
	encoded, marked := bytes.CutPrefix(body, magic)
	if !marked {
		return nil, malformed(errors.New("the protobuf marker is missing"))
	}
	var unknown runtime.Unknown
	if err := unknown.Unmarshal(encoded); err != nil {
		return nil, malformed(err)
	}
	return unknown.Raw, nil
}

// header returns the start of a body, up to a message of that length.
func header(apiVersion, kind string, length int) []byte {
	typeMeta := appendBytes(appendBytes(nil, 1, []byte(apiVersion)), 2, []byte(kind))
	start := protowire.AppendTag(appendBytes(slices.Clone(magic), unknownTypeMeta, typeMeta), unknownRaw, protowire.BytesType)
	return protowire.AppendVarint(start, uint64(length)) //nolint:gosec // A length is not negative.
}

func (protobufCodec) ReadObject(body []byte) (*metav1.ObjectMeta, []byte, error) {
	message, err := unwrap(body)
	if err != nil {
		return nil, nil, err
	}
	item, err := parseMessage(message)
	return &item.Meta, body, err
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
	length, err := binary.ReadUvarint(s)
	if err != nil || kind != protowire.BytesType {
		return 0, 0, malformed(errors.Join(err, fmt.Errorf("field %d has no length", number)))
	}
	return number, length, nil
}

// content is valid until the next call.
func (s *fieldStream) content(length uint64) ([]byte, error) {
	if length > MaxItemBytes {
		return nil, malformed(fmt.Errorf("an item has %d bytes", length))
	}
	s.buffer, s.consumed = slices.Grow(s.buffer[:0], int(length))[:length], s.consumed+length
	if _, err := io.ReadFull(s.Reader, s.buffer); err != nil {
		return nil, malformed(err)
	}
	return s.buffer, nil
}

func (protobufCodec) ScanList(body io.Reader, envelope *Envelope, visit func(*Item) error) error {
	stream := &fieldStream{Reader: bufio.NewReader(body)}
	if marker, err := stream.content(uint64(len(magic))); err != nil || !bytes.Equal(marker, magic) {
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
	for start := stream.consumed; stream.consumed-start < size; {
		number, length, err := stream.next()
		if err != nil {
			return err
		}
		content, err := stream.content(length)
		if err != nil {
			return err
		}
		switch number {
		case objectMetadata:
			err = envelope.setProtobufMetadata(content)
		case listItems:
			var item *Item
			if item, err = parseMessage(content); err == nil {
				err = visit(item)
			}
		default:
			envelope.fields = append(envelope.fields, field{raw: appendBytes(nil, number, content)})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *Envelope) setProtobufMetadata(content []byte) error {
	var meta metav1.ListMeta
	if err := meta.Unmarshal(content); err != nil {
		return malformed(err)
	}
	kept, err := selectFields(content, func(number protowire.Number) bool {
		return number != listSelfLink && number != listContinue && number != listRemaining
	})
	e.ResourceVersion, e.Continue, e.metadata = meta.ResourceVersion, meta.Continue, []field{{raw: kept}}
	return err
}

type protobufListWriter struct {
	out   io.Writer
	items []byte
}

func (protobufCodec) NewListWriter(out io.Writer) ListWriter { return &protobufListWriter{out: out} }

func (w *protobufListWriter) Add(_ *Envelope, item *Item) error {
	if len(w.items)+len(item.raw) > MaxProtobufListBytes {
		return ErrListTooLarge
	}
	w.items = appendBytes(w.items, listItems, item.raw)
	return nil
}

func (w *protobufListWriter) Finish(envelope *Envelope, next string) error {
	join := func(fields []field) (joined []byte) {
		for _, f := range fields {
			joined = append(joined, f.raw...)
		}
		return joined
	}
	metadata := appendBytes(nil, objectMetadata, appendBytes(join(envelope.metadata), listContinue, []byte(next)))
	rest := join(envelope.fields)
	for _, part := range [][]byte{header(envelope.apiVersion, envelope.kind, len(metadata)+len(w.items)+len(rest)), metadata, w.items, rest} {
		if _, err := w.out.Write(part); err != nil {
			return err
		}
	}
	return nil
}
