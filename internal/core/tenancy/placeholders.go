package tenancy

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/valyala/fasttemplate"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

var errUnbalancedBraces = errors.New("has unbalanced double braces")

// placeholders holds the values of {{ tenant.name }} and {{ namespace }}.
type placeholders struct{ tenant, namespace string }

// sampleNames stand in while a Tenant is validated, before any namespace exists.
var sampleNames = placeholders{tenant: "word", namespace: "word"}

func (p placeholders) expand(text string) (string, error) {
	expanded, err := fasttemplate.ExecuteFuncStringWithErr(text, "{{", "}}", func(w io.Writer, tag string) (int, error) {
		switch strings.TrimSpace(tag) {
		case "tenant.name":
			return io.WriteString(w, p.tenant)
		case "namespace":
			return io.WriteString(w, p.namespace)
		}
		return 0, fmt.Errorf("has the placeholder {{%s}}; only {{ tenant.name }} and {{ namespace }} are known", tag)
	})
	if err == nil && (strings.Contains(expanded, "{{") || strings.Contains(expanded, "}}")) {
		return "", errUnbalancedBraces
	}
	return expanded, err
}

// expandAll leaves out the entries that cannot be expanded; the Tenant's findings name them.
func (p placeholders) expandAll(metadata v1beta2.Metadata) v1beta2.Metadata {
	expandMap := func(entries map[string]string) map[string]string {
		expanded := make(map[string]string, len(entries))
		// In order, since two keys may expand to one.
		for _, template := range sortedKeys(entries) {
			key, keyErr := p.expand(template)
			value, valueErr := p.expand(entries[template])
			if keyErr == nil && valueErr == nil {
				expanded[key] = value
			}
		}
		return expanded
	}
	return v1beta2.Metadata{Labels: expandMap(metadata.Labels), Annotations: expandMap(metadata.Annotations)}
}
