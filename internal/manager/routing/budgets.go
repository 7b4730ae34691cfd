package routing

import (
	"fmt"
	"slices"
	"strings"

	registration "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
)

// This file has the webhooks for the writes that count against budgets. In a namespace with the BudgetedLabel they take
// those writes, and every other webhook that could match one of them leaves it out.

const (
	meteredName = "metered"

	resize = "resize"
	scale  = "scale"
)

var (
	budgeted    = requirement(v1beta2.BudgetedLabel, metav1.LabelSelectorOpIn, "true")
	notBudgeted = requirement(v1beta2.BudgetedLabel, metav1.LabelSelectorOpNotIn, "true")
)

// withBudgets joins the webhooks for cluster-scoped objects and for content, and adds those of budgets.
func (r Routing) withBudgets(cluster, content []webhook) []webhook {
	var inside, outside []registration.RuleWithOperations
	for _, rule := range meteredRules(r.Metered) {
		if *rule.Scope == registration.NamespacedScope {
			inside = append(inside, rule)
			continue
		}
		rule.Operations = slices.DeleteFunc(slices.Clone(rule.Operations), func(operation registration.OperationType) bool {
			return slices.ContainsFunc(cluster, func(w webhook) bool { return overlap(w.rules, rule, operation) })
		})
		if len(rule.Operations) > 0 {
			outside = append(outside, rule)
		}
	}
	if len(outside) > 0 {
		cluster = append(cluster, webhook{
			name: meteredName + "-cluster", path: ValidatePath, rules: outside,
			unless: either(byUser(r.Manager, user.APIServerUser), inGroup(user.NodesGroup)),
		})
	}
	if len(inside) == 0 {
		return slices.Concat(cluster, content)
	}
	return slices.Concat(cluster, r.excluding(content, inside), []webhook{
		{name: meteredName, path: ValidatePath, namespaces: selector(budgeted, notCordoned), rules: inside, unless: r.housekeeping()},
		{name: meteredName + "-cordoned", path: CordonedPath, namespaces: selector(budgeted, cordoned), rules: inside,
			unless: r.housekeeping()},
	})
}

// excluding takes the metered writes out of the webhooks. It splits each by the BudgetedLabel, which a match condition cannot see.
func (r Routing) excluding(webhooks []webhook, metered []registration.RuleWithOperations) (split []webhook) {
	var taken []string
	for _, rule := range metered {
		for _, operation := range rule.Operations {
			taken = append(taken, fmt.Sprintf("%s %s %s", operation, rule.APIGroups[0], rule.Resources[0]))
		}
	}
	isTaken := both("!"+r.housekeeping(), fmt.Sprintf(
		"request.operation + ' ' + request.resource.group + ' ' + request.resource.resource + (%s ? '/' + request.subResource : '') in %s",
		hasSubresource, listOf(taken)))
	for _, w := range webhooks {
		overlaps := func(rule registration.RuleWithOperations) bool { return overlap(w.rules, rule, rule.Operations...) }
		if slices.ContainsFunc(metered, overlaps) {
			rest := w
			rest.namespaces, w.namespaces = narrowed(w.namespaces, budgeted), narrowed(w.namespaces, notBudgeted)
			rest.name, rest.unless = w.name+"-unmetered", either(w.unless, isTaken)
			split = append(split, rest)
		}
		split = append(split, w)
	}
	return split
}

func narrowed(wide metav1.LabelSelector, term metav1.LabelSelectorRequirement) metav1.LabelSelector {
	return selector(append(slices.Clone(wide.MatchExpressions), term)...)
}

// meteredRules takes sorted targets, and returns rules with one resource each. A custom quota's paths
// fit one version, so its rule names that, and the API server converts any other. A cluster-scoped rule has no wildcard either.
func meteredRules(targets []budget.Target) (all []registration.RuleWithOperations) {
	for i, target := range targets {
		version, scope := target.Version, registration.ClusterScope
		if target.Form != budget.Unstructured {
			if i > 0 && targets[i-1].Resource() == target.Resource() {
				continue
			}
			if target.Namespaced {
				version = "*"
			}
		}
		if target.Namespaced {
			scope = registration.NamespacedScope
		}
		add := func(resource string, operations ...registration.OperationType) {
			all = append(all, newRule(operations, schema.GroupVersionResource{Group: target.Group, Version: version, Resource: resource}, scope))
		}
		if target.Form == budget.Metadata {
			add(target.Name, registration.Create)
			continue
		}
		add(target.Name, writes...)
		if target.Resource() == pods {
			add(target.Name+"/"+resize, registration.Update)
		} else if target.Form == budget.Unstructured {
			add(target.Name+"/"+scale, registration.Update)
		}
	}
	return all
}

// overlap reports whether any of the rules matches one of the operations on the metered rule's resource.
func overlap(rules []registration.RuleWithOperations, metered registration.RuleWithOperations, ops ...registration.OperationType) bool {
	name, wildcard := metered.Resources[0], "*"
	if _, subresource, has := strings.Cut(name, "/"); has {
		wildcard = "*/" + subresource
	}
	return slices.ContainsFunc(rules, func(rule registration.RuleWithOperations) bool {
		return (slices.Contains(rule.APIGroups, metered.APIGroups[0]) || slices.Contains(rule.APIGroups, "*")) &&
			(slices.Contains(rule.Resources, name) || slices.Contains(rule.Resources, wildcard)) &&
			slices.ContainsFunc(ops, func(op registration.OperationType) bool { return slices.Contains(rule.Operations, op) })
	})
}

// Routes reports whether published webhooks are sent every write of the targets.
func Routes(published []registration.ValidatingWebhook, targets []budget.Target) bool {
	for _, wanted := range meteredRules(targets) {
		for _, operation := range wanted.Operations {
			if !slices.ContainsFunc(published, func(hook registration.ValidatingWebhook) bool {
				if *wanted.Scope == registration.NamespacedScope {
					return strings.HasPrefix(hook.Name, meteredName+".") && overlap(hook.Rules, wanted, operation)
				}
				return selectsAll(hook.NamespaceSelector) && selectsAll(hook.ObjectSelector) && overlap(hook.Rules, wanted, operation)
			}) {
				return false
			}
		}
	}
	return true
}

func selectsAll(selector *metav1.LabelSelector) bool {
	return selector == nil || len(selector.MatchExpressions) == 0
}
