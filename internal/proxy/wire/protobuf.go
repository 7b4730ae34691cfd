package wire

import (
	"bytes"
	"errors"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// Field numbers that all Kubernetes messages share.
const (
	unknownTypeMeta, unknownRaw           protowire.Number = 1, 2
	objectMetadata, metaResourceVersion   protowire.Number = 1, 6
	metaAnnotations, entryKey, entryValue protowire.Number = 12, 1, 2

	listSelfLink, listResourceVersion, listContinue, listRemaining protowire.Number = 1, 2, 3, 4
)

var (
	magic = []byte("k8s\x00")
	// Name, namespace, UID, resource version, labels and owner references.
	filterMetadata = []protowire.Number{1, 3, 5, metaResourceVersion, 11, 13}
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
	item, found := &Item{raw: raw}, false
	err := eachField(raw, func(number protowire.Number, _, content []byte) error {
		if number != objectMetadata || content == nil {
			return nil
		}
		found = true
		return eachField(content, func(number protowire.Number, whole, content []byte) error {
			if number == metaAnnotations {
				return pickTenantUID(&item.Meta, content)
			}
			if !slices.Contains(filterMetadata, number) {
				return nil
			}
			// One at a time: the generated decoder lets a label with a wrong length run on into the next field.
			if err := item.Meta.Unmarshal(whole); err != nil {
				return malformed(err)
			}
			return nil
		})
	})
	if err == nil && !found {
		err = malformed(errNoMetadata)
	}
	return item, err
}

// pickTenantUID keeps the one annotation that decides visibility, and copies nothing of any other.
func pickTenantUID(meta *metav1.ObjectMeta, entry []byte) error {
	var key, value []byte
	err := eachField(entry, func(number protowire.Number, _, content []byte) error {
		switch number {
		case entryKey:
			key = content
		case entryValue:
			value = content
		}
		return nil
	})
	if string(key) == v1beta2.TenantUIDAnnotation && len(value) > 0 {
		meta.Annotations = map[string]string{v1beta2.TenantUIDAnnotation: string(value)}
	}
	return err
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
	return protowire.AppendVarint(start, uint64(length))
}

func (protobufCodec) ReadObject(body []byte) (*metav1.ObjectMeta, []byte, error) {
	message, err := unwrap(body)
	if err != nil {
		return nil, nil, err
	}
	item, err := parseMessage(message)
	if err != nil {
		return nil, nil, err
	}
	return &item.Meta, body, nil
}
