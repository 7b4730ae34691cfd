package tenancy

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// RBAC lets owners patch only their own namespaces. The configuration's namespaceAppliers may patch any, so the rules in this
// file are all that stands between them and the namespaces of others.

// MutateNamespaceUpdate completes the membership and the managed metadata of an updated namespace. It
// never denies: ValidateNamespaceUpdate does that, on the final object.
func (m *Model) MutateNamespaceUpdate(caller Caller, old, updated *metav1.ObjectMeta, now time.Time) {
	if old.DeletionTimestamp != nil {
		return
	}
	replaced := Replaces(old, updated) && restoreReplaced(old, updated)
	CopyRecords(old, updated)
	switch m.Classify(caller) {
	case Administrator:
		m.completeMove(caller, old, updated, now)
	case TenantUser:
		stored, tenant := membershipOf(old), m.Resolve(ReferenceOf(old))
		if tenant != nil && stored.consistent() && m.owns(caller, tenant) && membershipOf(updated).keepsPartOf(stored) {
			stored.applyTo(updated)
			m.completeMetadata(caller, tenant, old, updated)
		}
	case Outsider:
		if tenant := m.Resolve(ReferenceOf(old)); tenant != nil && replaced {
			m.completeMetadata(caller, tenant, old, updated)
		}
	}
	m.carryIsolation(old, updated)
	if tenant := m.Resolve(ReferenceOf(updated)); tenant != nil && ReferenceOf(old) != tenant.Reference() {
		tenant.Heir.Record(updated)
	}
}

// Replaces reports whether an update sends a whole manifest, as kubectl replace does, and not a change to the stored object.
// It is for mutation: after that, the API server fills in what tells them apart.
func Replaces(old, updated *metav1.ObjectMeta) bool {
	return old != nil && updated != nil && !old.CreationTimestamp.IsZero() && updated.CreationTimestamp.IsZero() && updated.UID == ""
}

// restoreReplaced puts back what Tenure had added to a manifest, unless that now names another Tenant.
func restoreReplaced(old, updated *metav1.ObjectMeta) (restored bool) {
	stored, asked := membershipOf(old), membershipOf(updated)
	if stored.reference().Name == "" || !asked.absent() && !asked.keepsPartOf(stored) || asked.labelled && asked.label != stored.label {
		return false
	}
	stored.applyTo(updated)
	keys := ManagedKeys(old)
	if old.Labels[v1beta2.CordonedLabel] == v1beta2.CordonedWhileRetained {
		keys.Labels[v1beta2.CordonedLabel] = ""
	}
	restoreKeys(old, updated, *keys)
	return true
}

// completeMove fills in the membership that an administrator leaves out.
func (m *Model) completeMove(caller Caller, old, updated *metav1.ObjectMeta, now time.Time) {
	stored, asked := membershipOf(old), membershipOf(updated)
	if stored.consistent() && asked.label != stored.label && equality.Semantic.DeepEqual(asked.references, stored.references) {
		// The label alone says where the namespace goes.
		updated.OwnerReferences = slices.DeleteFunc(slices.Clone(updated.OwnerReferences), isTenantReference)
		asked.references = nil
	}
	if asked.uid == stored.uid && (!stored.retained() || asked.label != stored.label) {
		// The annotation goes with the label. One that was ignored so far must not start to count by accident.
		delete(updated.Annotations, v1beta2.TenantUIDAnnotation)
	}
	target := m.targetOf(membershipOf(updated))
	switch tenant := target.Tenant; {
	case asked.label != stored.label && len(asked.references) == 0 && m.tenants[asked.label] == nil && m.mayRetain(caller, updated) &&
		!builtInNamespaces.Has(old.Name):
		m.assign(updated, now)
		return
	case tenant == nil || !target.Allowed() || tenant.Name == stored.label && m.withholds(old):
		if asked.uid == "" && len(asked.references) == 0 && asked.label == stored.label && m.awaitsTenant(old) {
			stored.applyTo(updated)
		}
		return
	case stored.reference() == tenant.Reference():
		// Only the leader converts, or replicas that disagree would undo each other's work.
		tenant.membership(stored.retained()).applyTo(updated)
	case builtInNamespaces.Has(old.Name) && asked.equal(stored):
		// The label was there already, and anyone may have set it.
		return
	default:
		tenant.membershipFor(old.Name).applyTo(updated)
	}
	m.completeMetadata(caller, target.Tenant, old, updated)
}

// ValidateNamespaceUpdate validates an update of a namespace or of one of its subresources.
func (m *Model) ValidateNamespaceUpdate(caller Caller, subresource string, old, updated *metav1.ObjectMeta) Verdict {
	class, stored, asked := m.Classify(caller), membershipOf(old), membershipOf(updated)
	tenant := m.Resolve(ReferenceOf(old))
	verdict := Verdict{Tenant: tenant}
	// Only the stored object says whether it is terminating: the submitted one is the caller's word.
	terminating, finalizing := old.DeletionTimestamp != nil, subresource == "finalize"

	switch {
	case class == TenantUser && (tenant == nil || !m.owns(caller, tenant)):
		verdict.Concealed = true
		verdict.deny(ReasonNamespacePatch, "", "the namespace %q is in no Tenant that %q owns", old.Name, caller.Name)
	case terminating || finalizing:
		if !asked.equal(stored) {
			verdict.deny(ReasonNamespacePatch, tenantField,
				"the label, the Tenant reference and the UID annotation cannot change while a namespace is terminating or being finalized")
		}
	case m.awaitsTenant(old) && m.Confines(caller):
		denyRetained(&verdict, old)
	case class == Administrator && (m.awaitsTenant(old) || m.withholds(old)) && asked.equal(stored):
	case class == Administrator && m.isAssigned(updated):
		return Verdict{}
	case class == Administrator:
		verdict = m.validateMove(tenant, stored, asked)
		if verdict.Tenant != tenant {
			return verdict
		}
	case !stored.consistent():
		denyInconsistent(&verdict)
	case !asked.equal(stored):
		verdict.deny(ReasonNamespacePatch, tenantField,
			"only an administrator, or someone who may update all Tenants, may add a namespace to a Tenant, move it or release it; "+
				"keep the label, the owner reference and the UID annotation as they are")
	}

	// Deletion must always be able to finish, but it is no way around the metadata rules: Pods may still run.
	ends := (terminating || finalizing) && sameMetadata(old, updated) || terminating && !m.Confines(caller)
	if tenant != nil && verdict.Allowed() && !ends {
		m.checkNamespace(&verdict, caller, old, updated)
	}
	return verdict
}

