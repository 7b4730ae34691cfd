package tenancy

import (
	"fmt"
	"maps"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

// The garbage collector runs under one of these names, depending on the controller manager's flags.
const (
	GarbageCollector  = "system:serviceaccount:kube-system:generic-garbage-collector"
	ControllerManager = "system:kube-controller-manager"
)

// CordonedSubresources change a workload, so a cordon covers them too.
var CordonedSubresources = []string{"scale", "resize", "eviction", "ephemeralcontainers"}

// Write is a write to an object inside a namespace.
type Write struct {
	Caller      Caller
	Resource    schema.GroupResource
	Subresource string
	Namespace   string
	// Cordoned says that the namespace carries the cordon label.
	Cordoned bool
	// Old is nil on create, and New on delete.
	Old, New *metav1.ObjectMeta
	// OnlyReleases says that an update does nothing but remove owner references and finalizers.
	OnlyReleases bool
}

// ValidateWrite validates a write inside a namespace.
func (m *Model) ValidateWrite(write Write) Verdict {
	verdict := Verdict{Tenant: m.TenantOf(write.Namespace)}
	class := m.Classify(write.Caller)

	if m.Confines(write.Caller) && verdict.Tenant != nil && !exemptFromCordon.Has(write.Resource) {
		verdict.Tenant.checkClassInForce(&verdict)
		if write.Cordoned && verdict.Allowed() {
			verdict.deny(noEvent, "", "the namespace %q is cordoned (label %s), so %s cannot change anything in it",
				write.Namespace, v1beta2.CordonedLabel, confinedName[class])
		}
	}
	m.checkRetained(&verdict, class, write)
	if write.Cordoned && m.followsOtherNamespace(write) {
		verdict.deny(noEvent, "", "the namespace %q is cordoned, so the end of another one deletes nothing in it", write.Namespace)
	}
	if write.Subresource != "" {
		return verdict
	}
	if class != Administrator && (IsManaged(write.Old) || IsManaged(write.New)) && !m.isCleanup(write) {
		verdict.deny(noEvent, "metadata.labels["+v1beta2.ManagedByLabel+"]", ManagedDenial)
	}
	if write.Resource == (schema.GroupResource{Resource: "serviceaccounts"}) && write.New != nil && verdict.Tenant != nil {
		m.checkPromotion(&verdict, write)
	}
	return verdict
}

// followsOtherNamespace reports whether the garbage collector deletes an object for the one kind of owner that a tenant user can
// delete from outside its namespace.
func (m *Model) followsOtherNamespace(write Write) bool {
	namespace := m.namespaces[write.Namespace]
	return write.New == nil && write.Caller.IsGarbageCollector() && namespace != nil && namespace.DeletionTimestamp == nil &&
		slices.ContainsFunc(write.Old.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.Kind == policy.NamespaceKind.Kind })
}

var confinedName = map[Class]string{TenantUser: "tenant users", Outsider: "callers without cluster-wide rights"}

// ValidateBinding validates the subjects that a write adds to a RoleBinding.
func (m *Model) ValidateBinding(caller Caller, namespace string, old, updated []rbacv1.Subject) Verdict {
	verdict := Verdict{Tenant: m.TenantOf(namespace)}
	if verdict.Tenant == nil || !m.Confines(caller) {
		return verdict
	}
	for i, subject := range updated {
		named := func(stored rbacv1.Subject) bool { return stored.Kind == subject.Kind && stored.Name == subject.Name }
		if slices.ContainsFunc(Unauthenticated, named) && !slices.ContainsFunc(old, named) {
			verdict.deny(ReasonForbiddenSubject, fmt.Sprintf("subjects[%d]", i),
				"%q is anyone who can reach the API server, with no credential; only an administrator may bind it", subject.Name)
		}
	}
	return verdict
}

// Unauthenticated are the subjects that name callers without a credential.
var Unauthenticated = []rbacv1.Subject{
	{Kind: rbacv1.UserKind, Name: user.Anonymous}, {Kind: rbacv1.GroupKind, Name: user.AllUnauthenticated},
}

// Events keep flowing under a cordon, and an access review only looks like a write.
var exemptFromCordon = sets.New(policy.Events...).Insert(
	schema.GroupResource{Group: "authorization.k8s.io", Resource: "localsubjectaccessreviews"})

// ManagedDenial is said of the label of an object that is reserved to administrators.
const ManagedDenial = `"` + v1beta2.ManagedByController +
	`" reserves this object to the administrators of the CapsuleConfiguration; change the Tenant instead`

// IsCordoned reports whether a namespace, which may be nil, has the label that sends all its writes to admission.
func IsCordoned(namespace *metav1.ObjectMeta) bool {
	value := metadataOf(namespace).Labels[v1beta2.CordonedLabel]
	return value == "true" || value == v1beta2.CordonedWhileRetained
}

// IsManaged reports whether an object is reserved to administrators.
func IsManaged(object *metav1.ObjectMeta) bool {
	return object != nil && object.Labels[v1beta2.ManagedByLabel] == v1beta2.ManagedByController
}

// IsGarbageCollector reports whether the caller is Kubernetes' garbage collector.
func (c Caller) IsGarbageCollector() bool {
	return c.Name == GarbageCollector || c.Name == ControllerManager
}

// isCleanup reports whether a write to a managed object follows from the end of its namespace or owner.
func (m *Model) isCleanup(write Write) bool {
	if write.New != nil {
		return write.Caller.IsGarbageCollector() && write.OnlyReleases
	}
	namespace := m.namespaces[write.Namespace]
	if namespace == nil || namespace.DeletionTimestamp != nil {
		return true
	}
	generator := GeneratorOf(write.Old)
	owner := m.Resolve(generator)
	if found := membershipOf(namespace); owner == nil && found.retained() && found.label == generator.Name {
		// A restored object still references the old Tenant, and waits to be adopted by the new one.
		return false
	}
	return write.Caller.IsGarbageCollector() && (owner == nil || owner.Terminating)
}

func (m *Model) checkPromotion(verdict *Verdict, write Write) {
	tenant := verdict.Tenant
	for _, key := range []string{v1beta2.OwnerPromotionLabel, v1beta2.RulePromotionLabel} {
		// Any label can move an account from one promotion of a rule to another.
		before, after := metadataOf(write.Old).Labels, write.New.Labels
		unchanged := maps.Equal(before, after) || (key == v1beta2.OwnerPromotionLabel && sameEntry(before, after, key))
		if _, set := after[key]; !set || unchanged {
			continue
		}
		path := "metadata.labels[" + key + "]"
		if !m.config.Spec.AllowServiceAccountPromotion {
			verdict.deny(noEvent, path, "promotion is off; it needs spec.allowServiceAccountPromotion in the CapsuleConfiguration")
		}
		if key == v1beta2.OwnerPromotionLabel && !tenant.allowsPromotion() {
			verdict.deny(noEvent, path, "promotion is off; it needs spec.permissions.allowOwnerPromotion in the Tenant")
		}
		if !m.ownsBy(write.Caller, tenant, func(route Route) bool { return route.Kind != Promoted }) {
			verdict.deny(ReasonPromotionDenied, path, "%q may not promote; only an owner who was not promoted itself may", write.Caller.Name)
		}
	}
}
