package admit

import (
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
	"github.com/tenure-project/tenure/internal/core/replication"
	"github.com/tenure-project/tenure/internal/core/served"
)

// Cluster answers the few questions that the model cannot, and is asked only when a decision depends on one. If it
// cannot answer, it says that there is nothing, and its owner must not rely on the Result.
type Cluster interface {
	policy.Cluster
	// Served returns the resources that the API server serves.
	Served() served.Resources
	// Namespace returns a namespace as it is stored now, or nil.
	Namespace(name string) *corev1.Namespace
	// Object returns a stored object whole, or nil.
	Object(kind schema.GroupVersionKind, namespace, name string) *unstructured.Unstructured
	ResourceQuotas(namespace string) []corev1.ResourceQuota
	ResourcePools() []v1beta2.ResourcePool
	// GlobalResourceQuota returns nil if there is none of that name.
	GlobalResourceQuota(name string) *v1beta2.GlobalResourceQuota
	// Used returns what is stored and reserved under a budget.
	Used(*budget.Budget, []budget.Target) corev1.ResourceList
	// Trackers returns the replications whose inventories list an object.
	Trackers(replication.Key) []replication.Replication
	// Allows asks the API server's authorizers.
	Allows(authenticationv1.UserInfo, authorizationv1.ResourceAttributes) bool
}