// ValidateNamespaceDelete validates the deletion of a namespace. Who may delete is left to RBAC.
func (m *Model) ValidateNamespaceDelete(caller Caller, namespace *metav1.ObjectMeta) Verdict {
	class, stored := m.Classify(caller), membershipOf(namespace)
	verdict := Verdict{Tenant: m.Resolve(ReferenceOf(namespace))}
	switch {
	case namespace.DeletionTimestamp != nil || class == Administrator:
	case !stored.consistent() && (m.tenants[stored.label] != nil || m.referencesLiveTenant(namespace)):
		denyInconsistent(&verdict)
	case m.Confines(caller) && m.awaitsTenant(namespace):
		denyRetained(&verdict, namespace)
	case verdict.Tenant != nil:
		verdict.Tenant.checkCordon(&verdict, m.Confines(caller))
	}
	return verdict
}

// validateMove validates the membership that an administrator leaves. Its verdict names the resulting Tenant.
func (m *Model) validateMove(current *Tenant, stored, asked membership) Verdict {
	verdict := m.targetOf(asked)
	target := verdict.Tenant
	switch {
	case !verdict.Allowed():
		verdict.Tenant = current
	case target == nil && asked.uid != "" && !asked.equal(stored):
		verdict.deny(ReasonNamespacePatch, uidField, "needs the label "+v1beta2.TenantLabel+"; set both or neither")
	case target == nil:
	case !asked.matches(target) && (!asked.equal(stored) || !stored.consistent()):
		verdict.deny(ReasonNamespacePatch, referencesField,
			"the label and either one plain owner reference or the UID annotation must both name the Tenant; to release "+
				"the namespace, remove them all")
	case target != current:
		target.checkAcceptsNamespaces(&verdict)
	}
	return verdict
}

// targetOf returns the Tenant that the label, the reference or both name.
func (m *Model) targetOf(asked membership) Verdict {
	var verdict Verdict
	if asked.absent() {
		return verdict
	}
	name, referenced := asked.label, len(asked.references) > 0
	if !asked.labelled {
		name = asked.references[0].Name
	}
	switch tenant := m.tenants[name]; {
	case len(asked.references) > 1:
		verdict.deny(ReasonNamespacePatch, referencesField, "has %d references to Tenants; a namespace has one", len(asked.references))
	case referenced && asked.references[0].Name != name:
		verdict.deny(ReasonNamespacePatch, tenantField,
			"is %q, but the owner reference names %q; to move the namespace, remove that reference in the same request",
			name, asked.references[0].Name)
	case tenant == nil:
		verdict.deny(ReasonNamespacePatch, tenantField, "the Tenant %q does not exist", name)
	case referenced && asked.references[0].UID != tenant.UID:
		verdict.deny(ReasonNamespacePatch, referencesField,
			"has the UID %q, but the Tenant %q has %q; leave the reference out to have it filled in", asked.references[0].UID, name, tenant.UID)
	case asked.retained() && asked.uid != tenant.UID:
		verdict.deny(ReasonNamespacePatch, uidField,
			"has the UID %q, but the Tenant %q has %q; leave the annotation out to have it filled in", asked.uid, name, tenant.UID)
	default:
		verdict.Tenant = tenant
	}
	return verdict
}

func (m *Model) referencesLiveTenant(object *metav1.ObjectMeta) bool {
	return slices.ContainsFunc(membershipOf(object).references, func(reference metav1.OwnerReference) bool {
		return m.Resolve(Reference{Name: reference.Name, UID: reference.UID}) != nil
	})
}

func denyInconsistent(verdict *Verdict) {
	verdict.deny(ReasonNamespacePatch, tenantField,
		"the label and the Tenant reference disagree; only an administrator of the CapsuleConfiguration may change or delete this namespace")
}

// NeedsAdministrator reports whether a write of a Namespace is about its membership, in a way that the caller's class does not allow.
// old is nil on create.
func (m *Model) NeedsAdministrator(caller Caller, old, updated *metav1.ObjectMeta) bool {
	class, stored, asked := m.Classify(caller), membershipOf(old), membershipOf(updated)
	switch tenant := m.tenants[asked.label]; {
	case class == Administrator || caller.ReplicatesForTenant() || stored.absent() && asked.absent():
		return false
	case old != nil && (stored.label != asked.label || m.awaitsTenant(old)):
		return true
	case old != nil && !stored.consistent():
		// An edit of something else must not turn a stray label into membership.
		return !stored.equal(asked)
	case class == TenantUser:
		return tenant == nil || !m.owns(caller, tenant)
	}
	return old == nil || !stored.equal(asked)
}
