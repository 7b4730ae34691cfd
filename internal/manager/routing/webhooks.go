// Package routing decides which requests the API server sends to the webhooks. Those of one phase exclude each
// other, so a request meets at most one call a phase, and none where no policy can apply.
package routing

import (
	"fmt"
	"slices"
	"strings"
	"time"

	registration "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/admit"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/install"
)

// The paths that the webhook server serves.
const (
	MutatePath   = "/mutate"
	ValidatePath = "/validate"
	// CordonedPath takes the requests in a namespace that has the cordon label.
	CordonedPath = "/validate/cordoned"
	ConvertPath  = "/convert"
)

// Timeout is how long the API server waits for a webhook that fails closed.
const Timeout = 30 * time.Second

var (
	writes    = []registration.OperationType{registration.Create, registration.Update}
	allWrites = []registration.OperationType{registration.Create, registration.Update, registration.Delete}

	core = corev1.SchemeGroupVersion
)

// webhook is one item of a webhook configuration, without its address.
type webhook struct {
	name, path         string
	rules              []registration.RuleWithOperations
	namespaces, labels metav1.LabelSelector
	// unless is a CEL expression for the requests that need no call.
	unless string
	// failOpen is for webhooks that only warn, or whose object must stay repairable.
	failOpen bool
	// reinvoked is for mutations that a plugin of the API server may undo, as LimitRanger does when it runs again.
	reinvoked bool
}

// Routing is what the webhooks depend on.
type Routing struct {
	// Manager is the manager's username.
	Manager string
	// LabelObjects is the manager's flag. GuardsNodes says that the configuration has nodeMetadata.
	LabelObjects, GuardsNodes bool
	// LabelsNeeded refuses a write that cannot be labelled, since capsule-proxy would hide the object.
	LabelsNeeded bool
	// Replicated are the cluster-scoped resources of which a replication has made objects.
	Replicated []schema.GroupVersionResource
	// Metered are the resources whose writes count against some budget, sorted.
	Metered []budget.Target
	// Unlabelled says that some tenant namespaces lack their routing labels, so every write in one goes to the webhooks.
	Unlabelled bool
}

// MutatingWebhooks returns the mutating webhooks at an address.
func (r Routing) MutatingWebhooks(address registration.WebhookClientConfig) []registration.MutatingWebhook {
	var hooks []registration.MutatingWebhook
	namespaces := webhook{name: "namespaces", path: MutatePath, rules: rules(writes, core, "namespaces"), unless: r.skippedOnNamespaces()}
	for _, w := range slices.Concat([]webhook{namespaces, r.volumes()}, r.kindMutations(false), r.contentMutations()) {
		hook, reinvocation := r.widened(w).at(address), registration.NeverReinvocationPolicy
		if w.reinvoked {
			reinvocation = registration.IfNeededReinvocationPolicy
		}
		hooks = append(hooks, registration.MutatingWebhook{
			Name: hook.Name, ClientConfig: hook.ClientConfig, Rules: hook.Rules,
			FailurePolicy: hook.FailurePolicy, MatchPolicy: hook.MatchPolicy, MatchConditions: hook.MatchConditions,
			NamespaceSelector: hook.NamespaceSelector, ObjectSelector: hook.ObjectSelector,
			TimeoutSeconds: hook.TimeoutSeconds, AdmissionReviewVersions: hook.AdmissionReviewVersions,
			SideEffects:        new(registration.SideEffectClassNone),
			ReinvocationPolicy: &reinvocation,
		})
	}
	return hooks
}

// volumes takes the writes that free a Tenant's volume, bind it, or replace it by a manifest.
func (r Routing) volumes() webhook {
	claimUID := func(object string) string {
		return fmt.Sprintf("(has(%[1]s.spec) && has(%[1]s.spec.claimRef) && has(%[1]s.spec.claimRef.uid) ? %[1]s.spec.claimRef.uid : '')", object)
	}
	sameClaim := both("has(object.spec) && has(object.spec.claimRef)",
		either("oldObject == null", claimUID("object")+" == ''", claimUID("object")+" == "+claimUID("oldObject")))
	return webhook{
		name: "volumes", path: MutatePath, rules: rules(writes, core, "persistentvolumes"), labels: selector(inTenant),
		unless: either(byUser(r.Manager, user.APIServerUser), inGroup(user.NodesGroup),
			both("oldObject == null || has(object.metadata.uid)", either("!("+hasLabel("object", v1beta2.TenantLabel)+")", sameClaim))),
	}
}

// ValidatingWebhooks returns the validating webhooks at an address.
func (r Routing) ValidatingWebhooks(address registration.WebhookClientConfig) []registration.ValidatingWebhook {
	webhooks := append([]webhook{{
		name: "namespaces", path: ValidatePath, unless: r.skippedOnNamespaces(),
		rules: rules(allWrites, core, "namespaces", "namespaces/status", "namespaces/finalize"),
	}, {
		name: "definitions", path: ValidatePath,
		unless: fmt.Sprintf("oldObject == null || !(oldObject.metadata.name in [%q, %q])", install.TenantCRD, admit.ClassCRD),
		rules:  rules([]registration.OperationType{registration.Delete}, apiextensionsv1.SchemeGroupVersion, "customresourcedefinitions"),
	}}, r.kindValidations(false)...)
	if r.GuardsNodes {
		webhooks = append(webhooks, webhook{
			name: "nodes", path: ValidatePath, unless: either(bySystem, byUser(r.Manager, user.APIServerUser)),
			rules: rules([]registration.OperationType{registration.Update}, core, "nodes", "nodes/status"),
		})
	}
	webhooks = r.withBudgets(webhooks, r.contentValidations())
	var hooks []registration.ValidatingWebhook
	for _, w := range append(webhooks, r.clusterReplicated(webhooks)...) {
		hooks = append(hooks, r.widened(w).at(address))
	}
	return hooks
}

