// Package routing decides which requests the API server sends to the webhooks. The entries of one phase exclude each
// other, so a request meets at most one call a phase, and none where no policy can apply.
package routing

import (
	"fmt"
	"strings"
	"time"

	registration "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// The paths that the webhook server serves.
const (
	MutatePath   = "/mutate"
	ValidatePath = "/validate"
	// CordonedPath takes the requests in a namespace that has the cordon label.
	CordonedPath = "/validate/cordoned"
	ReplicaPath  = "/validate/replica"
	ConvertPath  = "/convert"
)

// Timeout is how long the API server waits for a webhook that fails closed.
const Timeout = 30 * time.Second

const (
	entrySuffix = ".tenure.capsule.clastix.io"

	namespaceController = "system:serviceaccount:kube-system:namespace-controller"
)

var (
	namespaces          = schema.GroupResource{Resource: "namespaces"}
	nodes               = schema.GroupResource{Resource: "nodes"}
	serviceAccounts     = schema.GroupResource{Resource: "serviceaccounts"}
	tenants             = ownResource("tenants")
	tenantOwners        = ownResource("tenantowners")
	configurations      = ownResource("capsuleconfigurations")
	proxySettings       = ownResource("proxysettings")
	resourcePools       = ownResource("resourcepools")
	poolClaims          = ownResource("resourcepoolclaims")
	ruleStatuses        = ownResource("rulestatuses")
	globalProxySettings = ownResource("globalproxysettings")

	writes    = []registration.OperationType{registration.Create, registration.Update}
	allWrites = []registration.OperationType{registration.Create, registration.Update, registration.Delete}
)

func ownResource(name string) schema.GroupResource {
	return v1beta2.GroupVersion.WithResource(name).GroupResource()
}

// entry is a webhook entry, less its address.
type entry struct {
	name, path         string
	rules              []registration.RuleWithOperations
	namespaces, labels metav1.LabelSelector
	// unless is a CEL expression for the requests that need no call.
	unless string
	// failOpen is for entries that only warn, or whose object must stay repairable.
	failOpen bool
}

// Routing is what the entries depend on.
type Routing struct {
	// Manager is the manager's username.
	Manager string
	// LabelObjects is the manager's flag. GuardsNodes says that the configuration has nodeMetadata.
	LabelObjects, GuardsNodes bool
	// Metered are the resources whose writes some budget needs to see, sorted.
	Metered []budget.Target
	// Unlabelled says that some tenant namespaces lack their routing labels, so that all count as reached in full.
	Unlabelled bool
}

// MutatingEntries returns the mutating webhooks at an address.
func (r Routing) MutatingEntries(address registration.WebhookClientConfig) []registration.MutatingWebhook {
	var hooks []registration.MutatingWebhook
	for _, e := range append([]entry{
		{name: "namespaces", path: MutatePath, rules: rules(writes, namespaces), unless: needlessOnNamespaces(r.Manager)},
		{name: "tenants", path: MutatePath, rules: rules(writes, tenants), unless: byUser(r.Manager, tenancy.GarbageCollector, tenancy.ControllerManager)},
		{name: "pools", path: MutatePath, rules: rules(writes, resourcePools), unless: both(byUser(r.Manager), "request.operation == 'UPDATE'")},
	}, r.contentMutations()...) {
		hook := r.widened(e).webhook(address)
		hooks = append(hooks, registration.MutatingWebhook{
			Name: hook.Name, ClientConfig: hook.ClientConfig, Rules: hook.Rules,
			FailurePolicy: hook.FailurePolicy, MatchPolicy: hook.MatchPolicy, MatchConditions: hook.MatchConditions,
			NamespaceSelector: hook.NamespaceSelector, ObjectSelector: hook.ObjectSelector,
			TimeoutSeconds: hook.TimeoutSeconds, AdmissionReviewVersions: hook.AdmissionReviewVersions,
			SideEffects:        ptr.To(registration.SideEffectClassNone),
			ReinvocationPolicy: ptr.To(registration.NeverReinvocationPolicy),
		})
	}
	return hooks
}

// ValidatingEntries returns the validating webhooks at an address.
func (r Routing) ValidatingEntries(address registration.WebhookClientConfig) []registration.ValidatingWebhook {
	entries := []entry{
		{
			name: "namespaces", path: ValidatePath, unless: needlessOnNamespaces(r.Manager),
			rules: rules(allWrites, namespaces, schema.GroupResource{Resource: "namespaces/status"}, schema.GroupResource{Resource: "namespaces/finalize"}),
		},
		{
			name: "tenants", path: ValidatePath, rules: append(rules(allWrites, tenants), rules(writes, tenantOwners)...),
			unless: both(byUser(r.Manager, tenancy.GarbageCollector, tenancy.ControllerManager), "request.operation == 'UPDATE'"),
		},
		{name: "pools", path: ValidatePath, rules: rules(writes, resourcePools), unless: both(byUser(r.Manager), "request.operation == 'UPDATE'")},
		{name: "settings", path: ValidatePath, rules: rules(writes, configurations, globalTenantResources, globalProxySettings), unless: byUser(r.Manager), failOpen: true},
	}
	if r.GuardsNodes {
		entries = append(entries, entry{
			name: "nodes", path: ValidatePath, unless: either(bySystem, byUser(r.Manager, user.APIServerUser)),
			rules: rules([]registration.OperationType{registration.Update}, nodes, schema.GroupResource{Resource: "nodes/status"}),
		})
	}
	entries = r.withBudgets(entries, r.contentValidations())
	var hooks []registration.ValidatingWebhook
	for _, e := range append(entries, r.clusterReplicas(entries)) {
		hooks = append(hooks, r.widened(e).webhook(address))
	}
	return hooks
}

// widened puts the tenant label in the place of the routing labels, so that the entries still exclude each other.
func (r Routing) widened(e entry) entry {
	if !r.Unlabelled {
		return e
	}
	outside := requirement(v1beta2.TenantLabel, metav1.LabelSelectorOpDoesNotExist)
	var terms []metav1.LabelSelectorRequirement
	for _, term := range e.namespaces.MatchExpressions {
		switch {
		case term.Key != v1beta2.JudgedLabel && term.Key != v1beta2.MutatedLabel:
			terms = append(terms, term)
		case term.Operator == metav1.LabelSelectorOpNotIn:
			terms = append(terms, outside)
		case term.Values[0] == v1beta2.ReachAll:
			terms = append(terms, inTenant)
		default:
			// An entry for Pods alone is left with no namespace.
			terms = append(terms, inTenant, outside)
		}
	}
	e.namespaces = selector(terms...)
	return e
}

// needlessOnNamespaces goes by caller, never by namespace, since tenant users may patch every namespace.
// The manager's creates are left in: a dry run of one is how it sees that the webhooks answer.
func needlessOnNamespaces(manager string) string {
	marked := func(object string) string {
		return either(hasLabel(object, v1beta2.TenantLabel), fmt.Sprintf(
			"%[1]s != null && has(%[1]s.metadata.ownerReferences) && %[1]s.metadata.ownerReferences.exists(r, has(r.kind) && r.kind == 'Tenant')", object))
	}
	return either(
		byUser(user.APIServerUser, tenancy.ControllerManager, tenancy.GarbageCollector, namespaceController),
		both(byUser(manager), "request.operation != 'CREATE'"),
		both(inGroup(tenancy.KubeSystemAccounts), "!"+either(marked("object"), marked("oldObject"))),
	)
}

// webhook spells out every default, so that the stored entry compares equal.
func (e entry) webhook(address registration.WebhookClientConfig) registration.ValidatingWebhook {
	client := address.DeepCopy()
	if client.URL != nil {
		client.URL = ptr.To(strings.TrimSuffix(*client.URL, "/") + e.path)
	} else {
		client.Service.Path, client.Service.Port = &e.path, ptr.To(ptr.Deref(client.Service.Port, 443))
	}
	failurePolicy, timeout := registration.Fail, int32(Timeout/time.Second)
	if e.failOpen {
		failurePolicy, timeout = registration.Ignore, 5
	}
	return registration.ValidatingWebhook{
		Name:                    e.name + entrySuffix,
		ClientConfig:            *client,
		Rules:                   e.rules,
		NamespaceSelector:       &e.namespaces,
		ObjectSelector:          &e.labels,
		MatchConditions:         []registration.MatchCondition{{Name: "needed", Expression: "!(" + e.unless + ")"}},
		MatchPolicy:             ptr.To(registration.Equivalent),
		FailurePolicy:           &failurePolicy,
		TimeoutSeconds:          &timeout,
		SideEffects:             ptr.To(registration.SideEffectClassNoneOnDryRun),
		AdmissionReviewVersions: []string{"v1"},
	}
}

// rules names the version that the handlers decode. The API server converts any other to it.
func rules(operations []registration.OperationType, resources ...schema.GroupResource) []registration.RuleWithOperations {
	all := make([]registration.RuleWithOperations, len(resources))
	for i, resource := range resources {
		version := v1beta2.GroupVersion.Version
		switch {
		case resource.Group == "":
			version = "v1"
		case resource == proxySettings, resource == globalProxySettings:
			version = "v1beta1"
		}
		all[i] = registration.RuleWithOperations{Operations: operations, Rule: registration.Rule{
			APIGroups: []string{resource.Group}, APIVersions: []string{version}, Resources: []string{resource.Resource}, Scope: ptr.To(registration.AllScopes),
		}}
	}
	return all
}

func selector(requirements ...metav1.LabelSelectorRequirement) metav1.LabelSelector {
	return metav1.LabelSelector{MatchExpressions: requirements}
}

func requirement(key string, operator metav1.LabelSelectorOperator, values ...string) metav1.LabelSelectorRequirement {
	return metav1.LabelSelectorRequirement{Key: key, Operator: operator, Values: values}
}
