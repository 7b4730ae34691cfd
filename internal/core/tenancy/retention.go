package tenancy

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// The garbage collector follows an owner reference whatever Tenure thinks, so what is to outlive
// its Tenant has an annotation instead.

// RetainNamespaces makes the model give out that form. Call it before the first Tenant is set.
func (m *Model) RetainNamespaces() { m.retains = true }

// Tie gives a namespace the Tenant's membership, in the form that this replica wants.
func (t *Tenant) Tie(namespace *metav1.ObjectMeta) {
	wanted, stored := t.membershipFor(namespace.Name), membershipOf(namespace)
	if !wanted.retained() && !stored.retained() && stored.reference() == t.Reference() {
		// A reference in an older spelling does as well.
		wanted.references = stored.references
	}
	wanted.putOn(namespace)
}

// Own ties a generated object to the Tenant.
func (t *Tenant) Own(object *metav1.ObjectMeta) {
	wanted := t.membership(t.Retains)
	for i := range wanted.references {
		wanted.references[i].Controller, wanted.references[i].BlockOwnerDeletion = new(true), new(true)
	}
	wanted.tie(object)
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

// Outlasts reports whether the Tenant must stay for as long as one of its namespaces is as it is.
func (t *Tenant) Outlasts(member *metav1.ObjectMeta) bool {
	if t.Retains {
		// Only until the garbage collector has nothing to follow.
		return t.membershipFor(member.Name).retained() && !membershipOf(member).retained()
	}
	return !t.Terminating || t.Ends(member)
}

// Ends reports whether deleting the Tenant deletes one of its namespaces. If the flag and the membership disagree, it stays.
func (t *Tenant) Ends(member *metav1.ObjectMeta) bool {
	return !t.Retains && !membershipOf(member).retained()
}

// awaitsTenant reports whether a namespace is retained and its Tenant absent.
func (m *Model) awaitsTenant(namespace *metav1.ObjectMeta) bool {
	found := membershipOf(namespace)
	return found.retained() && m.Resolve(found.reference()) == nil
}

// CordonIfRetained is for a namespace that has no Tenant. The cordon brings its writes before checkAbsence.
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

// checkAbsence validates a write in a namespace whose policies went with its Tenant. What runs is kept
// running, and what ends can end.
func (m *Model) checkAbsence(verdict *Verdict, class Class, write Write) {
	namespace := m.namespaces[write.Namespace]
	if !m.awaitsTenant(namespace) || class == Administrator || exemptFromCordon.Has(write.Resource) {
		return
	}
	ends := write.New == nil || write.New.DeletionTimestamp != nil && write.Old != nil && write.Old.DeletionTimestamp != nil || write.Subresource == "eviction"
	if class == TenantUser && namespace.DeletionTimestamp == nil || !ends && !write.Caller.isKubernetes() {
		denyAbsence(verdict, namespace)
	}
}

func denyAbsence(verdict *Verdict, namespace *metav1.ObjectMeta) {
	verdict.deny(noEvent, "", fmt.Sprintf("the namespace %q is retained for the Tenant %q, and frozen until an administrator brings that back or releases it",
		namespace.Name, namespace.Labels[v1beta2.TenantLabel]))
}

// isKubernetes reports whether the caller is one of the cluster's own components.
func (c Caller) isKubernetes() bool {
	return c.inAny([]string{KubeSystemAccounts, user.NodesGroup}) ||
		slices.Contains([]string{user.APIServerUser, user.KubeControllerManager, user.KubeScheduler}, c.Name)
}
