package manifests

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
)

// This file reads where things stand in a document, which kubectl's decoder does not tell. It supplies no value.

// bytesPerValue is charged for each value that an alias repeats, on top of its text.
const bytesPerValue = 16

// jsonEscapes hides the escapes that JSON has and the YAML parser lacks: the slash and surrogates. It keeps the length.
var jsonEscapes = strings.NewReplacer(`\\`, `\\`, `\/`, `//`, `\ud`, `\u0`, `\uD`, `\u0`)

func (s source) readable() []byte { return []byte(jsonEscapes.Replace(string(s.text))) }

// outline returns the first document of a text, which is empty if that cannot be parsed. unread says why that
// document is not all of the text.
func outline(text []byte) (root *yaml.Node, unread error) {
	var first, next yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	if err := decoder.Decode(&first); err != nil {
		return &yaml.Node{}, ignoreEOF(err)
	}
	for unread == nil {
		unread = decoder.Decode(&next)
		if unread == nil && next.Content[0].Tag != "!!null" {
			return first.Content[0], errors.New("kubectl would ignore the documents after this one; end the lines with LF or CRLF")
		}
	}
	if ignoreEOF(unread) == nil {
		return first.Content[0], nil
	}
	return first.Content[0], fmt.Errorf("%w%s", unread, missingSeparator)
}

func ignoreEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// check refuses a document that is over a limit, or that repeats a key, of which kubectl would keep only the last.
func (p *parser) check(s source, root *yaml.Node) error {
	type extent struct{ bytes, depth int }
	anchors := map[*yaml.Node]extent{}
	var repeated error
	var measure func(node *yaml.Node, path *field.Path) extent
	measure = func(node *yaml.Node, path *field.Path) extent {
		if node.Kind == yaml.AliasNode {
			p.aliasBytes = min(p.aliasBytes+anchors[node.Alias].bytes, MaxAliasBytes+1)
			return anchors[node.Alias]
		}
		own, keys := extent{bytes: bytesPerValue + len(node.Value)}, sets.New[string]()
		for i, child := range node.Content {
			inner := path.Index(i)
			if node.Kind == yaml.MappingNode {
				key := node.Content[i&^1]
				name := p.nameOf(key)
				inner = path.Child(name)
				if i%2 == 0 && key.Tag != "!!merge" && keys.Has(name) && repeated == nil {
					repeated = duplicateKey(s.line+key.Line-1, inner.String())
				}
				keys.Insert(name)
			}
			part := measure(child, inner)
			own = extent{min(own.bytes+part.bytes, MaxAliasBytes+1), max(own.depth, part.depth)}
		}
		if node.Kind != yaml.ScalarNode {
			own.depth++
		}
		if node.Anchor != "" {
			anchors[node] = own
		}
		return own
	}
	switch whole := measure(root, nil); {
	case p.aliasBytes > MaxAliasBytes:
		return fmt.Errorf("%d: aliases expand to more than the limit of %d MiB", s.firstLine(), MaxAliasBytes>>20)
	case whole.depth > MaxDepth:
		return fmt.Errorf("%d: the document is nested deeper than the limit of %d levels", s.firstLine(), MaxDepth)
	}
	return repeated
}

// nameOf asks kubectl's parser what a key without quotes becomes, since to it yes and true are one key.
func (p *parser) nameOf(key *yaml.Node) string {
	if key.Style != 0 || key.Tag == "!!str" && len(key.Value) > len("false") {
		return key.Value
	}
	if _, known := p.names[key.Value]; !known {
		var mapping map[string]int
		_ = utilyaml.Unmarshal([]byte(key.Value+": 0"), &mapping)
		p.names[key.Value] = cmp.Or(append(slices.Collect(maps.Keys(mapping)), key.Value)...)
	}
	return p.names[key.Value]
}

func duplicateKey(line int, path string) error {
	if path == "apiVersion" || path == "kind" {
		return errorAt(line, "duplicate key %q%s", path, missingSeparator)
	}
	return errorAt(line, "duplicate key %q", path)
}

// lineTree holds the line of a value and of everything in it, by the segments of their paths.
type lineTree struct {
	// line is 0 for a node that is only the first part of a key with dots.
	line     int
	children map[string]*lineTree
	// value is that of a scalar. present is set in a result of at, if the field is written down.
	value   string
	present bool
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
	case yaml.ScalarNode:
		t.value = node.Value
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
	return &lineTree{line: line, children: t.children, value: t.value, present: true}
}
