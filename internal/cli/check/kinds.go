package check

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/cli/snapshot"
)

// servedKinds finds the resource of a kind.
type servedKinds map[schema.GroupKind]metav1.APIResource

func indexKinds(resources []metav1.APIResource) servedKinds {
	kinds := servedKinds{}
	for _, resource := range resources {
		kinds[schema.GroupKind{Group: resource.Group, Kind: resource.Kind}] = resource
	}
	return kinds
}

// keyOf returns where an object would be stored.
func (k servedKinds) keyOf(object client.Object) snapshot.Key {
	key := snapshot.KeyOf(object)
	if resource, served := k[key.GroupKind]; resource.Namespaced {
		key.Namespace = cmp.Or(key.Namespace, metav1.NamespaceDefault)
	} else if served {
		key.Namespace = ""
	}
	return key
}

func (k servedKinds) resourceOf(kind schema.GroupKind) schema.GroupResource {
	return schema.GroupResource{Group: kind.Group, Resource: k[kind].Name}
}
