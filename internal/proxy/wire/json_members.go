package wire

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// This file takes JSON objects apart and puts them together, without decoding their values.

// members calls read with the name of each member of the next object. read must consume the value.
func members(decoder *jsontext.Decoder, read func(name string) error) error {
	if token, err := decoder.ReadToken(); err != nil {
		return malformed(err)
	} else if token.Kind() != '{' {
		return malformed(fmt.Errorf("found %v in place of an object", token.Kind()))
	}
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return malformed(err)
		}
		if token.Kind() == '}' {
			return nil
		}
		if err := read(token.String()); err != nil {
			return err
		}
	}
}

var errFound = errors.New("found")

// seek enters the next object, and stops before the value of one member.
func seek(decoder *jsontext.Decoder, wanted string) error {
	switch err := members(decoder, func(name string) error {
		if name == wanted {
			return errFound
		}
		if err := decoder.SkipValue(); err != nil {
			return malformed(err)
		}
		return nil
	}); {
	case errors.Is(err, errFound):
		return nil
	case err != nil:
		return err
	}
	return malformed(fmt.Errorf("an item has no %s", wanted))
}

func expectEnd(decoder *jsontext.Decoder) error {
	switch _, err := decoder.ReadToken(); {
	case errors.Is(err, io.EOF):
		return nil
	case err != nil:
		return malformed(err)
	}
	return malformed(errors.New("something follows the object"))
}

func readField(decoder *jsontext.Decoder, name string) (field, error) {
	value, err := decoder.ReadValue()
	if err != nil {
		return field{}, malformed(err)
	}
	return field{name, bytes.Clone(value)}, nil
}

func fieldsOf(object []byte) ([]field, error) {
	var fields []field
	decoder := decoderOf(object)
	defer valueDecoders.Put(decoder)
	err := members(decoder, func(name string) error {
		member, err := readField(decoder, name)
		fields = append(fields, member)
		return err
	})
	if err != nil {
		return nil, err
	}
	return fields, expectEnd(decoder)
}

// A new decoder costs more than reading a small item. Stream decoders keep a buffer, so they have their own pool.
var (
	valueDecoders  = sync.Pool{New: func() any { return new(jsontext.Decoder) }}
	streamDecoders = sync.Pool{New: valueDecoders.New}
)

// decoderOf reads straight from the bytes, without copying them. The decoder goes back to valueDecoders.
func decoderOf(value []byte) *jsontext.Decoder {
	decoder, _ := valueDecoders.Get().(*jsontext.Decoder)
	decoder.Reset(bytes.NewBuffer(value), lenient)
	return decoder
}

// boundedDecoder fails on a value larger than MaxItemBytes without buffering the rest.
func boundedDecoder(body io.Reader, decoder *jsontext.Decoder) *jsontext.Decoder {
	decoder.Reset(&readAhead{body: body, decoder: decoder}, lenient)
	return decoder
}

// readAhead lets a decoder read at most MaxItemBytes past the last value that it returned.
type readAhead struct {
	body    io.Reader
	decoder *jsontext.Decoder
	read    int64
}

func (r *readAhead) Read(buffer []byte) (int, error) {
	room := r.decoder.InputOffset() + MaxItemBytes - r.read
	if room <= 0 {
		return 0, errTooLarge
	}
	count, err := r.body.Read(buffer[:min(int64(len(buffer)), room)])
	r.read += int64(count)
	return count, err
}

func valueOf(fields []field, name string) []byte {
	if i := slices.IndexFunc(fields, func(f field) bool { return f.name == name }); i >= 0 {
		return fields[i].raw
	}
	return nil
}

// textOf returns a member that is a string, or "".
func textOf(fields []field, name string) string { return field{raw: valueOf(fields, name)}.text() }

func (f field) text() string {
	text, _ := jsontext.AppendUnquote(nil, f.raw)
	return string(text)
}

func textField(name, text string) field {
	// Invalid UTF-8 is replaced, and the result is valid all the same.
	quoted, _ := jsontext.AppendQuote(nil, text)
	return field{name, quoted}
}

func appendField(out []byte, member field) []byte {
	return append(append(append(out, textField("", member.name).raw...), ':'), member.raw...)
}

func objectOf(fields ...field) []byte {
	object := []byte{'{'}
	for i, member := range fields {
		if i > 0 {
			object = append(object, ',')
		}
		object = appendField(object, member)
	}
	return append(object, '}')
}

// replace returns the object with the value at a path set.
func replace(object, value []byte, path ...string) ([]byte, error) {
	if len(path) == 0 {
		return value, nil
	}
	fields, err := fieldsOf(object)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(fields, func(f field) bool { return f.name == path[0] })
	if i < 0 {
		i, fields = len(fields), append(fields, field{path[0], []byte("{}")})
	}
	fields[i].raw, err = replace(fields[i].raw, value, path[1:]...)
	return objectOf(fields...), err
}
