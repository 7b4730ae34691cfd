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
	"sigs.k8s.io/yaml"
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

// parser takes the steps of kubectl's utilyaml.YAMLOrJSONDecoder one by one. That decoder does not say where
// a document was, and silently drops repeated keys and text after a document's end, which are errors here.
type parser struct {
	// aliasBytes counts towards MaxAliasBytes, over all files.
	aliasBytes int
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

// parseSection reads the text between two separators: any number of JSON objects, and the rest as one YAML document.
func (p *parser) parseSection(section source) ([]parsed, error) {
	var documents []parsed
	var notJSON error
	for utilyaml.IsJSONBuffer(section.text) {
		var raw json.RawMessage
		decoder := json.NewDecoder(bytes.NewReader(section.text))
		if err := decoder.Decode(&raw); err != nil {
			// YAML in flow style also starts with a brace.
			notJSON = section.jsonError(err)
			break
		}
		end := int(decoder.InputOffset())
		document, err := parseJSON(source{raw, section.from(end - len(raw)).line})
		if err != nil {
			return nil, err
		}
		documents, section = append(documents, document), section.from(end)
	}
	if len(bytes.TrimSpace(section.text)) == 0 {
		return documents, nil
	}
	document, err := p.parseYAML(section, notJSON)
	return append(documents, document), err
}

func parseJSON(s source) (parsed, error) {
	value, err := unmarshalUniqueKeys(s)
	if err != nil {
		return parsed{}, err
	}
	// kubectl encodes the value again, which turns 3.0 into the integer 3.
	sent, err := json.Marshal(value)
	if err != nil {
		return parsed{}, s.jsonError(err)
	}
	return s.withValue(sent)
}

// parseYAML reports notJSON, if there is one, in place of its own syntax error. So does kubectl.
func (p *parser) parseYAML(s source, notJSON error) (parsed, error) {
	inspected, err := inspectYAML(s.text)
	if err != nil && notJSON != nil {
		return parsed{}, notJSON
	}
	if err != nil {
		return parsed{}, s.yamlError(err)
	}
	if err := p.checkYAML(s, inspected); err != nil {
		return parsed{}, err
	}
	sent, err := yaml.YAMLToJSON(s.text)
	if err != nil {
		return parsed{}, s.yamlError(err)
	}
	return s.withValue(sent)
}

func (s source) withValue(sent []byte) (parsed, error) {
	document := parsed{source: s}
	if err := utiljson.Unmarshal(sent, &document.value); err != nil {
		return parsed{}, errorAt(s.firstLine(), "%v", err)
	}
	if depthOf(document.value) > MaxDepth {
		return parsed{}, errorAt(s.firstLine(), "the document is nested deeper than the limit of %d levels", MaxDepth)
	}
	return document, nil
}
