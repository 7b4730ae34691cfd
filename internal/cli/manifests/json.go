package manifests

import (
	"bytes"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

// jsonParser builds the YAML parser's tree, since that parser reads neither a stream of JSON
// objects nor every JSON escape.
type jsonParser struct {
	text    []byte
	decoder *jsontext.Decoder
	// line is the line at offset.
	line, offset int
}

func parseJSON(text []byte) ([]*yaml.Node, error) {
	// Duplicate keys are reported later, for both formats alike.
	p := jsonParser{text: text, line: 1, decoder: jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true))}
	var roots []*yaml.Node
	for {
		root, err := p.node()
		if errors.Is(err, io.EOF) {
			return roots, nil
		}
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			return nil, errorAt(lineAt(text, int(syntax.ByteOffset)), "invalid JSON: %v", syntax.Err)
		}
		if err != nil {
			return nil, err
		}
		roots = append(roots, root)
	}
}

func (p *jsonParser) node() (*yaml.Node, error) {
	token, err := p.decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	end := int(p.decoder.InputOffset())
	p.line += bytes.Count(p.text[p.offset:end], []byte("\n"))
	p.offset = end

	node := &yaml.Node{Kind: yaml.ScalarNode, Line: p.line}
	switch token.Kind() {
	case '{':
		node.Kind = yaml.MappingNode
		return node, p.fill(node, '}')
	case '[':
		node.Kind = yaml.SequenceNode
		return node, p.fill(node, ']')
	case '"':
		node.Style = yaml.DoubleQuotedStyle
	}
	node.Value = token.String()
	return node, nil
}

func (p *jsonParser) fill(parent *yaml.Node, closing jsontext.Kind) error {
	if p.decoder.StackDepth() > MaxDepth {
		return tooDeep(p.line)
	}
	for p.decoder.PeekKind() != closing {
		child, err := p.node()
		if err != nil {
			return err
		}
		parent.Content = append(parent.Content, child)
	}
	_, err := p.decoder.ReadToken()
	return err
}
