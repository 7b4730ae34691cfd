package replication

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/weight"
)

// Cluster answers what a plan needs to know, with the rights of the replication's identity.
type Cluster interface {
	// Resource finds the resource that serves a kind.
	Resource(schema.GroupVersionKind) (resource metav1.APIResource, served bool)
	// Read returns the objects that match, which must not be changed. A missing one is no error. It may give up with
	// ErrReadsTooMuch once they weigh more than room.
	Read(query Query, room int) ([]unstructured.Unstructured, error)
}

// Query asks for objects. An empty Namespace, Name or Selector matches all.
type Query struct {
	Resource                  schema.GroupVersionResource
	Namespace, Name, Selector string
	// AllNamespaces tells a search of every namespace from a resource that has none.
	AllNamespaces bool
	// ForContext says that a template reads the objects, which may include its own output.
	ForContext bool
}

func (p *planner) resource(apiVersion, kind string) (metav1.APIResource, error) {
	resource, served := p.cluster.Resource(schema.FromAPIVersionAndKind(apiVersion, kind))
	if !served {
		return resource, fmt.Errorf("the cluster serves no kind %q in apiVersion %q", kind, apiVersion)
	}
	return resource, nil
}

// itemResource is resource for a kind that is to be written.
func (p *planner) itemResource(apiVersion, kind string) (metav1.APIResource, error) {
	resource, err := p.resource(apiVersion, kind)
	if err == nil && !resource.Namespaced && p.Global == nil {
		err = fmt.Errorf("%s is cluster-scoped, and a %s can make only namespaced objects", kind, LocalKind)
	}
	return resource, err
}

// load reads a reference whose placeholders are replaced, and sorts what it finds.
func (p *planner) load(reference *v1beta2.SourceReference, query Query) ([]unstructured.Unstructured, error) {
	resource, err := p.resource(reference.APIVersion, reference.Kind)
	if err != nil {
		return nil, err
	}
	query.Resource = schema.GroupVersionResource{Group: resource.Group, Version: resource.Version, Resource: resource.Name}
	query.Namespace, query.Name = cmp.Or(reference.Namespace, query.Namespace), reference.Name
	if !resource.Namespaced {
		query.Namespace = ""
	} else if p.Global == nil && !p.members.Has(query.Namespace) {
		return nil, fmt.Errorf("the namespace %q does not belong to the Tenant", query.Namespace)
	}
	query.AllNamespaces = resource.Namespaced && query.Namespace == ""
	if reference.Name == "" && reference.Selector != nil {
		selector, err := policy.ParseSelector(reference.Selector)
		if err != nil {
			return nil, fmt.Errorf("selector: %w", err)
		}
		query.Selector = selector.String()
	}

	objects, err := p.readWithinLimit(query)
	if err != nil {
		return nil, err
	}
	if len(objects) == 0 && reference.Name != "" && !ptr.Deref(reference.Optional, true) {
		return nil, fmt.Errorf("%s %q does not exist, and is not optional", reference.Kind, reference.Name)
	}
	return slices.SortedFunc(slices.Values(objects), func(a, b unstructured.Unstructured) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	}), nil
}

// readWithinLimit counts a repeated answer too, since each use makes a copy.
func (p *planner) readWithinLimit(query Query) ([]unstructured.Unstructured, error) {
	objects, err := p.cluster.Read(query, maxReadBytes-p.read)
	for i := range objects {
		p.read += weight.OfValue(objects[i].Object)
	}
	if p.read > maxReadBytes {
		return nil, ErrReadsTooMuch
	}
	return objects, cmp.Or(err, p.ctx.Err())
}

// copies returns what one reference yields for the target.
func (s site) copies(reference *v1beta2.SourceReference) (copies []*unstructured.Unstructured, err error) {
	if reference, err = expanded(reference, s.target); err != nil {
		return nil, err
	}
	if _, err := s.itemResource(reference.APIVersion, reference.Kind); err != nil {
		return nil, err
	}
	sources, err := s.load(reference, Query{Namespace: s.Namespace})
	if err != nil {
		return nil, err
	}
	if reference.Name == "" || cmp.Or(reference.Namespace, s.Namespace) == "" {
		// A copy that is taken for a source would outlive its original.
		sources = slices.DeleteFunc(sources, func(source unstructured.Unstructured) bool {
			key := Key{GroupKind: source.GroupVersionKind().GroupKind(), Namespace: source.GetNamespace(), Name: source.GetName()}
			return s.created.Has(key) && labelledCreated(source.GetLabels())
		})
	}
	atHome := map[string]bool{}
	for _, source := range sources {
		atHome[source.GetName()] = atHome[source.GetName()] || source.GetNamespace() == s.target.Namespace
	}
	for _, source := range sources {
		if !atHome[source.GetName()] {
			copies = append(copies, copyOf(&source, reference.Selector))
		}
	}
	return copies, nil
}
