package tenancy

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// Tenant users hold patch on every namespace, so that server-side apply can create one. The rules
// in this file are therefore all that stands between them and the namespaces of others.

// Restore completes the marks and the managed metadata of an updated namespace. It
// never refuses: JudgeUpdate does that, on the final object.
func (m *Model) Restore(caller Caller, old, updated *metav1.ObjectMeta) {
	if old.DeletionTimestamp != nil {
		return
	}
	switch m.Classify(caller) {
	case Administrator:
		m.completeMove(caller, old, updated)
	case TenantUser:
		stored, tenant := marksOf(old), m.Resolve(ReferenceOf(old))
		if tenant != nil && stored.consistent() && m.owns(caller, tenant) && marksOf(updated).keep(stored) {
			stored.putOn(updated)
			m.completeMetadata(caller, tenant, old, updated)
		}
	case Outsider:
	}
}

// completeMove fills in the marks that an administrator leaves out.
func (m *Model) completeMove(caller Caller, old, updated *metav1.ObjectMeta) {
	stored, asked := marksOf(old), marksOf(updated)
	switch {
	case asked.uid == stored.uid && !stored.retained():
		// It meant nothing, and must not come to mean something.
		delete(updated.Annotations, v1beta2.TenantUIDAnnotation)
	case asked.uid == stored.uid && asked.absent():
		stored.putOn(updated)
	}
	target := m.targetOf(marksOf(updated))
	switch tenant := target.Tenant; {
	case tenant == nil || !target.Allowed():
		if asked.uid == "" && len(asked.references) == 0 && asked.label == stored.label && m.awaitsTenant(old) {
			stored.putOn(updated)
		}
		return
	case stored.reference() == tenant.Reference():
		// Only the leader converts, or replicas that disagree would undo each other's work.
		tenant.marks(stored.retained()).putOn(updated)
	case builtInNamespaces.Has(old.Name) && asked.equal(stored):
		// The label was there already, and who knows whose it is.
		return
	default:
		tenant.marksFor(old.Name).putOn(updated)
	}
	m.completeMetadata(caller, target.Tenant, old, updated)
}

// JudgeUpdate judges an update of a namespace or of one of its subresources.
func (m *Model) JudgeUpdate(caller Caller, subresource string, old, updated *metav1.ObjectMeta) Verdict {
	class, stored, asked := m.Classify(caller), marksOf(old), marksOf(updated)
	tenant := m.Resolve(ReferenceOf(old))
	verdict := Verdict{Tenant: tenant}
	// Only the stored object says whether it is terminating: the submitted one is the caller's word.
	terminating, finalizing := old.DeletionTimestamp != nil, subresource == "finalize"

	switch {
	case class == TenantUser && (tenant == nil || !m.owns(caller, tenant)):
		verdict.Concealed = true
		verdict.refuse(ReasonNamespacePatch, "", fmt.Sprintf("the namespace %q is in no Tenant that %q owns", old.Name, caller.Name))
	case terminating || finalizing:
		if !asked.equal(stored) {
			verdict.refuse(ReasonNamespacePatch, tenantField, "the label, the Tenant reference and the UID annotation cannot change while a namespace is terminating or being finalized")
		}
	case class == Administrator && m.awaitsTenant(old) && asked.equal(stored):
	case class == Administrator:
		if verdict = m.judgeMove(tenant, stored, asked); verdict.Tenant != tenant {
			return verdict
		}
	case !stored.consistent():
		refuseInconsistent(&verdict)
	case !asked.equal(stored):
		verdict.refuse(ReasonNamespacePatch, tenantField,
			"only an administrator of the CapsuleConfiguration may add a namespace to a Tenant, move it or release it; keep the label, the owner reference and the UID annotation as they are")
	}

	// Deletion must always be able to finish, but finalize is no way around the metadata rules.
	if tenant == nil || !verdict.Allowed() || terminating || (finalizing && sameMetadata(old, updated)) {
		return verdict
	}
	tenant.checkCordon(&verdict, class)
	tenant.checkNamespaceMetadata(&verdict, class, old, updated)
	m.checkNamespaceRules(&verdict, caller, old, updated)
	return verdict
}

// JudgeDelete judges the deletion of a namespace. Who may delete is left to RBAC.
func (m *Model) JudgeDelete(caller Caller, namespace *metav1.ObjectMeta) Verdict {
	class, stored := m.Classify(caller), marksOf(namespace)
	verdict := Verdict{Tenant: m.Resolve(ReferenceOf(namespace))}
	switch {
	case namespace.DeletionTimestamp != nil || class == Administrator:
	case !stored.consistent() && (m.tenants[stored.label] != nil || m.referencesLiveTenant(namespace)):
		refuseInconsistent(&verdict)
	case class == TenantUser && m.awaitsTenant(namespace):
		refuseAbsence(&verdict, namespace)
	case verdict.Tenant != nil:
		verdict.Tenant.checkCordon(&verdict, class)
	}
	return verdict
}

// judgeMove judges the marks that an administrator leaves. Its verdict names the resulting Tenant.
func (m *Model) judgeMove(current *Tenant, stored, asked marks) Verdict {
	verdict := m.targetOf(asked)
	target := verdict.Tenant
	switch {
	case !verdict.Allowed():
		verdict.Tenant = current
	case target == nil && asked.uid != "" && !asked.equal(stored):
		verdict.refuse(ReasonNamespacePatch, uidField, "needs the label "+v1beta2.TenantLabel+"; set both or neither")
	case target == nil:
	case !asked.areThoseOf(target) && (!asked.equal(stored) || !stored.consistent()):
		verdict.refuse(ReasonNamespacePatch, referencesField,
			"the label and either one plain owner reference or the UID annotation must both name the Tenant; to release the namespace, remove them all")
	case target != current:
		target.checkAcceptsNamespaces(&verdict)
	}
	return verdict
}

// targetOf returns the Tenant that the label, the reference or both name.
func (m *Model) targetOf(asked marks) Verdict {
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
		verdict.refuse(ReasonNamespacePatch, referencesField, fmt.Sprintf("has %d references to Tenants; a namespace has one", len(asked.references)))
	case referenced && asked.references[0].Name != name:
		verdict.refuse(ReasonNamespacePatch, tenantField, fmt.Sprintf(
			"is %q, but the owner reference names %q; to move the namespace, remove that reference in the same request", name, asked.references[0].Name))
	case tenant == nil:
		verdict.refuse(ReasonNamespacePatch, tenantField, fmt.Sprintf("the Tenant %q does not exist", name))
	case referenced && asked.references[0].UID != tenant.UID:
		verdict.refuse(ReasonNamespacePatch, referencesField, fmt.Sprintf(
			"has the UID %q, but the Tenant %q has %q; leave the reference out to have it filled in", asked.references[0].UID, name, tenant.UID))
	case asked.retained() && asked.uid != tenant.UID:
		verdict.refuse(ReasonNamespacePatch, uidField, fmt.Sprintf(
			"has the UID %q, but the Tenant %q has %q; leave the annotation out to have it filled in", asked.uid, name, tenant.UID))
	default:
		verdict.Tenant = tenant
	}
	return verdict
}

func (m *Model) referencesLiveTenant(object *metav1.ObjectMeta) bool {
	for _, reference := range marksOf(object).references {
		if m.Resolve(Reference{Name: reference.Name, UID: reference.UID}) != nil {
			return true
		}
	}
	return false
}

func refuseInconsistent(verdict *Verdict) {
	verdict.refuse(ReasonNamespacePatch, tenantField,
		"the label and the Tenant reference disagree; only an administrator of the CapsuleConfiguration may change or delete this namespace")
}
