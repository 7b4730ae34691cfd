package class

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// placeholder also takes the spellings of a rule's templates. Other double braces are left for the rules and the metadata.
var placeholder = regexp.MustCompile(`\{\{\s*(?:tenant\.(name|[\w.-]+)|\.tenant\.(metadata\.name|spec\.data\.[\w.]+))\s*\}\}`)

// patternFields hold regular expressions, in which a value must stand for itself.
var patternFields = []string{"exp", "allowedRegex", "deniedRegex"}

// renderer fills in the placeholders of a template. Each value is replaced alone, so none can change the structure.
type renderer struct {
	name string
	data any

	lenient, dropped bool
	problems         field.ErrorList
}

// render returns nil for a value that cannot be filled in.
func (r *renderer) render(value any, schema structuralschema.Structural, path *field.Path) any {
	switch value := value.(type) {
	case object:
		rendered := object{}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			name, isText := r.text(key, path, false).(string)
			if item := r.render(value[key], schemaOf(schema, key), path.Child(key)); item != nil && isText {
				rendered[name] = item
			}
		}
		return rendered
	case []any:
		rendered := []any{}
		for i, item := range value {
			if item := r.render(item, itemsOf(schema), path.Index(i)); item != nil {
				rendered = append(rendered, item)
			}
		}
		return rendered
	case string:
		if parts := placeholder.FindStringSubmatch(value); parts != nil && parts[0] == value && schema.Type != "string" {
			return r.lookUp(parts, path)
		}
		spelled := path.String()
		return r.text(value, path, slices.Contains(patternFields, spelled[strings.LastIndexByte(spelled, '.')+1:]))
	}
	return value
}

func (r *renderer) text(text string, path *field.Path, isPattern bool) any {
	complete := true
	text = placeholder.ReplaceAllStringFunc(text, func(found string) string {
		value := r.lookUp(placeholder.FindStringSubmatch(found), path)
		switch value.(type) {
		case nil:
			complete = false
		case object, []any:
			complete, r.problems = false, append(r.problems, field.Invalid(path, found, "needs text or a number, and the Tenant's data has more"))
		}
		if isPattern {
			return regexp.QuoteMeta(fmt.Sprint(value))
		}
		return fmt.Sprint(value)
	})
	if !complete {
		return nil
	}
	return text
}

// lookUp takes the parts of a match of placeholder.
func (r *renderer) lookUp(parts []string, path *field.Path) any {
	name := strings.TrimPrefix(strings.TrimPrefix(parts[1]+parts[2], "metadata."), "spec.")
	keys, isData := strings.CutPrefix(name, "data.")
	if name == "name" {
		return r.name
	} else if !isData {
		r.problems = append(r.problems, field.Invalid(path, parts[0], "only {{ tenant.name }} and {{ tenant.data.KEY }} are known"))
		return nil
	}
	value := r.data
	for key := range strings.SplitSeq(keys, ".") {
		fields, _ := value.(object)
		value = fields[key]
	}
	if value == nil && r.lenient {
		r.dropped = true
	} else if value == nil {
		r.problems = append(r.problems, field.Invalid(path, parts[0], "the Tenant has no spec.data."+keys))
	}
	return value
}

func schemaOf(parent structuralschema.Structural, key string) structuralschema.Structural {
	if values := parent.AdditionalProperties; values != nil && values.Structural != nil {
		return *values.Structural
	}
	return parent.Properties[key]
}

func itemsOf(list structuralschema.Structural) structuralschema.Structural {
	if list.Items == nil {
		return structuralschema.Structural{}
	}
	return *list.Items
}
