package policy

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// ObjectCount limits the objects of one resource, in any version, across a Tenant's namespaces.
type ObjectCount struct {
	// Suffix follows the prefix in the keys of the limit's annotation and of the count's.
	Suffix   string
	Resource schema.GroupResource
	Limit    int64
}

// ObjectCounts reads the limits in a Tenant's annotations, sorted by key.
func (c *Compiler) ObjectCounts(annotations map[string]string) []ObjectCount {
	var counts []ObjectCount
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		suffix, isLimit := strings.CutPrefix(key, v1beta2.ObjectCountAnnotationPrefix)
		if !isLimit {
			continue
		}
		path := field.NewPath("metadata", "annotations").Key(key)
		name, version, _ := strings.Cut(suffix, "_")
		plural, group, dotted := strings.Cut(name, ".")
		switch limit, err := strconv.ParseInt(annotations[key], 10, 64); {
		case plural == "" || !dotted || version == "" || strings.Contains(version, "_"):
			c.Warn(path, "limits nothing: the key must end in <plural>.<group>_<version>, such as secrets._v1")
		case err != nil || limit < 0:
			c.Warn(path, "limits nothing: "+strconv.Quote(annotations[key])+" is not a whole number from 0 up")
		default:
			counts = append(counts, ObjectCount{suffix, schema.GroupResource{Group: group, Resource: plural}, limit})
		}
	}
	return counts
}
