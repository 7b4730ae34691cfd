package rules

import (
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

// ManagedValues holds the labels and annotations that rules force on each kind, whatever their audience.
type ManagedValues map[schema.GroupKind]v1beta2.Metadata

// ManagedIn returns the managed values of rules that have been selected and rendered.
func ManagedIn(bodies []v1beta2.RuleBody) ManagedValues {
	// Compiling is the costly part, and most rules have no metadata.
	bodies = slices.DeleteFunc(slices.Clone(bodies),
		func(body v1beta2.RuleBody) bool { return body.Enforce == nil || len(body.Enforce.Metadata) == 0 })
	return managedBy(compileBodies(&policy.Compiler{}, bodies))
}

func managedBy(rules []*rule) ManagedValues {
	managed := ManagedValues{}
	for _, item := range metadataItemsOf(rules) {
		kinds, _ := item.named()
		for _, key := range item.keys {
			for _, kind := range kinds {
				if key.managed != nil && !policy.IsEvent(kind) {
					managed.put(kind, key.field, key.source, *key.managed)
				}
			}
		}
	}
	return managed
}

func (m ManagedValues) put(kind schema.GroupKind, f *metadataField, key, value string) {
	if _, known := m[kind]; !known {
		m[kind] = v1beta2.Metadata{Labels: map[string]string{}, Annotations: map[string]string{}}
	}
	f.in(m[kind])[key] = value
}

// Abandoned returns the keys, without values, that any of the earlier sets manages and this one does not.
func (m ManagedValues) Abandoned(earlier ...ManagedValues) ManagedValues {
	abandoned := ManagedValues{}
	for _, values := range earlier {
		for kind, metadata := range values {
			for _, f := range metadataFields {
				for key := range f.in(metadata) {
					if _, kept := f.in(m[kind])[key]; !kept {
						abandoned.put(kind, f, key, "")
					}
				}
			}
		}
	}
	return abandoned
}

const maxRounds = 8

// CheckSettles finds rules that would rewrite a Namespace for ever: its managed values can
// change which rules select it and what they render to, and so change themselves.
func (s *Set) CheckSettles(namespace *metav1.ObjectMeta, context Context) error {
	var applied ManagedValues
	current := namespace.DeepCopy()
	for range maxRounds {
		effective, err := s.For(current, context)
		if err != nil {
			return fmt.Errorf("once the managed values are on the Namespace, %w", err)
		}
		before, abandoned := current.DeepCopy(), effective.Managed.Abandoned(applied)[policy.NamespaceKind]
		for _, f := range metadataFields {
			for key := range f.in(abandoned) {
				delete(f.get(current), key)
			}
			for key, value := range f.in(effective.Managed[policy.NamespaceKind]) {
				f.put(current, key, value)
			}
		}
		applied = effective.Managed
		if maps.Equal(before.Labels, current.Labels) && maps.Equal(before.Annotations, current.Annotations) {
			return nil
		}
	}
	return fmt.Errorf("the managed values of the Namespace %q never settle: they change which rules select it, or what those render to",
		namespace.Name)
}
