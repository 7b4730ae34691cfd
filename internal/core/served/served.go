// Package served indexes the resources that a cluster serves.
package served

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Key says which resource to find. Without a version it finds the preferred one.
type Key struct{ group, version, resource, kind string }

// ByResource is the key of a group and plural.
func ByResource(name schema.GroupResource) Key { return ByVersionedResource(name.WithVersion("")) }

// ByVersionedResource is the key of a group, version and plural.
func ByVersionedResource(name schema.GroupVersionResource) Key {
	return Key{group: name.Group, version: name.Version, resource: name.Resource}
}

// ByKind is the key of a group and kind.
func ByKind(name schema.GroupKind) Key { return ByVersionedKind(name.WithVersion("")) }

// ByVersionedKind is the key of a group, version and kind.
func ByVersionedKind(name schema.GroupVersionKind) Key {
	return Key{group: name.Group, version: name.Version, kind: name.Kind}
}

// NameOf returns the group, version and plural of a resource.
func NameOf(resource metav1.APIResource) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: resource.Group, Version: resource.Version, Resource: resource.Name}
}

// KindOf returns the group, version and kind of a resource.
func KindOf(resource metav1.APIResource) schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: resource.Group, Version: resource.Version, Kind: resource.Kind}
}

// Resources is an index that never changes. The zero value is empty. Callers must not change the slices that it returns.
type Resources struct {
	all, preferred []metav1.APIResource
	positions      map[Key]int
	versions       map[schema.GroupResource][]string
}

// New indexes resources, which must have their Group and Version set. The first version of each is the preferred one.
// Subresources and repeated entries are left out.
func New(resources []metav1.APIResource) Resources {
	r := Resources{positions: map[Key]int{}, versions: map[schema.GroupResource][]string{}}
	for _, resource := range resources {
		name, kind := NameOf(resource), KindOf(resource)
		if r.Has(ByVersionedResource(name)) || strings.Contains(resource.Name, "/") {
			continue
		}
		if !r.Has(ByResource(name.GroupResource())) {
			r.preferred = append(r.preferred, resource)
		}
		for _, key := range []Key{ByVersionedResource(name), ByResource(name.GroupResource()), ByVersionedKind(kind), ByKind(kind.GroupKind())} {
			if !r.Has(key) {
				r.positions[key] = len(r.all)
			}
		}
		r.all = append(r.all, resource)
		r.versions[name.GroupResource()] = append(r.versions[name.GroupResource()], name.Version)
	}
	return r
}

// All returns every version of every resource, in the order given to New.
func (r Resources) All() []metav1.APIResource { return r.all }

// Preferred returns the preferred version of each resource.
func (r Resources) Preferred() []metav1.APIResource { return r.preferred }

// Versions returns the versions of a resource, the preferred one first.
func (r Resources) Versions(name schema.GroupResource) []string { return r.versions[name] }

// Has reports whether a resource is served.
func (r Resources) Has(key Key) bool {
	_, found := r.positions[key]
	return found
}

// Find returns a resource, or the zero value and false.
func (r Resources) Find(key Key) (resource metav1.APIResource, found bool) {
	if i, found := r.positions[key]; found {
		return r.all[i], true
	}
	return metav1.APIResource{}, false
}