// widened selects by the tenant label in place of the routing labels while some namespaces lack those.
// The webhooks still exclude each other.
func (r Routing) widened(w webhook) webhook {
	if !r.Unlabelled {
		return w
	}
	outside := requirement(v1beta2.TenantLabel, metav1.LabelSelectorOpDoesNotExist)
	var terms []metav1.LabelSelectorRequirement
	for _, term := range w.namespaces.MatchExpressions {
		switch {
		case term.Key != v1beta2.JudgedLabel && term.Key != v1beta2.MutatedLabel:
			terms = append(terms, term)
		case term.Operator == metav1.LabelSelectorOpNotIn:
			terms = append(terms, outside)
		case term.Values[0] == v1beta2.ReachAll:
			terms = append(terms, inTenant)
		default:
			// A webhook for Pods alone is left with no namespace.
			terms = append(terms, inTenant, outside)
		}
	}
	w.namespaces = selector(terms...)
	return w
}

// skippedOnNamespaces selects by caller, never by namespace, since some tenant users may patch every namespace.
// The manager's creates are not skipped: it checks that the webhooks answer with a dry run of one.
func (r Routing) skippedOnNamespaces() string {
	namesTenant := func(object string) string {
		return either(hasLabel(object, v1beta2.TenantLabel), fmt.Sprintf("%[1]s != null && has(%[1]s.metadata.ownerReferences) && "+
			"%[1]s.metadata.ownerReferences.exists(r, has(r.kind) && r.kind == 'Tenant')", object))
	}
	return either(
		byUser(user.APIServerUser, tenancy.ControllerManager, tenancy.GarbageCollector, admit.NamespaceController),
		both(byUser(r.Manager), "request.operation != 'CREATE'"),
		both(inGroup(tenancy.KubeSystemAccounts), "!"+either(namesTenant("object"), namesTenant("oldObject"))),
	)
}

// at gives the webhook its address, and spells out every default, so that the stored one compares equal.
func (w webhook) at(address registration.WebhookClientConfig) registration.ValidatingWebhook {
	client := address.DeepCopy()
	if client.URL != nil {
		client.URL = new(strings.TrimSuffix(*client.URL, "/") + w.path)
	} else {
		client.Service.Path, client.Service.Port = &w.path, new(ptr.Deref(client.Service.Port, 443))
	}
	failurePolicy, timeout := registration.Fail, int32(Timeout/time.Second)
	if w.failOpen {
		failurePolicy, timeout = registration.Ignore, 5
	}
	return registration.ValidatingWebhook{
		Name:                    w.name + install.WebhookSuffix,
		ClientConfig:            *client,
		Rules:                   w.rules,
		NamespaceSelector:       &w.namespaces,
		ObjectSelector:          &w.labels,
		MatchConditions:         []registration.MatchCondition{{Name: "needed", Expression: "!(" + w.unless + ")"}},
		MatchPolicy:             new(registration.Equivalent),
		FailurePolicy:           &failurePolicy,
		TimeoutSeconds:          &timeout,
		SideEffects:             new(registration.SideEffectClassNoneOnDryRun),
		AdmissionReviewVersions: []string{"v1"},
	}
}

// rules names the version that admission decodes. The API server converts any other to it.
func rules(operations []registration.OperationType, version schema.GroupVersion, resources ...string) []registration.RuleWithOperations {
	var all []registration.RuleWithOperations
	for _, resource := range resources {
		all = append(all, newRule(operations, version.WithResource(resource), registration.AllScopes))
	}
	return all
}

func newRule(
	operations []registration.OperationType, resource schema.GroupVersionResource, scope registration.ScopeType,
) registration.RuleWithOperations {
	return registration.RuleWithOperations{Operations: operations, Rule: registration.Rule{
		APIGroups: []string{resource.Group}, APIVersions: []string{resource.Version}, Resources: []string{resource.Resource}, Scope: &scope,
	}}
}

func selector(requirements ...metav1.LabelSelectorRequirement) metav1.LabelSelector {
	return metav1.LabelSelector{MatchExpressions: requirements}
}

func requirement(key string, operator metav1.LabelSelectorOperator, values ...string) metav1.LabelSelectorRequirement {
	return metav1.LabelSelectorRequirement{Key: key, Operator: operator, Values: values}
}

// ConversionBeside returns the Tenant CRD's conversion at the address of Tenure's webhook for Tenants, or nil if there is none.
func ConversionBeside(published []registration.ValidatingWebhookConfiguration) *apiextensionsv1.CustomResourceConversion {
	for _, configuration := range published {
		for _, hook := range configuration.Webhooks {
			if hook.Name != "tenants"+install.WebhookSuffix {
				continue
			}
			address := &apiextensionsv1.WebhookClientConfig{CABundle: hook.ClientConfig.CABundle}
			if service := hook.ClientConfig.Service; service != nil {
				address.Service = &apiextensionsv1.ServiceReference{
					Namespace: service.Namespace, Name: service.Name, Port: service.Port, Path: new(ConvertPath),
				}
			} else {
				address.URL = new(strings.TrimSuffix(*hook.ClientConfig.URL, ValidatePath) + ConvertPath)
			}
			return &apiextensionsv1.CustomResourceConversion{
				Strategy: apiextensionsv1.WebhookConverter,
				Webhook:  &apiextensionsv1.WebhookConversion{ClientConfig: address, ConversionReviewVersions: []string{"v1"}},
			}
		}
	}
	return nil
}
