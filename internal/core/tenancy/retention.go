package tenancy

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// The garbage collector deletes whatever has an owner reference to a deleted Tenant. So an object that is to outlive
// its Tenant names it in an annotation instead.

// RetainNamespaces makes the model use the annotation. Call it before the first Tenant is set.
func (m *Model) RetainNamespaces() { m.retains = true }

// SetMembership gives a namespace the Tenant's membership, in the form that this replica wants.
func (t *Tenant) SetMembership(namespace *metav1.ObjectMeta) {
	wanted, stored := t.membershipFor(namespace.Name), membershipOf(namespace)
	if !wanted.retained() && !stored.retained() && stored.reference() == t.Reference() {
		// A reference in an older spelling does as well.
		wanted.references = stored.references
	}
	wanted.applyTo(namespace)
}

// SetOwner makes the Tenant the owner of a generated object.
func (t *Tenant) SetOwner(object *metav1.ObjectMeta) {
	wanted := t.membership(t.Retains)
	for i := range wanted.references {
		wanted.references[i].Controller, wanted.references[i].BlockOwnerDeletion = new(true), new(true)
	}
	wanted.setReference(object)
}

// GeneratorOf returns the Tenant that generated an object. Anyone can write the annotation, so it
// counts only under the label that reserves the object to administrators.
func GeneratorOf(object metav1.Object) Reference {
	found := membershipOf(&metav1.ObjectMeta{OwnerReferences: object.GetOwnerReferences()})
	if labels := object.GetLabels(); labels[v1beta2.ManagedByLabel] == v1beta2.ManagedByController {
		found.label, found.uid = labels[v1beta2.TenantObjectLabel], types.UID(object.GetAnnotations()[v1beta2.TenantUIDAnnotation])
	}
	return found.reference()
}

// WaitsFor reports whether the Tenant must keep its finalizer because of this namespace.
func (t *Tenant) WaitsFor(member *metav1.ObjectMeta) bool {
	if t.Retains {
		// Only until the owner reference has been replaced by the annotation.
		return t.membershipFor(member.Name).retained() && !membershipOf(member).retained()
	}
	return !t.Terminating || t.Deletes(member)
}

// Deletes reports whether deleting the Tenant deletes one of its namespaces. If the flag and the namespace disagree on
// retention, the namespace stays.
func (t *Tenant) Deletes(member *metav1.ObjectMeta) bool {
	return !t.Retains && !membershipOf(member).retained()
}

// awaitsTenant reports whether a namespace is retained and its Tenant absent.
func (m *Model) awaitsTenant(namespace *metav1.ObjectMeta) bool {
	found := membershipOf(namespace)
	return found.retained() && m.Resolve(found.reference()) == nil
}

// CordonIfRetained is for a namespace that has no Tenant. The cordon label sends its writes to checkRetained.
func CordonIfRetained(namespace *metav1.ObjectMeta) {
	switch {
	case !membershipOf(namespace).retained():
		liftRetentionCordon(namespace.Labels)
	case namespace.Labels[v1beta2.CordonedLabel] != "true":
		metav1.SetMetaDataLabel(namespace, v1beta2.CordonedLabel, v1beta2.CordonedWhileRetained)
	}
}

func liftRetentionCordon(labels map[string]string) {
	if labels[v1beta2.CordonedLabel] == v1beta2.CordonedWhileRetained {
		delete(labels, v1beta2.CordonedLabel)
	}
}

// checkRetained validates a write in a namespace whose policies went with its Tenant. Kubernetes may keep its workloads
// running, and deletions may finish.
func (m *Model) checkRetained(verdict *Verdict, class Class, write Write) {
	namespace := m.namespaces[write.Namespace]
	if !m.awaitsTenant(namespace) || class == Administrator || exemptFromCordon.Has(write.Resource) {
		return
	}
	ends := write.New == nil || write.New.DeletionTimestamp != nil && write.Old != nil && write.Old.DeletionTimestamp != nil ||
		write.Subresource == "eviction"
	if m.Confines(write.Caller) && namespace.DeletionTimestamp == nil || !ends && !write.Caller.isKubernetes() {
		denyRetained(verdict, namespace)
	}
}

func denyRetained(verdict *Verdict, namespace *metav1.ObjectMeta) {
	verdict.deny(noEvent, "",
		"the namespace %q is retained for the Tenant %q, and frozen until an administrator brings that back or releases it",
		namespace.Name, namespace.Labels[v1beta2.TenantLabel])
}

// isKubernetes reports whether the caller is one of the cluster's own components.
func (c Caller) isKubernetes() bool {
	return c.inAny([]string{KubeSystemAccounts, user.NodesGroup}) ||
		slices.Contains([]string{user.APIServerUser, user.KubeControllerManager, user.KubeScheduler}, c.Name)
}
