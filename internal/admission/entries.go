package admission

import (
	"fmt"
	"strings"

	registration "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/tenancy"
)

// This file decides which requests reach the webhooks. The entries of one phase exclude each other,
// so a request meets at most one call a phase, and none where no rule can apply.

const (
	mutatePath   = "/mutate"
	validatePath = "/validate"
	cordonedPath = "/validate/cordoned"

	timeoutSeconds = 30

	namespaceController = "system:serviceaccount:kube-system:namespace-controller"
)

var (
	namespaces          = schema.GroupResource{Resource: "namespaces"}
	serviceAccounts     = schema.GroupResource{Resource: "serviceaccounts"}
	tenants             = ownResource("tenants")
	tenantOwners        = ownResource("tenantowners")
	configurations      = ownResource("capsuleconfigurations")
	proxySettings       = ownResource("proxysettings")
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

// MutatingEntries returns the mutating webhooks, for a manager with that username at that address.
func MutatingEntries(manager string, address registration.WebhookClientConfig) []registration.MutatingWebhook {
	var hooks []registration.MutatingWebhook
	for _, e := range []entry{
		{name: "namespaces", path: mutatePath, rules: rules(writes, namespaces), unless: needlessOnNamespaces(manager)},
		{name: "tenants", path: mutatePath, rules: rules(writes, tenants), unless: byUser(manager, tenancy.GarbageCollector, tenancy.ControllerManager)},
	} {
		hook := e.webhook(address)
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

// ValidatingEntries returns the validating webhooks, for a manager with that username at that address.
func ValidatingEntries(manager string, address registration.WebhookClientConfig) []registration.ValidatingWebhook {
	cordoned := requirement(v1beta2.CordonedLabel, metav1.LabelSelectorOpIn, "true")
	notCordoned := requirement(v1beta2.CordonedLabel, metav1.LabelSelectorOpNotIn, "true")
	inTenant := requirement(v1beta2.TenantLabel, metav1.LabelSelectorOpExists)

	managed := either(labelIs("object", v1beta2.ManagedByLabel, v1beta2.ManagedByController), labelIs("oldObject", v1beta2.ManagedByLabel, v1beta2.ManagedByController))
	promotes := either(hasLabel("object", v1beta2.OwnerPromotionLabel), hasLabel("object", v1beta2.RulePromotionLabel))
	housekeeping := either(byUser(manager), both(byUser(namespaceController), "request.operation == 'DELETE'"))
	neverCordoned := either(
		inGroup(tenancy.KubeSystemAccounts), inGroup(user.NodesGroup), byUser(user.KubeControllerManager, user.KubeScheduler),
		"request.resource.resource == 'events' && request.resource.group in ['', 'events.k8s.io']",
	)
	cordonedResources := []string{"*"}
	for _, subresource := range tenancy.CordonedSubresources {
		cordonedResources = append(cordonedResources, "*/"+subresource)
	}

	var hooks []registration.ValidatingWebhook
	for _, e := range []entry{
		{
			name: "namespaces", path: validatePath, unless: needlessOnNamespaces(manager),
			rules: rules(allWrites, namespaces, schema.GroupResource{Resource: "namespaces/status"}, schema.GroupResource{Resource: "namespaces/finalize"}),
		},
		{
			name: "tenants", path: validatePath, rules: append(rules(allWrites, tenants), rules(writes, tenantOwners)...),
			unless: both(byUser(manager, tenancy.GarbageCollector, tenancy.ControllerManager), "request.operation == 'UPDATE'"),
		},
		{name: "settings", path: validatePath, rules: rules(writes, configurations, globalProxySettings), unless: byUser(manager), failOpen: true},
		{
			name: "cordoned", path: cordonedPath, rules: everythingNamespaced(cordonedResources...), namespaces: selector(cordoned),
			unless: either(housekeeping, both(neverCordoned, "!"+either(managed, promotes))),
		},
		{
			name: "managed", path: validatePath, rules: everythingNamespaced("*"), namespaces: selector(notCordoned), unless: housekeeping,
			labels: selector(requirement(v1beta2.ManagedByLabel, metav1.LabelSelectorOpIn, v1beta2.ManagedByController)),
		},
		{
			name: "promotions", path: validatePath, rules: rules(writes, serviceAccounts), namespaces: selector(notCordoned, inTenant),
			unless: either(managed, "!"+promotes),
		},
		{name: "proxysettings", path: validatePath, rules: rules(writes, proxySettings), namespaces: selector(notCordoned), unless: managed, failOpen: true},
	} {
		hooks = append(hooks, e.webhook(address))
	}
	return hooks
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
	failurePolicy, timeout := registration.Fail, int32(timeoutSeconds)
	if e.failOpen {
		failurePolicy, timeout = registration.Ignore, 5
	}
	return registration.ValidatingWebhook{
		Name:                    e.name + ".tenure.capsule.clastix.io",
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

func everythingNamespaced(resources ...string) []registration.RuleWithOperations {
	return []registration.RuleWithOperations{{Operations: allWrites, Rule: registration.Rule{
		APIGroups: []string{"*"}, APIVersions: []string{"*"}, Resources: resources, Scope: ptr.To(registration.NamespacedScope),
	}}}
}

func selector(requirements ...metav1.LabelSelectorRequirement) metav1.LabelSelector {
	return metav1.LabelSelector{MatchExpressions: requirements}
}

func requirement(key string, operator metav1.LabelSelectorOperator, values ...string) metav1.LabelSelectorRequirement {
	return metav1.LabelSelectorRequirement{Key: key, Operator: operator, Values: values}
}
