package routing

import (
	"fmt"
	"slices"
	"strings"

	registration "k8s.io/api/admissionregistration/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// This file has the entries for objects inside namespaces. A match condition cannot see a namespace's
// labels, so the entries first part the namespaces by selector, and then the requests in each part.

var (
	pods      = schema.GroupResource{Resource: "pods"}
	ingresses = schema.GroupResource{Group: networkingv1.GroupName, Resource: "ingresses"}

	inTenant    = requirement(v1beta2.TenantLabel, metav1.LabelSelectorOpExists)
	cordoned    = requirement(v1beta2.CordonedLabel, metav1.LabelSelectorOpIn, "true", v1beta2.CordonedWhileRetained)
	notCordoned = requirement(v1beta2.CordonedLabel, metav1.LabelSelectorOpNotIn, "true", v1beta2.CordonedWhileRetained)

	// isManaged is what the entry "managed" takes, and the others therefore leave.
	isManaged = either(labelIs("object", v1beta2.ManagedByLabel, v1beta2.ManagedByController), labelIs("oldObject", v1beta2.ManagedByLabel, v1beta2.ManagedByController), isReplica)
	promotes  = either(hasLabel("object", v1beta2.OwnerPromotionLabel), hasLabel("object", v1beta2.RulePromotionLabel))
	bySystem  = either(inGroup(tenancy.KubeSystemAccounts), inGroup(user.NodesGroup), byUser(user.KubeControllerManager, user.KubeScheduler))
	isEvent   = onResources(policy.Events...)
)

const (
	isDelete       = "request.operation == 'DELETE'"
	hasSubresource = "has(request.subResource) && request.subResource != ''"
)

// housekeeping is the manager's upkeep, and the emptying of a deleted namespace. What else the manager creates is judged like anyone's.
func (r Routing) housekeeping() string {
	return either(both(byUser(r.Manager), either("request.operation != 'CREATE'", isManaged, isEvent)), both(byUser(namespaceController), isDelete))
}

func (r Routing) contentValidations() []entry {
	all := requirement(v1beta2.JudgedLabel, metav1.LabelSelectorOpIn, v1beta2.ReachAll)
	notAll := requirement(v1beta2.JudgedLabel, metav1.LabelSelectorOpNotIn, v1beta2.ReachAll)
	someForPods := requirement(v1beta2.JudgedLabel, metav1.LabelSelectorOpIn, v1beta2.ReachPods)

	var guarded, podSubresources, workloads []schema.GroupResource
	for _, kind := range policy.GuardedKinds {
		guarded = append(guarded, schema.GroupResource{Group: kind.Group, Resource: kind.Resource})
	}
	for _, subresource := range policy.GuardedPodSubresources {
		podSubresources = append(podSubresources, schema.GroupResource{Resource: "pods/" + subresource})
	}
	for kind, workload := range policy.WorkloadKinds {
		workloads = append(workloads, schema.GroupResource{Group: kind.Group, Resource: workload.Resource})
	}
	slices.SortFunc(workloads, func(a, b schema.GroupResource) int { return strings.Compare(a.Resource, b.Resource) })
	frozen := []schema.GroupResource{everything}
	for _, subresource := range tenancy.CordonedSubresources {
		frozen = append(frozen, schema.GroupResource{Group: "*", Resource: "*/" + subresource})
	}

	housekeeping, plainEvent := r.housekeeping(), both(isEvent, "!"+isManaged)
	takenAsManaged := both(isManaged, "!("+hasSubresource+")")
	isGuarded := both(onResources(guarded...), either("!("+hasSubresource+")", fmt.Sprintf("request.subResource in %s", listOf(policy.GuardedPodSubresources))))
	return []entry{
		{name: "cordoned-all", path: CordonedPath, namespaces: selector(cordoned, all), rules: inAnyVersion(allWrites, frozen...), unless: either(housekeeping, plainEvent)},
		{
			name: "cordoned", path: CordonedPath, namespaces: selector(cordoned, notAll), rules: inAnyVersion(allWrites, frozen...),
			unless: either(housekeeping, plainEvent, both(bySystem, "!"+either(isManaged, promotes, both(isGuarded, "!("+isDelete+")")))),
		},
		{
			name: "all", path: ValidatePath, namespaces: selector(notCordoned, all), unless: either(housekeeping, plainEvent),
			rules: append(inAnyVersion(allWrites, everything), inAnyVersion(writes, podSubresources...)...),
		},
		{
			name: "managed", path: ValidatePath, namespaces: selector(notCordoned, notAll), rules: inAnyVersion(allWrites, everything), unless: either(housekeeping, "!"+isManaged),
			labels: selector(requirement(v1beta2.ManagedByLabel, metav1.LabelSelectorOpIn, v1beta2.ManagedByController, v1beta2.ByReplications)),
		},
		{
			name: "guarded", path: ValidatePath, namespaces: selector(notCordoned, notAll, inTenant),
			rules: inAnyVersion(writes, slices.Concat(guarded, podSubresources)...), unless: either(housekeeping, takenAsManaged),
		},
		{
			name: "promotions", path: ValidatePath, namespaces: selector(notCordoned, notAll, inTenant), rules: rules(writes, serviceAccounts),
			unless: either(isManaged, "!"+promotes),
		},
		{name: "claims", path: ValidatePath, namespaces: selector(notCordoned, notAll), rules: rules(allWrites, poolClaims), unless: either(housekeeping, isManaged)},
		{name: "authors", path: ValidatePath, namespaces: selector(notCordoned, notAll), rules: rules(writes, tenantResources), unless: either(housekeeping, isManaged)},
		// The rest only warn, or free a reservation sooner.
		{name: "proxysettings", path: ValidatePath, namespaces: selector(notCordoned, notAll), rules: rules(writes, proxySettings, ruleStatuses), unless: isManaged, failOpen: true},
		{
			name: "templates", path: ValidatePath, namespaces: selector(notCordoned, someForPods), rules: inAnyVersion(writes, workloads...),
			unless: either(housekeeping, isManaged, bySystem), failOpen: true,
		},
		{
			name: "hostnames", path: ValidatePath, namespaces: selector(notCordoned, notAll, inTenant),
			rules: inAnyVersion([]registration.OperationType{registration.Delete}, ingresses), unless: either(housekeeping, isManaged), failOpen: true,
		},
	}
}

func (r Routing) contentMutations() []entry {
	all := requirement(v1beta2.MutatedLabel, metav1.LabelSelectorOpIn, v1beta2.ReachAll)
	notAll := requirement(v1beta2.MutatedLabel, metav1.LabelSelectorOpNotIn, v1beta2.ReachAll)
	var defaulted []schema.GroupResource
	for _, kind := range policy.GuardedKinds {
		if kind.Defaulted {
			defaulted = append(defaulted, schema.GroupResource{Group: kind.Group, Resource: kind.Resource})
		}
	}

	// The manager writes its own objects whole, and would undo a change at once.
	skipped := either(r.housekeeping(), isEvent)
	entries := []entry{{name: "all", path: MutatePath, namespaces: selector(all), rules: inAnyVersion(writes, everything), unless: skipped}}
	entries = append(entries, entry{name: "claims", path: MutatePath, namespaces: selector(notAll), rules: rules(writes, poolClaims), unless: skipped})
	entries = append(entries, entry{name: "authors", path: MutatePath, namespaces: selector(notAll), rules: rules(writes, tenantResources), unless: skipped})
	if r.LabelObjects {
		defaulted = append(defaulted, pods)
		entries = append(entries, entry{
			name: "labels", path: MutatePath, namespaces: selector(notAll, inTenant), rules: inAnyVersion(writes, everything),
			unless: either(skipped, onResources(defaulted...), onResources(tenantResources, poolClaims)), failOpen: true,
		})
	} else {
		forPods := requirement(v1beta2.MutatedLabel, metav1.LabelSelectorOpIn, v1beta2.ReachPods)
		entries = append(entries, entry{name: "pods", path: MutatePath, namespaces: selector(forPods), rules: inAnyVersion(writes, pods), unless: skipped})
	}
	return append(entries, entry{name: "defaults", path: MutatePath, namespaces: selector(notAll, inTenant), rules: inAnyVersion(writes, defaulted...), unless: skipped})
}

var everything = schema.GroupResource{Group: "*", Resource: "*"}

// inAnyVersion also catches kinds that are installed later. The resources of one group share a rule.
func inAnyVersion(operations []registration.OperationType, resources ...schema.GroupResource) (all []registration.RuleWithOperations) {
	for _, resource := range resources {
		i := slices.IndexFunc(all, func(rule registration.RuleWithOperations) bool { return rule.APIGroups[0] == resource.Group })
		if i < 0 {
			i, all = len(all), append(all, registration.RuleWithOperations{Operations: operations, Rule: registration.Rule{
				APIGroups: []string{resource.Group}, APIVersions: []string{"*"}, Scope: ptr.To(registration.NamespacedScope),
			}})
		}
		all[i].Resources = append(all[i].Resources, resource.Resource)
	}
	return all
}
