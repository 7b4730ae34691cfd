package fakenetbird

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/yaml"
)

// SchemaVariable names the environment variable that holds the path of NetBird's OpenAPI document. When it is set,
// every accepted request and its answer are checked against that document.
const SchemaVariable = "TENURE_NETBIRD_SCHEMA"

// nullable lists what the server may send as null although its document forbids it.
var nullable = []string{"peers", "resources", "groups", "sources", "destinations", "source_posture_checks"}

type document struct {
	Paths map[string]map[string]struct {
		RequestBody content            `json:"requestBody"`
		Responses   map[string]content `json:"responses"`
	} `json:"paths"`
	Components struct {
		Schemas map[string]schema `json:"schemas"`
	} `json:"components"`
}

type content struct {
	Content map[string]struct {
		Schema schema `json:"schema"`
	} `json:"content"`
}

// schema leaves out numeric bounds, which the server does not enforce.
type schema struct {
	Ref        string            `json:"$ref"`
	AllOf      []schema          `json:"allOf"`
	Type       string            `json:"type"`
	Format     string            `json:"format"`
	Enum       []string          `json:"enum"`
	Items      *schema           `json:"items"`
	Properties map[string]schema `json:"properties"`
	Required   []string          `json:"required"`
}

func loadDocument(file string) (*document, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", SchemaVariable, err)
	}
	loaded := &document{}
	if err := yaml.Unmarshal(text, loaded); err != nil {
		return nil, fmt.Errorf("%s: %w", SchemaVariable, err)
	}
	return loaded, nil
}

func (s *Server) checkAgainstSchema(c call, answer []byte) error {
	if s.schema == nil {
		return s.schemaErr
	}
	method, route, _ := strings.Cut(c.Pattern, " ")
	operation, found := s.schema.Paths[route][strings.ToLower(method)]
	if !found {
		return errors.New("the schema has no such operation")
	}
	var faults []error
	if body, described := operation.RequestBody.Content["application/json"]; described {
		faults = append(faults, s.schema.check("request", body.Schema, c.body))
	}
	if body, described := operation.Responses["200"].Content["application/json"]; described {
		faults = append(faults, s.schema.check("answer", body.Schema, answer))
	}
	return errors.Join(faults...)
}

// flatten merges references and allOf. Enums add up, which is how the document means them.
func (d *document) flatten(s schema) schema {
	if s.Ref != "" {
		return d.flatten(d.Components.Schemas[path.Base(s.Ref)])
	}
	if len(s.AllOf) == 0 {
		return s
	}
	merged := schema{Properties: map[string]schema{}}
	for _, part := range s.AllOf {
		part = d.flatten(part)
		merged.Type, merged.Enum, merged.Required = part.Type, append(merged.Enum, part.Enum...), append(merged.Required, part.Required...)
		maps.Copy(merged.Properties, part.Properties)
	}
	return merged
}

func (d *document) check(at string, s schema, value json.RawMessage) error {
	if string(value) == "null" {
		if strings.HasPrefix(at, "answer") && slices.Contains(nullable, strings.TrimPrefix(path.Ext(at), ".")) {
			return nil
		}
		return fmt.Errorf("%s is null", at)
	}
	var err error
	s = d.flatten(s)
	switch {
	case s.Type == "object":
		return d.checkObject(at, s, value)
	case s.Type == "array":
		return d.checkArray(at, s, value)
	case s.Type == "boolean":
		err = json.Unmarshal(value, new(bool))
	case s.Type == "integer":
		err = json.Unmarshal(value, new(int64))
	case s.Format == "date-time":
		err = json.Unmarshal(value, new(time.Time))
	default:
		var text string
		err = json.Unmarshal(value, &text)
		if err == nil && len(s.Enum) > 0 && !slices.Contains(s.Enum, text) {
			err = fmt.Errorf("%q is none of %q", text, s.Enum)
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", at, err)
	}
	return nil
}

func (d *document) checkArray(at string, s schema, value json.RawMessage) error {
	var items []json.RawMessage
	if json.Unmarshal(value, &items) != nil {
		return fmt.Errorf("%s is no array", at)
	}
	var faults []error
	for i, item := range items {
		faults = append(faults, d.check(fmt.Sprintf("%s[%d]", at, i), *s.Items, item))
	}
	return errors.Join(faults...)
}

// checkObject also rejects unknown fields: the server ignores them, which would hide a misspelling.
func (d *document) checkObject(at string, s schema, value json.RawMessage) error {
	var fields map[string]json.RawMessage
	if json.Unmarshal(value, &fields) != nil {
		return fmt.Errorf("%s is no object", at)
	}
	var faults []error
	for _, name := range s.Required {
		if _, present := fields[name]; !present {
			faults = append(faults, fmt.Errorf("%s.%s is missing", at, name))
		}
	}
	for name, field := range fields {
		if property, known := s.Properties[name]; known {
			faults = append(faults, d.check(at+"."+name, property, field))
		} else {
			faults = append(faults, fmt.Errorf("%s.%s is unknown", at, name))
		}
	}
	return errors.Join(faults...)
}
