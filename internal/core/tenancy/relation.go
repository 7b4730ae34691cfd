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
