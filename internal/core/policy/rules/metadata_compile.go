package rules

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/templating"
)

// metadataItem is one compiled item of enforce.metadata.
type metadataItem struct {
	kindPatterns
	keys []keyRule
}

// keyRule is what an item says of one key or pattern.
type keyRule struct {
	metadataField *metadataField
	source        string
	// pattern is nil for a plain key.
	pattern          *regexp.Regexp
	required         bool
	entries          []entry
	initial, managed *string
}

func (k keyRule) matches(key string) bool {
	if k.pattern == nil {
		return key == k.source
	}
	return k.pattern.MatchString(key)
}

func (k keyRule) validates() bool { return k.required || len(k.entries) > 0 }
func (k keyRule) writes() bool    { return k.initial != nil || k.managed != nil }

func compileMetadataItem(c *policy.Compiler, path *field.Path, item v1beta2.MetadataRule, action v1beta2.RuleAction) metadataItem {
	compiled := metadataItem{kindPatterns: compileKinds(c, path, item)}
	if len(item.Labels)+len(item.Annotations) == 0 {
		c.Problems = append(c.Problems, field.Required(path, "give labels, annotations or both"))
	}
	add := func(a *metadataField, keys map[string]v1beta2.MetadataValueRule) {
		for _, key := range slices.Sorted(maps.Keys(keys)) {
			path := path.Child(a.field).Key(key)
			k := compileKey(c, path, a, key, keys[key], action)
			if k.managed != nil && compiled.wild() {
				c.Invalid(path.Child("managed"), *k.managed, "needs an item whose apiGroups and kinds have no wildcard")
				k.managed = nil
			}
			compiled.keys = append(compiled.keys, k)
		}
	}
	add(labelsField, item.Labels)
	add(annotationsField, item.Annotations)
	return compiled
}

func compileKey(c *policy.Compiler, path *field.Path, a *metadataField, key string, values v1beta2.MetadataValueRule,
	action v1beta2.RuleAction) keyRule {
	k := keyRule{
		metadataField: a, source: key, required: values.Required && action == allow,
		entries: matcherListEntries(c, path.Child("values"), values.Values, action),
	}
	if a == annotationsField && key == v1beta2.TenantUIDAnnotation {
		c.Warn(path, "has no effect: the annotation is Tenure's own")
		return k
	}
	if len(validation.IsQualifiedName(key)) == 0 {
		k.initial, k.managed = values.Default, values.Managed
		for _, value := range []*string{k.initial, k.managed} {
			if a == labelsField && value != nil && !templating.IsTemplate(*value) && len(validation.IsValidLabelValue(*value)) > 0 {
				c.Warn(path, "writes "+strconv.Quote(*value)+", which the API server rejects as a label value")
			}
		}
		return k
	}

	var err error
	k.pattern, err = keyPattern(key)
	if err != nil {
		c.Invalid(path, key, "is neither a key nor a pattern: "+err.Error())
	}
	if values.Default != nil || values.Managed != nil {
		c.Invalid(path, key, "default and managed need a plain key, not a pattern")
	}
	return k
}

// keyPattern spans the whole key, and reads a * that follows no dot as any run of characters.
func keyPattern(key string) (*regexp.Regexp, error) {
	source := strings.ReplaceAll(strings.ReplaceAll(key, ".*", "*"), "*", ".*")
	// Compile it alone first: "a)|(b" would otherwise pass by closing the group around it.
	if _, err := regexp.Compile(source); err != nil {
		return nil, err
	}
	return regexp.Compile("^(?:" + source + ")$")
}

// keysFor returns what the rule says about a kind, in order.
func (r *rule) keysFor(kind schema.GroupVersionKind) []keyRule {
	var keys []keyRule
	for _, item := range r.metadata {
		if item.cover(kind) {
			keys = append(keys, item.keys...)
		}
	}
	return keys
}
