package tenancy

import "k8s.io/apimachinery/pkg/util/sets"

// Relation maps a key to a set of values, and holds no key without one.
type Relation[K, V comparable] map[K]sets.Set[V]

// Add relates the key to the value.
func (r Relation[K, V]) Add(key K, value V) {
	if r[key] == nil {
		r[key] = sets.New[V]()
	}
	r[key].Insert(value)
}

// Remove undoes Add.
func (r Relation[K, V]) Remove(key K, value V) {
	if r[key].Delete(value).Len() == 0 {
		delete(r, key)
	}
}

// Nested is a map of maps, and holds no empty one.
type Nested[Outer, Inner comparable, V any] map[Outer]map[Inner]V

// Put adds or replaces a value.
func (n Nested[Outer, Inner, V]) Put(outer Outer, inner Inner, value V) {
	if n[outer] == nil {
		n[outer] = map[Inner]V{}
	}
	n[outer][inner] = value
}

// Delete undoes Put.
func (n Nested[Outer, Inner, V]) Delete(outer Outer, inner Inner) {
	delete(n[outer], inner)
	if len(n[outer]) == 0 {
		delete(n, outer)
	}
}
