package input

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// step is a field or a list item, where the source has it.
type step struct {
	// key is empty for an item.
	key   string
	line  int
	value *yaml.Node
}

// follow walks a path such as spec.owners[0].labels[a.b/c] as far as the source has it. Keys may
// hold dots and brackets, so the source decides where one ends.
func follow(node *yaml.Node, path string) []step {
	var steps []step
	for node != nil && path != "" {
		var next step
		if node = resolve(node); node.Kind == yaml.SequenceNode {
			next, path = followIndex(node, path)
		} else {
			next, path = followKey(node, path)
		}
		if node = next.value; node != nil {
			steps = append(steps, next)
		}
	}
	return steps
}

func followIndex(list *yaml.Node, path string) (step, string) {
	digits, rest, _ := strings.Cut(strings.TrimPrefix(path, "["), "]")
	index, err := strconv.Atoi(digits)
	if err != nil || index < 0 || index >= len(list.Content) {
		return step{}, ""
	}
	return step{line: list.Content[index].Line, value: list.Content[index]}, rest
}

func followKey(mapping *yaml.Node, path string) (longest step, rest string) {
	path, bracketed := strings.CutPrefix(strings.TrimPrefix(path, "."), "[")
	for _, field := range fieldsOf(mapping) {
		after, matches := strings.CutPrefix(path, field.key)
		if matches && bracketed {
			after, matches = strings.CutPrefix(after, "]")
		}
		if matches && (after == "" || strings.ContainsAny(after[:1], ".[:, ")) && len(field.key) >= len(longest.key) {
			longest, rest = field, after
		}
	}
	return longest, rest
}

// fieldsOf lists the fields of a mapping, merged ones included. Of two with one key, the later counts.
func fieldsOf(mapping *yaml.Node) []step {
	if mapping = resolve(mapping); mapping.Kind != yaml.MappingNode {
		return nil
	}
	fields := make([]step, 0, len(mapping.Content)/2)
	for pair := range slices.Chunk(mapping.Content, 2) {
		switch key, value := pair[0], pair[1]; {
		case !isMerge(key):
			fields = append(fields, step{key: resolve(key).Value, line: key.Line, value: value})
		case resolve(value).Kind == yaml.SequenceNode:
			for _, source := range slices.Backward(resolve(value).Content) {
				fields = append(fields, fieldsOf(source)...)
			}
		default:
			fields = append(fields, fieldsOf(value)...)
		}
	}
	return fields
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}
