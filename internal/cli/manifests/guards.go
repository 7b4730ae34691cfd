package manifests

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	goyaml "go.yaml.in/yaml/v2"
	kjson "sigs.k8s.io/json"
)

// bytesPerValue is charged for each value that an alias repeats, on top of its text.
const bytesPerValue = 16

// inspection is a YAML document as the parser inside sigs.k8s.io/yaml sees it, before it becomes JSON.
type inspection struct {
	// expanded has its aliases and merges resolved. Its strings are shared, so it is small even if its JSON is not.
	expanded any
	// written keeps repeated keys, and leaves out merged ones, which may be overridden.
	written goyaml.MapSlice
	// followed says that another document follows in the same text.
	followed bool
}

// UnmarshalYAML implements goyaml.Unmarshaler.
func (i *inspection) UnmarshalYAML(unmarshal func(any) error) error {
	err := unmarshal(&i.expanded)
	if _, isMapping := i.expanded.(map[any]any); isMapping && err == nil {
		return unmarshal(&i.written)
	}
	return err
}

// inspectYAML parses to the end of the text, whereas sigs.k8s.io/yaml stops after the first document.
func inspectYAML(text []byte) (inspection, error) {
	var first inspection
	decoder := goyaml.NewDecoder(bytes.NewReader(text))
	err := decoder.Decode(&first)
	for err == nil && !first.followed {
		var next any
		err = decoder.Decode(&next)
		if err != nil {
			err = fmt.Errorf("%w%s", err, missingSeparator)
		}
		first.followed = next != nil
	}
	if errors.Is(err, io.EOF) {
		return first, nil
	}
	return first, err
}

// checkYAML refuses a document of which kubectl would lose a part, or whose aliases are over the limit.
func (p *parser) checkYAML(s source, document inspection) error {
	// Without aliases, a document has neither more values nor more text than it has bytes.
	values, text := sizeOf(document.expanded)
	p.aliasBytes += bytesPerValue*max(values-len(s.text), 0) + max(text-len(s.text), 0)
	if p.aliasBytes > MaxAliasBytes {
		return errorAt(s.firstLine(), "aliases expand to more than the limit of %d MiB", MaxAliasBytes>>20)
	}
	if document.followed {
		return errorAt(s.firstLine(), "kubectl would ignore the documents after this one; end the lines with LF or CRLF")
	}
	if path, found := repeatedKey(document.written); found {
		return s.duplicateKey(path[1:])
	}
	return nil
}

func unmarshalUniqueKeys(s source) (any, error) {
	var value any
	repeated, err := kjson.UnmarshalStrict(s.text, &value, kjson.DisallowDuplicateFields)
	if err != nil {
		return nil, errorAt(s.line, "invalid JSON: %v", err)
	}
	if located, found := errors.AsType[kjson.FieldError](errors.Join(repeated...)); found {
		return nil, s.duplicateKey(located.FieldPath())
	}
	return value, nil
}

func (s source) duplicateKey(path string) error {
	hint := ""
	if path == "apiVersion" || path == "kind" {
		hint = missingSeparator
	}
	return errorAt(s.lines().lineOf(path), "duplicate key %q%s", path, hint)
}

// repeatedKey returns the path of the first key that a mapping has twice, with a leading dot.
func repeatedKey(value any) (string, bool) {
	switch value := value.(type) {
	case goyaml.MapSlice:
		seen := make(map[string]bool, len(value))
		for _, item := range value {
			// Keys become strings in JSON, so true and "true" are the same key.
			key := fmt.Sprint(item.Key)
			if seen[key] {
				return "." + key, true
			}
			if path, found := repeatedKey(item.Value); found {
				return "." + key + path, true
			}
			seen[key] = true
		}
	case []any:
		for i, item := range value {
			if path, found := repeatedKey(item); found {
				return fmt.Sprintf("[%d]%s", i, path), true
			}
		}
	}
	return "", false
}

// sizeOf counts the values in a YAML value, and the bytes of their text.
func sizeOf(value any) (values, text int) {
	add := func(child any) {
		moreValues, moreText := sizeOf(child)
		values, text = values+moreValues, text+moreText
	}
	switch value := value.(type) {
	case string:
		text = len(value)
	case []any:
		for _, item := range value {
			add(item)
		}
	case map[any]any:
		for key, item := range value {
			add(key)
			add(item)
		}
	}
	return values + 1, text
}

// depthOf counts the levels of objects and arrays in a JSON value.
func depthOf(value any) (depth int) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			depth = max(depth, depthOf(item))
		}
	case object:
		for _, item := range value {
			depth = max(depth, depthOf(item))
		}
	default:
		return 0
	}
	return depth + 1
}
