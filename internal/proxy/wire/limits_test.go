package wire_test

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/tenure-project/tenure/internal/proxy/wire"
)

// margin leaves room for what surrounds the padding.
const margin = 256

func TestMaxItemBytesBoundsEachItemAndEvent(t *testing.T) {
	scanList := func(format wire.Format, body io.Reader) (int, error) {
		_, items, err := scan(format, body)
		return len(items), err
	}
	scanEvents := func(format wire.Format, body io.Reader) (int, error) {
		events, err := readEvents(format, body)
		return len(events), err
	}
	jsonItem := func(padding string) string { return `{"metadata":{},"data":"` + padding + `"}` }
	protobufItem := func(padding string) []byte { return append(message(2, []byte(padding)), namedMessage...) }
	small := strings.Repeat("x", 2*margin)

	for name, c := range map[string]struct {
		format wire.Format
		read   func(wire.Format, io.Reader) (int, error)
		// body holds a padded item and a small one, which together pass the limit.
		body func(padding string) []byte
	}{
		"JSON list": {wire.JSON, scanList, func(padding string) []byte {
			return []byte(`{"items":[` + jsonItem(padding) + "," + jsonItem(small) + `]}`)
		}},
		"JSON watch": {wire.JSON, scanEvents, func(padding string) []byte {
			return []byte(`{"type":"ADDED","object":` + jsonItem(padding) + `}{"type":"ADDED","object":` + jsonItem(small) + `}`)
		}},
		"protobuf list": {protobuf, scanList, func(padding string) []byte {
			return protobufBody("PodList", message(2, protobufItem(padding)), message(2, protobufItem(small)))
		}},
		"protobuf watch": {protobuf, scanEvents, func(padding string) []byte {
			return append(protobufFrame("ADDED", protobufBody("Pod", protobufItem(padding))), protobufFrame("ADDED", protobufBody("Pod", protobufItem(small)))...)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			count, err := c.read(c.format, bytes.NewReader(c.body(strings.Repeat("x", wire.MaxItemBytes-margin))))
			check(t, err)
			expectEqual(t, 2, count)

			body := bytes.NewReader(c.body(strings.Repeat("x", wire.MaxItemBytes+2*margin)))
			count, err = c.read(c.format, body)
			expectMalformed(t, err)
			expectEqual(t, 0, count)
			if read := body.Size() - int64(body.Len()); read > wire.MaxItemBytes+margin {
				t.Errorf("%d bytes were read before the refusal", read)
			}
		})
	}
}

func TestMaxItemBytesBoundsTheRestOfAListAsAWhole(t *testing.T) {
	half := strings.Repeat("x", wire.MaxItemBytes/2)
	for format, bodyOf := range map[wire.Format]func(halves int) []byte{
		wire.JSON: func(halves int) []byte {
			return []byte(`{` + strings.Repeat(`"a":"`+half+`",`, halves) + `"items":[]}`)
		},
		protobuf: func(halves int) []byte {
			return protobufBody("PodList", bytes.Repeat(message(9, []byte(half)), halves))
		},
	} {
		_, _, err := scan(format, bytes.NewReader(bodyOf(1)))
		check(t, err)
		_, _, err = scan(format, bytes.NewReader(bodyOf(2)))
		expectMalformed(t, err)
	}
}

func TestAProtobufListStopsAtItsLimitWithNothingWritten(t *testing.T) {
	item := message(2, namedMessage, message(2, make([]byte, wire.MaxProtobufListBytes/4-margin)))
	var out bytes.Buffer
	var envelope wire.Envelope
	writer, visits := protobuf.Codec().NewListWriter(&out), 0
	err := protobuf.Codec().ScanList(bytes.NewReader(protobufBody("PodList", bytes.Repeat(item, 5))), &envelope, func(item *wire.Item) error {
		visits++
		return writer.Add(&envelope, item)
	})
	if !errors.Is(err, wire.ErrListTooLarge) || visits != 5 || out.Len() > 0 {
		t.Errorf("got %v at item %d, with %d bytes written", err, visits, out.Len())
	}
}
