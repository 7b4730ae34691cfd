package snapshot

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/desired"
	"github.com/tenure-project/tenure/internal/core/replication"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// Content is an object, with the replication that writes it if there is one.
type Content struct {
	client.Object

	By replication.Replication
	// Manifest is what the replication's items come to.
	Manifest []byte
}

// Contents returns the stored objects by namespace. The cluster-scoped ones are under "".
func (s *Snapshot) Contents() map[string][]Content {
	contents := map[string][]Content{}
	for _, object := range s.StoredObjects() {
		content := s.written[KeyOf(object)]
		content.Object = object
		contents[object.GetNamespace()] = append(contents[object.GetNamespace()], content)
	}
	return contents
}

// Replications returns them all, global ones first.
func (s *Snapshot) Replications() (all []replication.Replication) {
	for _, object := range slices.Concat(s.ofKind(ownKind(replication.GlobalKind)), s.ofKind(ownKind(replication.LocalKind))) {
		all = append(all, replication.Of(object))
	}
	return all
}

// Serving returns those of the replications that write in a Tenant.
func (s *Snapshot) Serving(tenant *tenancy.Tenant, all []replication.Replication) []replication.Replication {
	return slices.DeleteFunc(slices.Clone(all), func(r replication.Replication) bool {
		selected, _ := r.Selects(tenant.Object())
		return !selected || r.Global == nil && s.TenantOf(r.Namespace) != tenant
	})
}

// Trial returns a namespace as it would be if it were created in a Tenant with those labels, and what the Tenant and the
// replications would put in it. The snapshot stays as it is.
func (s *Snapshot) Trial(tenant *tenancy.Tenant, given labels.Set, serving []replication.Replication) (*metav1.ObjectMeta, []Content) {
	name := tenant.Name + "-" + UnusedName
	if given.Has(corev1.LabelMetadataName) {
		name = given[corev1.LabelMetadataName]
	}
	namespace := NewNamespace(name, tenant.Name)
	namespace.Labels = labels.Merge(given, namespace.Labels)
	s.MutateNamespaceCreate(Owner, &namespace.ObjectMeta)
	var contents []Content
	for _, object := range slices.Concat(desired.LimitRanges(tenant), desired.NetworkPolicies(tenant)) {
		contents = append(contents, Content{Object: withKind(object)})
	}
	for _, r := range serving {
		target := s.replicationTenant(tenant)
		target.Namespaces = []corev1.Namespace{*namespace}
		r.Status = &v1beta2.ReplicationStatus{}
		plan := r.Plan(context.Background(), []replication.Tenant{target}, s.newJob(r))
		for _, task := range r.Tasks(plan, func(candidate string) bool { return candidate == name }) {
			if task.Key.Namespace != name {
				continue
			}
			manifest := manifestOf(task)
			if object, err := decode(task.Wanted[0].Manifest.GroupVersionKind(), manifest); err == nil {
				contents = append(contents, Content{object, r, manifest})
			}
		}
	}
	return &namespace.ObjectMeta, contents
}

func manifestOf(task *replication.Task) []byte {
	merged := []byte("{}")
	for _, item := range task.Wanted {
		// Both are JSON objects.
		merged, _ = jsonpatch.MergePatch(merged, Encode(item.Manifest))
	}
	// A patch leaves the keys in any order.
	var sorted unstructured.Unstructured
	_ = sorted.UnmarshalJSON(merged)
	return Encode(&sorted)
}

// Among returns the contents of one type.
func Among[T client.Object](contents []Content) (typed []T) {
	for _, content := range contents {
		if found, is := content.Object.(T); is {
			typed = append(typed, found)
		}
	}
	return typed
}
