package validation

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apimachinery/pkg/runtime"
)

// Dropped returns a function that names the fields which a stored object would lose if this schema replaced the installed one.
// The status does not count, since a controller writes that. Nor does a value that is the installed schema's default, which
// nobody chose and nobody could remove.
func (s *Schema) Dropped(installed apiextensionsv1.CustomResourceDefinitionVersion) (func(stored map[string]any) []string, error) {
	present, err := compile(installed)
	if err != nil {
		return nil, err
	}
	return func(stored map[string]any) []string {
		stored = maps.Clone(stored)
		delete(stored, "status")
		kept := runtime.DeepCopyJSON(stored)
		pruning.Prune(kept, s.structural, true)
		defaulting.Default(kept, present.structural)
		return absentFrom(kept, stored, "")
	}, nil
}

// absentFrom returns the paths of the values in stored that kept lacks, or has otherwise.
func absentFrom(kept, stored any, path string) (paths []string) {
	switch stored := stored.(type) {
	case map[string]any:
		if kept, is := kept.(map[string]any); is {
			for _, name := range slices.Sorted(maps.Keys(stored)) {
				paths = append(paths, absentFrom(kept[name], stored[name], path+"."+name)...)
			}
			return paths
		}
	case []any:
		if kept, is := kept.([]any); is && len(kept) == len(stored) {
			for i := range stored {
				paths = append(paths, absentFrom(kept[i], stored[i], fmt.Sprintf("%s[%d]", path, i))...)
			}
			return paths
		}
	}
	if reflect.DeepEqual(kept, stored) {
		return nil
	}
	return []string{strings.TrimPrefix(path, ".")}
}
