package manifests

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// lineTree holds the line of a value and of everything in it, by the segments of their paths.
type lineTree struct {
	// line is 0 for a node that is only the first part of a key with dots.
	line     int
	children map[string]*lineTree
}

// segments splits a path such as spec.owners[0].labels[a.b/c]. A key with dots gives several.
func segments(path string) []string {
	return strings.FieldsFunc(path, func(char rune) bool { return strings.ContainsRune(".[]", char) })
}

// lines parses the document again, since few documents need their lines and the nodes are large.
func (s source) lines() *lineTree {
	tree := &lineTree{line: s.firstLine()}
	root, _ := outline(s.readable())
	tree.add(root, s.line-1)
	return tree
}

func (t *lineTree) add(node *yaml.Node, offset int) {
	switch node.Kind {
	case yaml.AliasNode:
		t.add(node.Alias, offset)
	case yaml.SequenceNode:
		for i, item := range node.Content {
			t.insert(strconv.Itoa(i), item.Line+offset).add(item, offset)
		}
	case yaml.MappingNode:
		for pair := range slices.Chunk(node.Content, 2) {
			switch key, value := pair[0], pair[1]; {
			case key.Tag != "!!merge":
				t.insert(key.Value, key.Line+offset).add(value, offset)
			case value.Kind == yaml.SequenceNode:
				for _, merged := range slices.Backward(value.Content) {
					t.add(merged, offset)
				}
			default:
				t.add(value, offset)
			}
		}
	}
}

func (t *lineTree) insert(key string, line int) *lineTree {
	for _, segment := range segments(key) {
		if t.children == nil {
			t.children = map[string]*lineTree{}
		}
		if t.children[segment] == nil {
			t.children[segment] = &lineTree{}
		}
		t = t.children[segment]
	}
	t.line = line
	return t
}

// at returns the tree of a field. One that is not written down has the line of the nearest enclosing field.
func (t *lineTree) at(path string) *lineTree {
	line := t.line
	for _, segment := range segments(path) {
		t = t.children[segment]
		if t == nil {
			return &lineTree{line: line}
		}
		line = cmp.Or(t.line, line)
	}
	return &lineTree{line: line, children: t.children}
}

func (t *lineTree) lineOf(path string) int { return t.at(path).line }
