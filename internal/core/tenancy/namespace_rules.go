package tenancy

import (
	"fmt"
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/policy/rules"
)

// A Namespace is validated by the rules that its new labels select. In this file, old is nil on create.

func (m *Model) namespaceRequest(caller Caller, tenant *Tenant, old, updated *metav1.ObjectMeta) (policy.Checks, *policy.Request) {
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
	effective, err := tenant.rules.For(updated, m.ruleContexts[tenant.Name].Context)
	if err != nil {
		effective = rules.Unavailable(err)
	}
	return effective.Checks, request
}

// completeMetadata gives a member namespace the Tenant's own metadata, and then that of its rules.
func (m *Model) completeMetadata(caller Caller, tenant *Tenant, old, updated *metav1.ObjectMeta) {
	tenant.ApplyMetadata(updated, nil)
	checks, request := m.namespaceRequest(caller, tenant, old, updated)
	membership := membershipOf(updated)
	checks.Mutate(request)
	membership.applyTo(updated)
}

func (m *Model) checkNamespaceRules(verdict *Verdict, caller Caller, old, updated *metav1.ObjectMeta) {
	checks, request := m.namespaceRequest(caller, verdict.Tenant, old, updated)
	outcome := checks.Validate(request)
	verdict.Violations, verdict.Audits, verdict.Warnings = append(verdict.Violations, outcome.Violations...), outcome.Audits, outcome.Warnings
	if m.config.Spec.Rules.ReserveSelectorLabels && m.Classify(caller) != Administrator {
		m.checkSelectorLabels(verdict, caller, old, updated)
	}
}

// checkSelectorLabels lets a label that selects rules change only to what Tenure itself would write.
func (m *Model) checkSelectorLabels(verdict *Verdict, caller Caller, old, updated *metav1.ObjectMeta) {
	tenant, stored, changed := verdict.Tenant, metadataOf(old).Labels, sets.New[string]()
	for i := range tenant.Spec.Rules {
		changed.Insert(tenant.rules.SelectorKeys(i)...)
	}
	maps.DeleteFunc(changed, func(key string, _ sets.Empty) bool { return sameEntry(stored, updated.Labels, key) })
	if len(changed) == 0 {
		return
	}

	untouched := updated.DeepCopy()
	for key := range changed {
		if value, had := stored[key]; had {
			metav1.SetMetaDataLabel(untouched, key, value)
		} else {
			delete(untouched.Labels, key)
		}
	}
	m.completeMetadata(caller, tenant, old, untouched)
	for _, key := range sets.List(changed) {
		if sameEntry(untouched.Labels, updated.Labels, key) {
			continue
		}
		accepted := "leave it unset"
		if value, set := untouched.Labels[key]; set {
			accepted = fmt.Sprintf("leave it %q", value)
		}
		verdict.deny(ReasonForbiddenLabel, tenant.metadata.labels.path(key),
			"selects rules, so only an administrator of the CapsuleConfiguration may change it; %s", accepted)
	}
}
