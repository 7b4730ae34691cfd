package tenancy

import (
	"fmt"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/policy/rules"
)

// A Namespace is validated by the rules that its new labels select. In this file, old is nil on create.

func (m *Model) namespaceRequest(caller Caller, tenant *Tenant, old, updated *metav1.ObjectMeta) *policy.Request {
	request := &policy.Request{
		Kind: policy.NamespaceKind.WithVersion("v1"), New: updated, Requester: m.RequesterOf(caller, tenant),
		NodeSelector: tenant.metadata.derived.Annotations[v1beta2.NodeSelectorAnnotation],
	}
	if old != nil {
		// An update that only removes finalizers still counts as that after mutation has added the Tenant's metadata.
		completed := old.DeepCopy()
		tenant.ApplyMetadata(completed, nil)
		request.Old = old
		request.Releasing = ReferenceOf(old) == tenant.Reference() && (sameMetadata(old, updated) || sameMetadata(completed, updated))
	}
	return request
}

// RulesFor selects and renders a Tenant's rules for a namespace, which need not exist.
func (m *Model) RulesFor(tenant *Tenant, namespace *metav1.ObjectMeta) (rules.Effective, error) {
	return tenant.rules.For(namespace, m.ruleContexts[tenant.Name].Context)
}

func (m *Model) namespaceRulesOf(tenant *Tenant, namespace *metav1.ObjectMeta) rules.Effective {
	effective, err := m.RulesFor(tenant, namespace)
	if err != nil {
		return rules.Unavailable(err)
	}
	return effective
}

// completeMetadata gives a member namespace the Tenant's own metadata, and then that of its rules.
func (m *Model) completeMetadata(caller Caller, tenant *Tenant, old, updated *metav1.ObjectMeta) {
	tenant.ApplyMetadata(updated, nil)
	membership := membershipOf(updated)
	m.namespaceRulesOf(tenant, updated).Checks.Mutate(m.namespaceRequest(caller, tenant, old, updated))
	membership.applyTo(updated)
}

// checkNamespace validates the metadata of a namespace of the verdict's Tenant.
func (m *Model) checkNamespace(verdict *Verdict, caller Caller, old, updated *metav1.ObjectMeta) {
	tenant, before, confined := verdict.Tenant, metadataOf(old), m.Confines(caller)
	tenant.checkCordon(verdict, confined && (old == nil || old.DeletionTimestamp == nil))
	tenant.checkNamespaceMetadata(verdict, confined, old, updated)

	outcome := m.namespaceRulesOf(tenant, updated).Checks.Validate(m.namespaceRequest(caller, tenant, old, updated))
	verdict.Violations, verdict.Audits, verdict.Warnings = append(verdict.Violations, outcome.Violations...), outcome.Audits, outcome.Warnings
	m.checkSelectorLabels(verdict, caller, old, updated)

	own := sync.OnceValue(func() v1beta2.Metadata { return m.without(caller, tenant, old, updated, nodeRightsKeys) })
	tenant.checkRecords(verdict, old, updated)
	m.checkPodSecurity(verdict, caller, old, updated, own)
	if confined {
		checkOwnerReferences(verdict, old, updated)
		tenant.metadata.labels.checkHostKeys(verdict, hostLabels, before.Labels, updated.Labels,
			func() map[string]string { return own().Labels })
		tenant.metadata.annotations.checkHostKeys(verdict, hostAnnotations, before.Annotations, updated.Annotations,
			func() map[string]string { return own().Annotations })
	}
}

// checkOwnerReferences keeps a namespace from the garbage collector, which would delete it with its owner, whatever the rights of
// whoever named that owner are by then.
func checkOwnerReferences(verdict *Verdict, old, updated *metav1.ObjectMeta) {
	for i, reference := range updated.OwnerReferences {
		stored := old != nil && slices.ContainsFunc(old.OwnerReferences, func(had metav1.OwnerReference) bool {
			return had.UID == reference.UID && had.APIVersion == reference.APIVersion && had.Kind == reference.Kind && had.Name == reference.Name
		})
		if !stored && !isTenantReference(reference) {
			verdict.deny(ReasonNamespacePatch, fmt.Sprintf("%s[%d]", referencesField, i),
				"would have the garbage collector delete the namespace along with the %s %q; only an administrator may add that",
				reference.Kind, reference.Name)
		}
	}
}
