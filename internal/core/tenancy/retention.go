package tenancy

import (
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

// The garbage collector deletes whatever has an owner reference to a deleted Tenant. So an object that is to outlive
// its Tenant names it in an annotation instead.

// RetainNamespaces makes that the default for Tenants without a deletionPolicy. Call it before the first Tenant is set.
func (m *Model) RetainNamespaces() { m.retains = true }

func (m *Model) retainsFor(tenant *Tenant) bool {
	declared := tenant.Spec.DeletionPolicy
	return declared == v1beta2.DeletionPolicyRetain || declared == "" && (m.retains || tenant.Err != nil)
}

// ValidateTenantDelete validates the deletion of a Tenant, whoever asks, and warns what becomes of its namespaces. Unless settled,
// the manager has yet to bring some of them in line with a new policy.
func (m *Model) ValidateTenantDelete(object *v1beta2.Tenant) (verdict Verdict, settled bool) {
	verdict.Tenant = CompileTenant(object, m.classes...)
	if verdict.Tenant.Spec.PreventDeletion {
		verdict.deny(noEvent, "", "spec.preventDeletion is true; set it to false before deleting the Tenant")
	}
	if !verdict.Allowed() || object.DeletionTimestamp != nil {
		return verdict, true
	}
	var kept, deleted []string
	for _, name := range m.Members(verdict.Tenant) {
		switch namespace := m.namespaces[name]; {
		case namespace.DeletionTimestamp != nil || builtInNamespaces.Has(name):
		case membershipOf(namespace).retained():
			kept = append(kept, name)
		default:
			deleted = append(deleted, name)
		}
	}
	retains := m.retainsFor(verdict.Tenant)
	warn := func(names []string, fate string) {
		if len(names) > 0 {
			verdict.Warnings = append(verdict.Warnings,
				policy.Warning{Detail: fmt.Sprintf("%d namespace(s) of the Tenant %q %s: %s", len(names), object.Name, fate, policy.Enumerate(names))})
		}
	}
	if retains && len(deleted) > 0 {
		verdict.deny(noEvent, "", "the garbage collector could still delete %s; wait until the Tenant is Ready, "+
			"or set spec.deletionPolicy to Delete", policy.Enumerate(deleted))
		return verdict, false
	}
	warn(kept, "will be kept, and frozen until a Tenant of this name with an owner in common exists")
	warn(deleted, "will be deleted with all their contents, unless you orphan them")
	return verdict, retains || len(kept) == 0
}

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

// Deletes reports whether deleting the Tenant deletes one of its namespaces. If the policy and the namespace disagree on
// retention, the namespace stays.
func (t *Tenant) Deletes(member *metav1.ObjectMeta) bool {
	return !t.Retains && !membershipOf(member).retained()
}

// awaitsTenant reports whether a namespace is retained and its Tenant absent.
func (m *Model) awaitsTenant(namespace *metav1.ObjectMeta) bool {
	found := membershipOf(namespace)
	return found.retained() && m.Resolve(found.reference()) == nil
}

// Freeze is for a namespace that has no Tenant. If it is retained, the cordon label sends its writes to checkRetained.
func Freeze(namespace *metav1.ObjectMeta, now time.Time) {
	if !membershipOf(namespace).retained() {
		liftRetentionCordon(namespace.Labels)
		return
	}
	if namespace.Labels[v1beta2.CordonedLabel] != "true" {
		metav1.SetMetaDataLabel(namespace, v1beta2.CordonedLabel, v1beta2.CordonedWhileRetained)
	}
	if retainedSince(namespace).IsZero() {
		metav1.SetMetaDataAnnotation(namespace, v1beta2.RetainedSinceAnnotation, now.UTC().Format(time.RFC3339))
	}
}

// accessGrace is how long a Tenant's roles outlast it. That bridges a replacement or a restore.
const accessGrace = 10 * time.Minute

// AccessEnds returns when a frozen namespace loses its generated RoleBindings, and false for any other.
func AccessEnds(namespace *metav1.ObjectMeta) (_ time.Time, frozen bool) {
	since := retainedSince(namespace)
	return since.Add(accessGrace), !since.IsZero() && membershipOf(namespace).retained()
}

func retainedSince(namespace *metav1.ObjectMeta) time.Time {
	// It is zero if there is none.
	since, _ := time.Parse(time.RFC3339, namespace.Annotations[v1beta2.RetainedSinceAnnotation])
	return since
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
	if m.Confines(write.Caller) && namespace.DeletionTimestamp == nil || !ends && !write.Caller.IsKubernetes() {
		denyRetained(verdict, namespace)
	}
}

func denyRetained(verdict *Verdict, namespace *metav1.ObjectMeta) {
	if strings.HasPrefix(namespace.Annotations[v1beta2.TenantUIDAnnotation], assignedPrefix) {
		verdict.deny(noEvent, "", "the namespace %q waits for the Tenant %q, and is frozen until that exists",
			namespace.Name, namespace.Labels[v1beta2.TenantLabel])
		return
	}
	verdict.deny(noEvent, "", "the namespace %q is retained for the Tenant %q, and frozen until an administrator brings that back "+
		"with an owner in common, or moves or releases the namespace", namespace.Name, namespace.Labels[v1beta2.TenantLabel])
}

// IsKubernetes reports whether the caller is one of the cluster's own components.
func (c Caller) IsKubernetes() bool {
	return c.inAny([]string{KubeSystemAccounts, user.NodesGroup}) ||
		slices.Contains([]string{user.APIServerUser, user.KubeControllerManager, user.KubeScheduler}, c.Name)
}
