package manifests

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
)

// source is the text of one document, and the line of its file on which that text starts.
type source struct {
	text []byte
	line int
}

// from returns the part of the source that starts at an offset.
func (s source) from(offset int) source {
	return source{text: s.text[offset:], line: s.line + bytes.Count(s.text[:offset], []byte("\n"))}
}

var preamble = regexp.MustCompile(`^(?:\s+|\x{FEFF}|#.*|---)*`)

// firstLine returns the line on which the document's value starts.
func (s source) firstLine() int { return s.from(len(preamble.Find(s.text))).line }

// parsed is a document, with the value that kubectl would send for it.
type parsed struct {
	source
	value any
}

// parser reads the files of one call of Read.
type parser struct {
	// aliasBytes counts towards MaxAliasBytes, over all files.
	aliasBytes int
	// names caches nameOf.
	names map[string]string
}

var badSeparator = regexp.MustCompile(`(?m)^---[ \t]*[^\s#]`)

// parse returns the documents of a file.
func (p *parser) parse(text []byte) ([]parsed, error) {
	// With a smaller buffer, the reader loses a last line that fills the buffer exactly.
	reader := utilyaml.NewYAMLReader(bufio.NewReaderSize(bytes.NewReader(text), len(text)+1))
	var documents []parsed
	for line := 1; ; {
		section, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err != nil {
			if found := badSeparator.FindIndex(text); found != nil {
				line = source{text, 1}.from(found[0]).line
			}
			return nil, errorAt(line, "%v; only a comment may follow --- on its line", err)
		}
		found, err := p.parseSection(source{section, line})
		if err != nil {
			return nil, err
		}
		documents = append(documents, found...)
		// The reader leaves out the separator's line.
		line += bytes.Count(section, []byte("\n")) + 1
	}
}

// parseSection returns the values that kubectl's decoder finds between two separators.
func (p *parser) parseSection(section source) (documents []parsed, _ error) {
	decoder := utilyaml.NewYAMLOrJSONDecoder(bytes.NewReader(section.text), len(section.text))
	readable := section.readable()
	for rest := section; ; {
		// This comes first, since the decoder expands aliases whatever their size.
		root, unread := outline(readable[len(readable)-len(rest.text):])
		if err := p.check(rest, root); err != nil {
			return nil, err
		}
		var raw json.RawMessage
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, section.syntaxError(rest, err)
		}
		// The decoder does not say where a value was. But it returns a JSON object as written, and YAML takes all the rest.
		document := parsed{source: rest}
		switch start := bytes.IndexByte(rest.text, '{'); {
		case start >= 0 && len(raw) > 0 && bytes.HasPrefix(bytes.TrimSpace(rest.text), raw) && raw[0] == '{':
			document.source, rest = source{raw, rest.from(start).line}, rest.from(start+len(raw))
		case unread != nil:
			return nil, rest.syntaxError(rest, unread)
		default:
			rest = rest.from(len(rest.text))
		}
		if err := document.decode(raw); err != nil {
			return nil, errorAt(document.firstLine(), "%v", err)
		}
		documents = append(documents, document)
	}
}

// decode takes the value that kubectl would send. It encodes it once more, which turns 3.0 into the integer 3.
func (d *parsed) decode(raw []byte) error {
	var value any
	if len(raw) == 0 {
		return nil
	} else if err := utiljson.Unmarshal(raw, &value); err != nil {
		return err
	}
	sent, err := json.Marshal(value)
	return errors.Join(err, utiljson.Unmarshal(sent, &d.value))
}
