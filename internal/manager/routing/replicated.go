package routing

import (
	"slices"
	"strings"

	registration "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/admit"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
	"github.com/tenure-project/tenure/internal/core/replication"
	"github.com/tenure-project/tenure/internal/core/served"
	"github.com/tenure-project/tenure/internal/kube/install"
)

// This file has the webhook that protects cluster-scoped replicated objects. It names each resource, since AKS does not stop
// a cluster that has a wildcard rule on cluster-scoped ones.

const replicatedName = "replicated"

// isReplicated is an update or delete of an object that a replication made and maintains.
var isReplicated = both(labelIs("oldObject", v1beta2.CreatedByLabel, v1beta2.ByReplications),
	labelIs("oldObject", v1beta2.ManagedByLabel, v1beta2.ByReplications))

// ReplicatedResources returns the served cluster-scoped resources of which the replications have made objects, sorted.
func ReplicatedResources(resources served.Resources, replications ...replication.Replication) (all []schema.GroupVersionResource) {
	for _, r := range replications {
		for kind := range r.ClusterScopedKinds() {
			if resource, found := resources.Find(served.ByKind(kind)); found {
				all = append(all, served.NameOf(resource))
			}
		}
	}
	slices.SortFunc(all, func(a, b schema.GroupVersionResource) int { return strings.Compare(a.String(), b.String()) })
	return slices.Compact(all)
}

// clusterReplicated returns the webhook, if one is needed, for the requests that no other webhook takes.
func (r Routing) clusterReplicated(others []webhook) []webhook {
	if len(r.Replicated) == 0 {
		return nil
	}
	endsNamespace := both(byUser(admit.NamespaceController), both(isDelete, onResources(budget.Namespaces)))
	taken := []string{byUser(r.Manager), endsNamespace, "!" + isReplicated}
	for _, other := range others {
		if len(other.namespaces.MatchExpressions) > 0 {
			continue
		}
		for _, rule := range other.rules {
			var operations []string
			for _, operation := range rule.Operations {
				operations = append(operations, string(operation))
			}
			resource := schema.GroupResource{Group: rule.APIGroups[0], Resource: rule.Resources[0]}
			taken = append(taken, both(both(onResources(resource), "request.operation in "+listOf(operations)), "!("+other.unless+")"))
		}
	}
	w := webhook{
		name: replicatedName, path: ValidatePath, unless: either(taken...),
		labels: selector(requirement(v1beta2.CreatedByLabel, metav1.LabelSelectorOpIn, v1beta2.ByReplications)),
	}
	for _, resource := range r.Replicated {
		w.rules = append(w.rules, replicatedRule(resource))
	}
	return []webhook{w}
}

func replicatedRule(resource schema.GroupVersionResource) registration.RuleWithOperations {
	return newRule([]registration.OperationType{registration.Update, registration.Delete}, resource, registration.ClusterScope)
}

// Protects reports whether published webhooks are sent the writes to replicated objects of a cluster-scoped resource.
func Protects(published []registration.ValidatingWebhookConfiguration, resource schema.GroupVersionResource) bool {
	return slices.ContainsFunc(published, func(configuration registration.ValidatingWebhookConfiguration) bool {
		return slices.ContainsFunc(configuration.Webhooks, func(hook registration.ValidatingWebhook) bool {
			return hook.Name == replicatedName+install.WebhookSuffix && overlap(hook.Rules, replicatedRule(resource), registration.Delete)
		})
	})
}
