package routing

import (
	registration "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/admit"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
)

// isReplicated is an update or delete of an object that a replication made and maintains.
var isReplicated = both(labelIs("oldObject", v1beta2.CreatedByLabel, v1beta2.ByReplications),
	labelIs("oldObject", v1beta2.ManagedByLabel, v1beta2.ByReplications))

// clusterReplicated returns the entry that protects cluster-scoped replicated objects, in the requests that no other entry takes.
func (r Routing) clusterReplicated(others []entry) entry {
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
	all := inAnyVersion([]registration.OperationType{registration.Update, registration.Delete}, everything)
	all[0].Scope = ptr.To(registration.ClusterScope)
	return entry{
		name: "replicated", path: ValidatePath, rules: all, unless: either(taken...),
		labels: selector(requirement(v1beta2.CreatedByLabel, metav1.LabelSelectorOpIn, v1beta2.ByReplications)),
	}
}
