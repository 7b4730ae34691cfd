package routing

import (
	"slices"
	"strings"

	registration "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/admit"
	"github.com/tenure-project/tenure/internal/core/hostname"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// This file has the webhooks for objects inside namespaces. A match condition cannot see a namespace's
// labels, so the webhooks first divide the namespaces by selector, and then the requests in each group.

var (
	pods = schema.GroupResource{Resource: "pods"}

	inTenant    = requirement(v1beta2.TenantLabel, metav1.LabelSelectorOpExists)
	cordoned    = requirement(v1beta2.CordonedLabel, metav1.LabelSelectorOpIn, "true", v1beta2.CordonedWhileRetained)
	notCordoned = requirement(v1beta2.CordonedLabel, metav1.LabelSelectorOpNotIn, "true", v1beta2.CordonedWhileRetained)

	validatedAll    = requirement(v1beta2.JudgedLabel, metav1.LabelSelectorOpIn, v1beta2.ReachAll)
	notValidatedAll = requirement(v1beta2.JudgedLabel, metav1.LabelSelectorOpNotIn, v1beta2.ReachAll)
	validatedPods   = requirement(v1beta2.JudgedLabel, metav1.LabelSelectorOpIn, v1beta2.ReachPods)
	mutatedAll      = requirement(v1beta2.MutatedLabel, metav1.LabelSelectorOpIn, v1beta2.ReachAll)
	notMutatedAll   = requirement(v1beta2.MutatedLabel, metav1.LabelSelectorOpNotIn, v1beta2.ReachAll)
	mutatedPods     = requirement(v1beta2.MutatedLabel, metav1.LabelSelectorOpIn, v1beta2.ReachPods)

	// isManaged is what the webhook "managed" takes, and the others therefore leave.
	isManaged = either(labelIs("object", v1beta2.ManagedByLabel, v1beta2.ManagedByController),
		labelIs("oldObject", v1beta2.ManagedByLabel, v1beta2.ManagedByController), isReplicated)
	promotes = either(hasLabel("object", v1beta2.OwnerPromotionLabel), hasLabel("object", v1beta2.RulePromotionLabel))
	bySystem = either(inGroup(tenancy.KubeSystemAccounts), inGroup(user.NodesGroup),
		byUser(user.KubeControllerManager, user.KubeScheduler))
	isEvent              = onResources(policy.Events...)
	bindsUnauthenticated = "has(object.subjects) && object.subjects.exists(s, has(s.name) && s.name in " +
		listOf([]string{user.Anonymous, user.AllUnauthenticated}) + ")"
)

const (
	isUpdate       = "request.operation == 'UPDATE'"
	isDelete       = "request.operation == 'DELETE'"
	hasSubresource = "has(request.subResource) && request.subResource != ''"
)

// housekeeping is the manager's own maintenance, and the emptying of a deleted namespace.
// The manager's other creates are validated.
func (r Routing) housekeeping() string {
	return either(both(byUser(r.Manager), either("request.operation != 'CREATE'", isManaged, isEvent)),
		both(byUser(admit.NamespaceController), isDelete))
}

func (r Routing) contentValidations() []webhook {
	var guarded, podSubresources, workloads, hostnames []schema.GroupResource
	for _, kind := range hostname.Kinds {
		hostnames = append(hostnames, schema.GroupResource{Group: kind.Group, Resource: kind.Resource})
	}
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
	isGuarded := both(onResources(guarded...),
		either("!("+hasSubresource+")", "request.subResource in "+listOf(policy.GuardedPodSubresources)))
	// A cordon does not stop Kubernetes' own controllers, so of their writes only those count that other policies are about.
	ownedByNamespace := both(isDelete, "oldObject != null && has(oldObject.metadata) && has(oldObject.metadata.ownerReferences) && "+
		"oldObject.metadata.ownerReferences.exists(r, has(r.kind) && r.kind == 'Namespace')")
	hasPolicy := either(isManaged, promotes, ownedByNamespace, both(isGuarded, "!("+isDelete+")"),
		both(onResources(namespacedResources(validated)...), "!("+hasSubresource+")"))
	ordinary := selector(notCordoned, notValidatedAll, inTenant)
	return append(r.kindValidations(true), []webhook{
		{
			name: "cordoned-all", path: CordonedPath, namespaces: selector(cordoned, validatedAll),
			rules: inAnyVersion(allWrites, frozen...), unless: either(housekeeping, plainEvent),
		},
		{
			name: "cordoned", path: CordonedPath, namespaces: selector(cordoned, notValidatedAll),
			rules: inAnyVersion(allWrites, frozen...), unless: either(housekeeping, plainEvent, both(bySystem, "!"+hasPolicy)),
		},
		{
			name: "all", path: ValidatePath, namespaces: selector(notCordoned, validatedAll),
			rules:  append(inAnyVersion(allWrites, everything), inAnyVersion(writes, podSubresources...)...),
			unless: either(housekeeping, plainEvent),
		},
		{
			name: "managed", path: ValidatePath, namespaces: selector(notCordoned, notValidatedAll),
			rules: inAnyVersion(allWrites, everything), unless: either(housekeeping, "!"+isManaged),
			labels: selector(requirement(v1beta2.ManagedByLabel, metav1.LabelSelectorOpIn, v1beta2.ManagedByController,
				v1beta2.ByReplications)),
		},
		{
			name: "guarded", path: ValidatePath, namespaces: ordinary,
			rules:  inAnyVersion(writes, slices.DeleteFunc(guarded, func(resource schema.GroupResource) bool { return resource == pods })...),
			unless: either(housekeeping, takenAsManaged),
		},
		{
			// What every Tenant asks of a Pod, the API server enforces by itself.
			name: "pods", path: ValidatePath, namespaces: selector(notCordoned, validatedPods),
			rules: inAnyVersion(writes, append(podSubresources, pods)...), unless: either(housekeeping, takenAsManaged),
		},
		{
			name: "bindings", path: ValidatePath, namespaces: ordinary,
			rules: rules(writes, rbacv1.SchemeGroupVersion, "rolebindings"), unless: either(isManaged, "!("+bindsUnauthenticated+")"),
		},
		{
			name: "promotions", path: ValidatePath, namespaces: ordinary,
			rules: rules(writes, core, "serviceaccounts"), unless: either(isManaged, "!"+promotes),
		},
		// The rest only warn, or free a reservation sooner.
		{
			name: "templates", path: ValidatePath, namespaces: selector(notCordoned, validatedPods), failOpen: true,
			rules: inAnyVersion(writes, workloads...), unless: either(housekeeping, isManaged, bySystem),
		},
		{
			name: "hostnames", path: ValidatePath, namespaces: ordinary, failOpen: true,
			rules: inAnyVersion([]registration.OperationType{registration.Delete}, hostnames...), unless: either(housekeeping, isManaged),
		},
	}...)
}

func (r Routing) contentMutations() []webhook {
	var defaulted []schema.GroupResource
	for _, kind := range policy.GuardedKinds {
		if kind.Defaulted {
			defaulted = append(defaulted, schema.GroupResource{Group: kind.Group, Resource: kind.Resource})
		}
	}

	// The manager writes its own objects whole, and would undo a change at once.
	skipped, ordinary := either(r.housekeeping(), isEvent), selector(notMutatedAll, inTenant)
	webhooks := []webhook{{name: "all", namespaces: selector(mutatedAll), rules: inAnyVersion(writes, everything), unless: skipped}}
	if r.LabelObjects {
		defaulted = append(defaulted, pods)
		webhooks = append(webhooks, webhook{
			name: "labels", namespaces: ordinary, rules: inAnyVersion(writes, everything), failOpen: !r.LabelsNeeded,
			unless: either(skipped, onResources(slices.Concat(defaulted, namespacedResources(mutated))...)),
		})
	} else {
		webhooks = append(webhooks, webhook{name: "pods", namespaces: selector(mutatedPods), rules: inAnyVersion(writes, pods), unless: skipped})
	}
	webhooks = append(webhooks, webhook{name: "defaults", namespaces: ordinary, rules: inAnyVersion(writes, defaulted...), unless: skipped})
	for i := range webhooks {
		webhooks[i].path, webhooks[i].reinvoked = MutatePath, true
	}
	return append(r.kindMutations(true), webhooks...)
}

var everything = schema.GroupResource{Group: "*", Resource: "*"}

// inAnyVersion also catches kinds that are installed later. The resources of one group share a rule.
func inAnyVersion(operations []registration.OperationType, resources ...schema.GroupResource) (all []registration.RuleWithOperations) {
	for _, resource := range resources {
		i := slices.IndexFunc(all, func(rule registration.RuleWithOperations) bool { return rule.APIGroups[0] == resource.Group })
		if i < 0 {
			all = append(all, newRule(operations, resource.WithVersion("*"), registration.NamespacedScope))
		} else {
			all[i].Resources = append(all[i].Resources, resource.Resource)
		}
	}
	return all
}
