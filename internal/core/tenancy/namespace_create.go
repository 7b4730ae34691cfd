package tenancy

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

const (
	nameField       = "metadata.name"
	tenantField     = "metadata.labels[" + v1beta2.TenantLabel + "]"
	referencesField = "metadata.ownerReferences"
	uidField        = "metadata.annotations[" + v1beta2.TenantUIDAnnotation + "]"
)

// MutateNamespaceCreate puts a new namespace, which must have its name, in the Tenant that it is meant for. It
// changes nothing when there is none, and never denies: ValidateNamespaceCreate does that, on the final object.
func (m *Model) MutateNamespaceCreate(caller Caller, namespace *metav1.ObjectMeta) (assigned bool) {
	// Only an administrator, who may be restoring the namespace, can submit records.
	if m.Classify(caller) != Administrator {
		remove(metadataOf(namespace), &recordKeys)
	}
	verdict := m.chooseTenant(caller, namespace)
	if verdict.Tenant == nil || !verdict.Allowed() {
		return false
	}
	remove(metadataOf(namespace), ManagedKeys(namespace))
	verdict.Tenant.membershipFor(namespace.Name).applyTo(namespace)
	m.completeMetadata(caller, verdict.Tenant, nil, namespace)
	m.isolateNew(caller, verdict.Tenant, namespace)
	verdict.Tenant.record(namespace, verdict.Tenant.ApplyMetadata(namespace.DeepCopy(), nil))
	return true
}

// ValidateNamespaceCreate validates a new namespace on everything but the namespace quota, which needs a reservation,
// and on whom its name is reserved for.
func (m *Model) ValidateNamespaceCreate(caller Caller, namespace *metav1.ObjectMeta) Verdict {
	asked := membershipOf(namespace)
	if asked.retained() && m.mayRetain(caller, namespace) {
		if m.isAssigned(namespace) {
			return Verdict{}
		}
		// Without a warning, a restored namespace would be labelled yet silently outside its Tenant.
		detail := fmt.Sprintf("the Tenant %q does not exist; the namespace is frozen until it does, and then joins it", asked.label)
		if m.withholds(namespace) {
			detail = "the namespace is frozen: " + WhyWithheld([]string{namespace.Name})
		}
		return Verdict{Warnings: policy.Warnings{{Detail: detail}}}
	}
	verdict := m.chooseTenant(caller, namespace)
	tenant := verdict.Tenant
	if tenant == nil || !verdict.Allowed() {
		return verdict
	}
	if !asked.matches(tenant) {
		verdict.deny(ReasonAdmissionFailed, referencesField, "the reference to the Tenant could not be set; try again")
		return verdict
	}

	tenant.checkAcceptsNamespaces(&verdict)
	if prefix := tenant.Name + "-"; m.ForcesPrefix(tenant) && !strings.HasPrefix(namespace.Name, prefix) {
		verdict.deny(noEvent, nameField, "%q must start with the prefix %q", namespace.Name, prefix)
	}
	if protected := m.config.protected; protected.Forbids(namespace.Name) {
		verdict.deny(noEvent, nameField, "%q is protected; choose a name that does not match protectedNamespaceRegex %q",
			namespace.Name, protected.Source)
	}
	m.checkNamespace(&verdict, caller, nil, namespace)
	return verdict
}

// ForcesPrefix reports whether the names of a Tenant's new namespaces must start with its own.
func (m *Model) ForcesPrefix(tenant *Tenant) bool {
	return ptr.Deref(tenant.Spec.ForceTenantPrefix, m.config.Spec.ForceTenantPrefix)
}

// chooseTenant finds the Tenant of a new namespace. With neither Tenant nor violation, it is a plain one.
func (m *Model) chooseTenant(caller Caller, namespace *metav1.ObjectMeta) Verdict {
	var verdict Verdict
	class, asked := m.Classify(caller), membershipOf(namespace)
	switch {
	case class != TenantUser && asked.absent() && asked.uid == "":
	case class == Outsider:
		verdict.deny(noEvent, tenantField,
			"%q is no tenant user and may not update all Tenants, so it cannot create a namespace in a Tenant; %s",
			caller.Name, UserAdvice)
	case asked.labelled:
		switch tenant := m.tenants[asked.label]; {
		case tenant != nil && m.owns(caller, tenant):
			verdict.Tenant = tenant
		case class == Administrator:
			verdict.deny(noEvent, tenantField, "the Tenant %q does not exist", asked.label)
		default:
			verdict.deny(noEvent, tenantField, "%q owns no Tenant named %q; it owns: %s",
				caller.Name, asked.label, policy.Enumerate(m.ownedTenants(caller)))
		}
	case class == Administrator:
		verdict.deny(noEvent, tenantField, "is required on a namespace that references a Tenant")
	default:
		m.inferTenant(&verdict, caller, namespace.Name)
	}

	for _, reference := range asked.references {
		if verdict.Tenant != nil && reference.Name != verdict.Tenant.Name {
			verdict.deny(noEvent, referencesField, "references another Tenant, %q; leave the reference out", reference.Name)
		}
	}
	return verdict
}

func (m *Model) inferTenant(verdict *Verdict, caller Caller, namespace string) {
	owned := m.ownedTenants(caller)
	for _, name := range owned {
		// Of two names that both start the namespace's, the longer sorts later.
		if len(owned) == 1 || strings.HasPrefix(namespace, name+"-") {
			verdict.Tenant = m.tenants[name]
		}
	}
	switch {
	case len(owned) == 0:
		verdict.deny(noEvent, "", "%q owns no Tenant, so it cannot create namespaces; ask an administrator to make it an owner", caller.Name)
	case verdict.Tenant == nil:
		verdict.deny(noEvent, nameField,
			"%q is ambiguous, since %q owns several Tenants (%s); start it with \"<tenant>-\" or set the label %s",
			namespace, caller.Name, policy.Enumerate(owned), v1beta2.TenantLabel)
	}
}

func (t *Tenant) checkAcceptsNamespaces(verdict *Verdict) {
	if t.Terminating {
		verdict.deny(noEvent, tenantField, "the Tenant is being deleted and accepts no further namespace")
	}
}

func (t *Tenant) checkCordon(verdict *Verdict, confined bool) {
	if confined {
		t.checkClassInForce(verdict)
	}
	if t.Spec.Cordoned && confined {
		verdict.deny(ReasonCordoned, "", "the Tenant is cordoned (spec.cordoned), so its namespaces cannot be created, changed or deleted")
	}
}
