package rules

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/templating"
)

// metadataField is either the labels or the annotations of an object.
type metadataField struct {
	ruleField
	name string
	get  func(metav1.Object) map[string]string
	set  func(metav1.Object, map[string]string)
	in   func(v1beta2.Metadata) map[string]string
	own  policy.OwnKeys
}

const metadataReason = "ForbiddenMetadata"

var metadataFields = []*metadataField{labelsField, annotationsField}

var labelsField = &metadataField{
	ruleField: ruleField{noun: "label value", reason: metadataReason}, name: "labels",
	get: metav1.Object.GetLabels, set: metav1.Object.SetLabels,
	in:  func(metadata v1beta2.Metadata) map[string]string { return metadata.Labels },
	own: policy.OwnLabels,
}

var annotationsField = &metadataField{
	ruleField: ruleField{noun: "annotation value", reason: metadataReason}, name: "annotations",
	get: metav1.Object.GetAnnotations, set: metav1.Object.SetAnnotations,
	in:  func(metadata v1beta2.Metadata) map[string]string { return metadata.Annotations },
	own: policy.OwnAnnotations,
}

func (f *metadataField) path(key string) string { return "metadata." + f.name + "[" + key + "]" }

func (f *metadataField) put(object metav1.Object, key, value string) {
	if f.get(object) == nil {
		f.set(object, map[string]string{})
	}
	f.get(object)[key] = value
}

// metadataItem is one compiled item of enforce.metadata.
type metadataItem struct {
	kindPatterns
	rule *rule
	keys []keyRule
}

// keyRule is what an item says of one key or pattern.
type keyRule struct {
	ruleMatch
	field  *metadataField
	source string
	// pattern is nil for a plain key.
	pattern          *regexp.Regexp
	required         bool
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

func (r *rule) compileMetadataItem(c *policy.Compiler, path *field.Path, item v1beta2.MetadataRule) metadataItem {
	compiled := metadataItem{kindPatterns: compileKinds(c, path, item), rule: r}
	if len(item.Labels)+len(item.Annotations) == 0 {
		c.Problems = append(c.Problems, field.Required(path, "give labels, annotations or both"))
	}
	add := func(f *metadataField, keys map[string]v1beta2.MetadataValueRule) {
		for _, key := range slices.Sorted(maps.Keys(keys)) {
			path := path.Child(f.name).Key(key)
			k := r.compileKey(c, path, f, key, keys[key])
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

func (r *rule) compileKey(c *policy.Compiler, path *field.Path, f *metadataField, key string, values v1beta2.MetadataValueRule) keyRule {
	k := keyRule{
		field: f, source: key, required: values.Required && r.action == allow,
		ruleMatch: ruleMatch{r, matcherListEntries(c, path.Child("values"), values.Values, r.action)},
	}
	if f == annotationsField && key == v1beta2.TenantUIDAnnotation {
		c.Warn(path, "has no effect: the annotation is Tenure's own")
		return k
	}
	if len(validation.IsQualifiedName(key)) == 0 {
		k.initial, k.managed = values.Default, values.Managed
		for _, value := range []*string{k.initial, k.managed} {
			if f == labelsField && value != nil && !templating.IsTemplate(*value) && len(validation.IsValidLabelValue(*value)) > 0 {
				c.Warn(path, "writes "+strconv.Quote(*value)+", which the API server rejects as a label value")
			}
		}
		return k
	}

	var err error
	k.pattern, err = keyPattern(c, key)
	if err != nil {
		c.Invalid(path, key, "is neither a key nor a pattern: "+err.Error())
	}
	if values.Default != nil || values.Managed != nil {
		c.Invalid(path, key, "default and managed need a plain key, not a pattern")
	}
	return k
}

// keyPattern spans the whole key, and reads a * that follows no dot as any run of characters.
func keyPattern(c *policy.Compiler, key string) (*regexp.Regexp, error) {
	source := strings.ReplaceAll(strings.ReplaceAll(key, ".*", "*"), "*", ".*")
	// Compile it alone first: "a)|(b" would otherwise pass by closing the group around it.
	if _, err := c.Regexp(source); err != nil {
		return nil, err
	}
	return regexp.Compile("^(?:" + source + ")$")
}

func metadataItemsOf(rules []*rule) (items []metadataItem) {
	for _, r := range rules {
		items = append(items, r.metadata...)
	}
	return items
}
