package access

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Opens reports whether the entitlement shows a cluster-scoped object.
func (e Entitlement) Opens(resource schema.GroupVersionResource, verb string, object *metav1.ObjectMeta) bool {
	return (verb == Get || e.list) && (e.resource == "*" || e.resource == resource.Resource) &&
		e.group.match(resource.Group) && e.version.match(resource.Version) && len(e.terms.unmet(object)) == 0
}
