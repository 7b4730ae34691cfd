package manifests

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
)

// The roots of a repository may be the parts of one cluster, or alternatives such as staging and production.

type identity struct {
	schema.GroupKind

	namespace, name string
}

func (d Document) identity() identity {
	return identity{d.Object.GetObjectKind().GroupVersionKind().GroupKind(), d.Object.GetNamespace(), d.Object.GetName()}
}

// Differs reports whether two definitions of one object would give different answers.
func (d Document) Differs(other Document) bool {
	if id := d.identity(); !bears(id.GroupKind) {
		return id.namespace == "" && !maps.Equal(d.Object.GetLabels(), other.Object.GetLabels())
	}
	return !bytes.Equal(d.JSON, other.JSON)
}

func (d Document) whereabouts() string {
	if d.Root == "" {
		return fmt.Sprintf("%s:%d", d.File, d.Line)
	}
	return fmt.Sprintf("%s:%d (by the kustomization in %s)", d.File, d.Line, d.Root)
}

// CheckUnambiguous fails if an object is defined in two ways.
func (in Input) CheckUnambiguous() error {
	first := make(map[identity]*Document, len(in.Documents))
	for i, document := range in.Documents {
		id := document.identity()
		if earlier := first[id]; earlier == nil {
			first[id] = &in.Documents[i]
		} else if id.name != "" && earlier.Differs(document) {
			return fmt.Errorf("the %s %q is defined in one way at %s, and in another at %s; name only the folder that you apply, "+
				"or leave one out with --exclude", id.Kind, id.name, earlier.whereabouts(), document.whereabouts())
		}
	}
	return nil
}

// Alternatives returns the roots that must be taken one at a time, sorted: those that stand side by side, and define the same object
// in any of the inputs. Otherwise one root could hide that the other loses an object.
func Alternatives(inputs ...Input) []string {
	definers := map[identity][]string{}
	present := make([]sets.Set[string], len(inputs))
	for i, in := range inputs {
		present[i] = sets.New(in.roots...)
		for _, document := range in.Documents {
			present[i].Insert(document.Root)
			if id := document.identity(); bears(id.GroupKind) && !slices.Contains(definers[id], document.Root) {
				definers[id] = append(definers[id], document.Root)
			}
		}
	}
	alternatives := sets.New[string]()
	for _, roots := range definers {
		if len(roots) > 1 && slices.ContainsFunc(present, func(side sets.Set[string]) bool {
			return side.Intersection(sets.New(roots...)).Len() > 1
		}) {
			alternatives.Insert(roots...)
		}
	}
	return sets.List(alternatives)
}

// Only returns the input without the other alternatives.
func (in Input) Only(root string, alternatives []string) Input {
	in.Documents = slices.DeleteFunc(slices.Clone(in.Documents), func(document Document) bool {
		return document.Root != root && slices.Contains(alternatives, document.Root)
	})
	return in
}
