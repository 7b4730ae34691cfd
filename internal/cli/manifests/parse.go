package manifests

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

var startsAsJSON = regexp.MustCompile(`^[\s\[]*\{\s*"`)

// parse returns the root of each document.
func parse(text []byte) ([]*yaml.Node, error) {
	// Files that were joined end to end keep their byte-order marks.
	text = bytes.ReplaceAll(text, []byte("\n\ufeff"), []byte("\n"))
	if err := checkCharacters(text); err != nil {
		return nil, err
	}
	if !startsAsJSON.Match(text) {
		roots, err := parseYAML(text)
		if err != nil {
			return nil, explainSyntax(text, err)
		}
		return roots, nil
	}
	roots, err := parseJSON(text)
	if err != nil {
		// YAML in flow style starts the same way.
		if roots, yamlErr := parseYAML(text); yamlErr == nil {
			return roots, nil
		}
	}
	return roots, err
}

// checkCharacters finds the line of a fault that the YAML parser reports without one.
func checkCharacters(text []byte) error {
	for offset := 0; offset < len(text); {
		char, size := utf8.DecodeRune(text[offset:])
		switch {
		case char == utf8.RuneError && size == 1, char == 0:
			return errorAt(lineAt(text, offset), "byte 0x%02X is not text; save the file as UTF-8, or as UTF-16 with a byte-order mark", text[offset])
		case unicode.IsControl(char) && !strings.ContainsRune("\t\n\r\u0085", char):
			return errorAt(lineAt(text, offset), "the control character %U is not allowed", char)
		}
		offset += size
	}
	return nil
}

func lineAt(text []byte, offset int) int {
	return 1 + bytes.Count(text[:max(offset, 0)], []byte("\n"))
}

func parseYAML(text []byte) ([]*yaml.Node, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var roots []*yaml.Node
	for {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return roots, nil
		case err != nil:
			return nil, err
		}
		roots = append(roots, document.Content...)
	}
}

func tooDeep(line int) error {
	return errorAt(line, "nested deeper than the limit of %d levels", MaxDepth)
}
