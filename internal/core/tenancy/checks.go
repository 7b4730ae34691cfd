package tenancy

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

// ChecksIn returns the checks of a namespace, with the Tenant that they are from. A namespace of no
// Tenant, or of one that is gone, has none; ValidateWrite guards a retained one. The result stays valid after the model changes.
func (m *Model) ChecksIn(namespace string) (policy.Checks, *Tenant) {
	reference := ReferenceOf(m.namespaces[namespace])
	switch tenant := m.tenants[reference.Name]; {
	case tenant == nil || m.awaitsTenant(m.namespaces[namespace]):
		return nil, nil
	case tenant.UID != reference.UID:
		return denyAll(fmt.Sprintf("the namespace %q belongs to an earlier Tenant of this name; if it does not rejoin in a moment, an "+
			"administrator must assign it again", namespace)), tenant
	case m.namespaceRules[namespace] != nil:
		return m.namespaceRules[namespace].checks(), tenant
	default:
		return tenant.checksIn(m.namespaces[namespace]), tenant
	}
}

// checksIn leaves out the checks of rules.
func (t *Tenant) checksIn(namespace *metav1.ObjectMeta) policy.Checks {
	if IsIsolated(namespace) {
		return slices.Concat(t.checks, t.IsolatingChecks)
	}
	return t.checks
}

// denyAll is for a namespace whose policies are not known. Its objects can still be deleted.
func denyAll(why string) policy.Checks {
	return policy.Checks{
		{RechecksStored: true, Validate: func(_ *policy.Request, outcome *policy.Outcome) { outcome.Deny(noEvent, policy.Value{}, why) }},
	}
}

// RequesterOf returns what a rule's audience can ask of a caller in a Tenant.
func (m *Model) RequesterOf(caller Caller, tenant *Tenant) policy.Requester {
	if caller.Assumed != Outsider {
		return policy.Requester{
			Name: caller.Name, Groups: caller.Groups, Owner: true,
			ConfiguredUser: caller.Assumed == TenantUser, Administrator: caller.Assumed == Administrator,
		}
	}
	return policy.Requester{
		Name: caller.Name, Groups: caller.Groups,
		ConfiguredUser: m.IsConfiguredUser(caller),
		Administrator:  slices.ContainsFunc(m.config.Spec.Administrators, caller.Is) && !caller.ReplicatesForTenant(),
		Owner:          slices.ContainsFunc(m.owners[tenant.Name], func(owner Owner) bool { return caller.Is(owner.Subject) }),
		Controller:     caller.Name != "" && caller.Name == m.manager || caller.Name == Replicator && !caller.ReplicatesForTenant(),
		Replication:    caller.ReplicatesForTenant() || slices.Contains(caller.Groups, GlobalReplications),
	}
}

// routingLabels returns the labels by which the API server sends a namespace's writes to the webhooks.
func routingLabels(scope policy.WebhookScope) labels.Set {
	routing := labels.Set{}
	set := func(key string, all, pods bool) {
		if all {
			routing[key] = v1beta2.ReachAll
		} else if pods {
			routing[key] = v1beta2.ReachPods
		}
	}
	set(v1beta2.JudgedLabel, scope.ValidatesAll, scope.ValidatesPods)
	set(v1beta2.MutatedLabel, scope.MutatesAll, scope.MutatesPods)
	return routing
}

// checkRouting lets nobody take a namespace out of the webhooks' scope, through subresources either.
func (t *Tenant) checkRouting(verdict *Verdict, before, after map[string]string) {
	wanted := routingLabels(t.WebhookScope)
	for _, key := range sortedKeys(wanted) {
		if !sameEntry(wanted, after, key) && !sameEntry(before, after, key) {
			verdict.deny(ReasonForbiddenLabel, "metadata.labels["+key+"]", "must be %q, since the Tenant's policies depend on it", wanted[key])
		}
	}
}

// ValidateNode validates an update of a Node or of its status.
func (m *Model) ValidateNode(caller Caller, old, updated *metav1.ObjectMeta) (verdict Verdict) {
	if m.Classify(caller) == TenantUser {
		m.config.nodeLabels.checkForbidden(&verdict, old.Labels, updated.Labels, nil, false)
		m.config.nodeAnnotations.checkForbidden(&verdict, old.Annotations, updated.Annotations, nil, false)
	}
	return verdict
}
