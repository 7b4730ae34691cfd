package discovery

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// Classes caches the metadata of every kind of class that a Tenant can restrict.
type Classes struct{ *Watches }

// NewClasses returns watches that run once they are started. They call changed when any class comes, goes or changes.
func NewClasses(client metadata.Interface, resources *Discovery, changed func()) *Classes {
	watches := NewWatches(client, resources, WatchHooks{
		Slim:          func(*metav1.ObjectMeta) {},
		Changed:       func(_ schema.GroupResource, _, _ *metav1.ObjectMeta) { changed() },
		Loaded:        func(...string) { changed() },
		ClusterScoped: true,
	})
	var kinds []schema.GroupResource
	for _, kind := range policy.ClassKinds {
		kinds = append(kinds, kind.Resource)
	}
	watches.Need("classes", kinds...)
	return &Classes{watches}
}

// Report lists the classes that a Tenant may use. A kind that is still loading keeps its list.
func (c *Classes) Report(status *v1beta2.ClassesStatus, tenant *tenancy.Tenant) {
	for _, kind := range policy.ClassKinds {
		classes, loaded := c.Objects(kind.Resource, []string{metav1.NamespaceNone})
		if kind.Status == nil || !loaded {
			continue
		}
		var names []string
		for _, class := range classes {
			if tenant.Classes[kind.Resource].Allows(class.Name, class.Labels) {
				names = append(names, class.Name)
			}
		}
		slices.Sort(names)
		*kind.Status(status) = names
	}
}
