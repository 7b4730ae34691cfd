package custom

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/jsonpath"
)

const maxPathLength = 1024

// path is a compiled JSONPath.
type path struct {
	source string
	// mu guards parsed, which keeps state while it is evaluated.
	mu     sync.Mutex
	parsed *jsonpath.JSONPath
}

func compilePath(source string) (*path, error) {
	switch {
	case !strings.HasPrefix(source, "."):
		return nil, errors.New("a path starts with a dot and has no braces, as in .spec.replicas")
	case len(source) > maxPathLength:
		return nil, fmt.Errorf("a path has at most %d characters", maxPathLength)
	case strings.ContainsAny(source, "\t\r\n"):
		return nil, errors.New("a path has no tab or line break")
	}
	template := "{" + source + "}"
	if tree, err := jsonpath.Parse("", template); err == nil && len(tree.Root.Nodes) != 1 {
		return nil, errors.New("a path has no braces")
	}
	parsed := jsonpath.New("").AllowMissingKeys(true)
	return &path{source: source, parsed: parsed}, parsed.Parse(template)
}

// results prints what the path finds. No error quotes the object, which its reader may have no right to see.
func (p *path) results(object *unstructured.Unstructured) (texts []string, _ error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	found, err := p.parsed.FindResults(object.Object)
	if err != nil {
		return nil, fmt.Errorf("the path %s does not fit the shape of the object", p.source)
	}
	for _, values := range found {
		for _, value := range values {
			switch value := value.Interface().(type) {
			case nil:
			case float64:
				texts = append(texts, strconv.FormatFloat(value, 'f', -1, 64))
			default:
				texts = append(texts, strings.TrimSpace(fmt.Sprint(value)))
			}
		}
	}
	return texts, nil
}

func (p *path) quantities(object *unstructured.Unstructured) ([]resource.Quantity, error) {
	texts, err := p.results(object)
	if err != nil {
		return nil, err
	}
	if len(texts) == 0 {
		return nil, fmt.Errorf("the path %s finds nothing; set that field, or have a selector skip such objects", p.source)
	}
	amounts := make([]resource.Quantity, len(texts))
	for i, text := range texts {
		if amounts[i], err = parseQuantity(text); err != nil {
			return nil, fmt.Errorf("the path %s finds a value that is no quantity", p.source)
		}
	}
	return amounts, nil
}

// compileFieldSelector compiles path!=value, path==value, path=value or a bare path.
func compileFieldSelector(source string) (test, error) {
	left, operator, wanted := splitFieldSelector(source)
	compiled, err := compilePath(strings.TrimSpace(left))
	wanted = strings.TrimSpace(wanted)
	if last := len(wanted) - 1; last > 0 && wanted[0] == wanted[last] && (wanted[0] == '"' || wanted[0] == '\'') {
		wanted = strings.TrimSpace(wanted[1:last])
	}
	return func(object *unstructured.Unstructured) (bool, error) {
		texts, err := compiled.results(object)
		printed := strings.Join(texts, " ")
		if operator == "" {
			return printed != "" && printed != "0" && !strings.EqualFold(printed, "false"), err
		}
		return (printed == wanted) == (operator != "!="), err
	}, err
}

// splitFieldSelector passes over the operators inside brackets and quotes, which belong to the path.
func splitFieldSelector(source string) (left, operator, right string) {
	depth, quote := 0, rune(0)
	for i, character := range source {
		switch {
		case quote != 0:
			if character == quote {
				quote = 0
			}
		case character == '"' || character == '\'':
			quote = character
		case strings.ContainsRune("[{(", character):
			depth++
		case strings.ContainsRune("]})", character):
			depth--
		case depth == 0:
			for _, operator := range []string{"!=", "==", "="} {
				if right, found := strings.CutPrefix(source[i:], operator); found {
					return source[:i], operator, right
				}
			}
		}
	}
	return source, "", ""
}
