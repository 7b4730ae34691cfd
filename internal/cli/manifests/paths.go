package manifests

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
)

// source is where an object is written.
type source struct {
	root *yaml.Node

	mutex sync.Mutex
	// indexes keep the cost of many faults in one large mapping linear.
	indexes map[*yaml.Node]fieldIndex
}

// step is a field or a list item, where the source has it.
type step struct {
	// key is empty for an item.
	key   string
	line  int
	value *yaml.Node
}

// follow walks a path such as spec.owners[0].labels[a.b/c] as far as the source has it. Keys may
// hold dots and brackets, so the source decides where one ends.
func (s *source) follow(path string) []step {
	if s == nil {
		return nil
	}
	var steps []step
	for node := s.root; node != nil && path != ""; {
		var next step
		if node = resolve(node); node.Kind == yaml.SequenceNode {
			next, path = followItem(node, path)
		} else {
			next, path = s.indexOf(node).follow(path)
		}
		if node = next.value; node != nil {
			steps = append(steps, next)
		}
	}
	return steps
}

func followItem(list *yaml.Node, path string) (step, string) {
	digits, rest, _ := strings.Cut(strings.TrimPrefix(path, "["), "]")
	index, err := strconv.Atoi(digits)
	if err != nil || index < 0 || index >= len(list.Content) {
		return step{}, ""
	}
	return step{line: list.Content[index].Line, value: list.Content[index]}, rest
}

// fieldIndex holds the fields of a mapping, merged ones included.
type fieldIndex struct {
	fields map[string]step
	// lengths are those of the keys, ascending.
	lengths []int
}

func (s *source) indexOf(mapping *yaml.Node) fieldIndex {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	index, known := s.indexes[mapping]
	if known {
		return index
	}
	index.fields = map[string]step{}
	index.add(mapping)
	for key := range index.fields {
		index.lengths = append(index.lengths, len(key))
	}
	slices.Sort(index.lengths)
	index.lengths = slices.Compact(index.lengths)
	if s.indexes == nil {
		s.indexes = map[*yaml.Node]fieldIndex{}
	}
	s.indexes[mapping] = index
	return index
}

func (f fieldIndex) add(mapping *yaml.Node) {
	if mapping = resolve(mapping); mapping.Kind != yaml.MappingNode {
		return
	}
	for pair := range slices.Chunk(mapping.Content, 2) {
		switch key, value := pair[0], pair[1]; {
		case !isMerge(key):
			f.fields[resolve(key).Value] = step{key: resolve(key).Value, line: key.Line, value: value}
		case resolve(value).Kind == yaml.SequenceNode:
			for _, merged := range slices.Backward(resolve(value).Content) {
				f.add(merged)
			}
		default:
			f.add(value)
		}
	}
}

// follow returns the field with the longest key that the path starts with, and the rest of the path.
func (f fieldIndex) follow(path string) (step, string) {
	path, bracketed := strings.CutPrefix(strings.TrimPrefix(path, "."), "[")
	for _, length := range slices.Backward(f.lengths) {
		if length > len(path) {
			continue
		}
		rest, closed := strings.CutPrefix(path[length:], "]")
		if closed != bracketed || rest != "" && !strings.ContainsAny(rest[:1], ".[") {
			continue
		}
		if field, found := f.fields[path[:length]]; found {
			return field, rest
		}
	}
	return step{}, ""
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}
