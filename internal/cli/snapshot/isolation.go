package snapshot

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/core/policy"

	"github.com/tenure-project/tenure/internal/core/isolation"
	"github.com/tenure-project/tenure/internal/core/model"
)

// Assessor returns a function that finds, as the manager would, why a member namespace of a live snapshot cannot be isolated by
// itself. It reads each kind of workload once, for the whole cluster. An answer of "" is certain only if it is complete.
func (s *Snapshot) Assessor() func(namespace string) (obstacle string, complete bool) {
	read, unread := map[schema.GroupVersionKind]map[string][]metav1.Object{}, false
	return func(namespace string) (string, bool) {
		cluster := &lookups{Snapshot: s}
		obstacle, err := isolation.NewAssessment(s.Model.Model, s.TenantOf(namespace), namespace).Obstacle(cluster,
			func(kind schema.GroupVersionKind) ([]metav1.Object, error) {
				if read[kind] == nil {
					empty, err := kinds.New(kind)
					if err != nil {
						return nil, err
					}
					objects, whole := s.Read(empty.(client.Object))
					read[kind], unread = map[string][]metav1.Object{}, unread || !whole
					for _, object := range objects {
						read[kind][object.GetNamespace()] = append(read[kind][object.GetNamespace()], object)
					}
				}
				return read[kind][namespace], nil
			})
		return obstacle, err == nil && !unread && s.KnowsRole(types.NamespacedName{}) && s.unread[model.KindOf(&rbacv1.RoleBinding{})] == ""
	}
}

// Workloads returns the cluster's objects that make Pods, and its Pods, in tenant namespaces. One that another of them controls is
// left out.
func (s *Snapshot) Workloads() (workloads []client.Object) {
	for _, kind := range isolation.AssessedKinds {
		empty, _ := kinds.New(kind)
		if _, makesPods := policy.WorkloadKinds[kind.GroupKind()]; !makesPods && kind.GroupKind() != policy.PodKind {
			continue
		}
		objects, _ := s.Read(empty.(client.Object))
		workloads = append(workloads, slices.DeleteFunc(objects, func(object client.Object) bool {
			controller := ptr.Deref(metav1.GetControllerOf(object), metav1.OwnerReference{})
			_, controlled := policy.WorkloadKinds[schema.FromAPIVersionAndKind(controller.APIVersion, controller.Kind).GroupKind()]
			return controlled || object.GetDeletionTimestamp() != nil || s.TenantOf(object.GetNamespace()) == nil
		})...)
	}
	return workloads
}
