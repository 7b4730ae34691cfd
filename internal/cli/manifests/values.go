package manifests

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// object is a decoded JSON object, the form that Kubernetes' schema libraries work on.
type object = map[string]any

// bytesPerValue is charged for each value that an alias repeats, on top of its text.
const bytesPerValue = 16

// olderBooleans are text in YAML 1.2, which the parser follows, but not in 1.1, which kubectl does.
var olderBooleans = map[string]bool{
	"y": true, "Y": true, "yes": true, "Yes": true, "YES": true, "on": true, "On": true, "ON": true,
	"n": false, "N": false, "no": false, "No": false, "NO": false, "off": false, "Off": false, "OFF": false,
}

// converter turns a document into the JSON that kubectl would send for it.
type converter struct {
	root *yaml.Node
	// expanding holds the aliases that are being followed, outermost first.
	expanding  []*yaml.Node
	aliasBytes int
}

func (c *converter) convert(root *yaml.Node) (any, error) {
	c.root = root
	return c.value(root, 1)
}

func (c *converter) value(node *yaml.Node, depth int) (any, error) {
	if len(c.expanding) > 0 {
		if c.aliasBytes += bytesPerValue + len(node.Value); c.aliasBytes > MaxAliasBytes {
			return nil, errorAt(c.expanding[0].Line, "aliases expand to more than the limit of %d MiB", MaxAliasBytes>>20)
		}
	}
	switch {
	case node.Kind == yaml.ScalarNode:
		return scalar(node)
	case node.Kind == yaml.AliasNode:
		return c.alias(node, depth)
	case depth > MaxDepth:
		return nil, tooDeep(node.Line)
	case node.Kind == yaml.MappingNode:
		return c.mapping(node, depth)
	}
	items := make([]any, len(node.Content))
	for i, item := range node.Content {
		var err error
		if items[i], err = c.value(item, depth+1); err != nil {
			return nil, err
		}
	}
	return items, nil
}

func (c *converter) alias(node *yaml.Node, depth int) (any, error) {
	switch {
	case node.Alias.Line < c.root.Line:
		return nil, errorAt(node.Line, "the anchor %q is in an earlier document; an alias reaches only its own", node.Value)
	case slices.Contains(c.expanding, node):
		return nil, errorAt(node.Line, "the anchor %q contains itself", node.Value)
	}
	c.expanding = append(c.expanding, node)
	defer func() { c.expanding = c.expanding[:len(c.expanding)-1] }()
	return c.value(node.Alias, depth)
}

func (c *converter) mapping(node *yaml.Node, depth int) (object, error) {
	result := make(object, len(node.Content)/2)
	lines := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		value, err := c.value(pair[1], depth+1)
		if err != nil {
			return nil, err
		}
		if isMerge(pair[0]) {
			if !merge(result, value) {
				return nil, errorAt(pair[0].Line, "<< takes a mapping or a list of mappings")
			}
			continue
		}
		key, err := c.key(pair[0], depth+1)
		if err != nil {
			return nil, err
		}
		if first, duplicate := lines[key]; duplicate {
			return nil, duplicateKey(key, pair[0].Line, first, node == c.root)
		}
		lines[key], result[key] = pair[0].Line, value
	}
	return result, nil
}

func duplicateKey(key string, line, first int, atTop bool) error {
	hint := ""
	if atTop && (key == "apiVersion" || key == "kind") {
		hint = "; is a --- missing between two documents?"
	}
	return errorAt(line, "duplicate key %q, first given on line %d%s", key, first, hint)
}

func isMerge(key *yaml.Node) bool { return key.Kind == yaml.ScalarNode && key.Tag == "!!merge" }

// merge overrides the keys written before it, as it does in kubectl. In a list, the first source wins.
func merge(into object, value any) bool {
	sources, isList := value.([]any)
	if !isList {
		sources = []any{value}
	}
	for _, source := range slices.Backward(sources) {
		fields, ok := source.(object)
		if !ok {
			return false
		}
		maps.Copy(into, fields)
	}
	return true
}

func (c *converter) key(node *yaml.Node, depth int) (string, error) {
	value, err := c.value(node, depth)
	if err != nil {
		return "", err
	}
	switch value := value.(type) {
	case string:
		return value, nil
	case bool, int64:
		return fmt.Sprint(value), nil
	case float64:
		return strconv.FormatFloat(value, 'g', -1, 32), nil
	case object:
		return "", errorAt(node.Line, "a key must be text, not a mapping; if this is a template, render it first")
	}
	return "", errorAt(node.Line, "a key must be text")
}

func scalar(node *yaml.Node) (any, error) {
	tag := node.ShortTag()
	if truth, ok := olderBooleans[node.Value]; ok && (node.Style == 0 || tag == "!!bool") {
		return truth, nil
	}
	if !slices.Contains([]string{"!!null", "!!bool", "!!int", "!!float", "!!binary"}, tag) {
		return node.Value, nil
	}
	var value any
	if err := node.Decode(&value); err != nil {
		return nil, errorAt(node.Line, "%q is not a valid %s", node.Value, tag)
	}
	switch number := value.(type) {
	case int:
		return int64(number), nil
	case uint64:
		return float64(number), nil
	case float64:
		if math.IsNaN(number) || math.IsInf(number, 0) {
			return nil, errorAt(node.Line, "%s is not a number that JSON can hold; quote it", node.Value)
		}
		// JSON does not tell 3.0 from 3.
		if number == math.Trunc(number) && math.Abs(number) < 1<<53 {
			return int64(number), nil
		}
	}
	return value, nil
}
