// Package weight estimates the memory that users' data takes, where that can be far more than its text.
package weight

import (
	"regexp/syntax"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Sizes in Go's runtime. A map takes room for eight entries at once.
const (
	perValue, perMapEntry = 16, 48
	smallestMap           = 6 * perMapEntry
)

// OfValue returns the bytes of decoded JSON.
func OfValue(value any) int {
	total := perValue
	switch value := value.(type) {
	case string:
		total += len(value)
	case []any:
		for _, item := range value {
			total += perValue + OfValue(item)
		}
	case map[string]any:
		total += perMapEntry
		if len(value) > 0 {
			total += max(smallestMap, len(value)*perMapEntry)
		}
		for key, item := range value {
			total += len(key) + OfValue(item)
		}
	}
	return total
}

// huge stops sums that aliases double again and again.
const huge = 1 << 30

// Document is the extent of YAML, with its aliases expanded.
type Document struct{ Values, TextBytes int }

// OfYAML measures the documents of a text up to the first that is invalid, at a fraction of the cost of decoding them.
func OfYAML(text string) (total Document) {
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var root yaml.Node
		if decoder.Decode(&root) != nil {
			return total
		}
		total.add(ofNode(&root, map[*yaml.Node]Document{}))
	}
}

func (d *Document) add(part Document) {
	d.Values, d.TextBytes = min(d.Values+part.Values, huge-1), min(d.TextBytes+part.TextBytes, huge-1)
}

func ofNode(node *yaml.Node, anchors map[*yaml.Node]Document) Document {
	if node.Kind == yaml.AliasNode {
		return anchors[node.Alias]
	}
	total := Document{1, len(node.Value)}
	for _, child := range node.Content {
		total.add(ofNode(child, anchors))
	}
	if node.Anchor != "" {
		anchors[node] = total
	}
	return total
}

// MaxPatternBytes is the longest regular expression that is worth parsing.
const MaxPatternBytes = 32 << 10

// OfPattern returns about how many instructions a regular expression compiles to, with its repetitions written out. An invalid one
// has none.
func OfPattern(source string) int {
	if len(source) > MaxPatternBytes {
		return huge
	}
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return 0
	}
	return ofSyntax(tree)
}

func ofSyntax(tree *syntax.Regexp) int {
	const runesPerInstruction = 64
	size := 1 + len(tree.Rune)/runesPerInstruction
	if tree.Op == syntax.OpLiteral {
		size = len(tree.Rune)
	}
	for _, part := range tree.Sub {
		size += ofSyntax(part)
	}
	if tree.Op == syntax.OpRepeat {
		size *= max(1, tree.Min, tree.Max)
	}
	return size
}
