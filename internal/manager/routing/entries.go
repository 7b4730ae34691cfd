// Package routing decides which requests the API server sends to the webhooks. The entries of one phase exclude each
// other, so a request meets at most one call a phase, and none where no policy can apply.
package routing

import (
	"fmt"
	"slices"
	"strings"
	"time"

	registration "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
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

// entry is one webhook of a configuration, without its address.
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
	// Metered are the resources whose writes count against some budget, sorted.
	Metered []budget.Target
	// Unlabelled says that some tenant namespaces lack their routing labels, so every write in one goes to the webhooks.
	Unlabelled bool
}

// MutatingEntries returns the mutating webhooks at an address.
func (r Routing) MutatingEntries(address registration.WebhookClientConfig) []registration.MutatingWebhook {
	var hooks []registration.MutatingWebhook
	namespaces := entry{name: "namespaces", path: MutatePath, rules: rules(writes, core, "namespaces"), unless: r.skippedOnNamespaces()}
	for _, e := range slices.Concat([]entry{namespaces}, r.kindMutations(false), r.contentMutations()) {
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
	entries := append([]entry{{
		name: "namespaces", path: ValidatePath, unless: r.skippedOnNamespaces(),
		rules: rules(allWrites, core, "namespaces", "namespaces/status", "namespaces/finalize"),
	}}, r.kindValidations(false)...)
	if r.GuardsNodes {
		entries = append(entries, entry{
			name: "nodes", path: ValidatePath, unless: either(bySystem, byUser(r.Manager, user.APIServerUser)),
			rules: rules([]registration.OperationType{registration.Update}, core, "nodes", "nodes/status"),
		})
	}
	entries = r.withBudgets(entries, r.contentValidations())
	var hooks []registration.ValidatingWebhook
	for _, e := range append(entries, r.clusterReplicated(entries)) {
		hooks = append(hooks, r.widened(e).webhook(address))
	}
	return hooks
}

// widened selects by the tenant label in place of the routing labels while some namespaces lack those.
// The entries still exclude each other.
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

// skippedOnNamespaces selects by caller, never by namespace, since tenant users may patch every namespace.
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
		Name:                    e.name + install.WebhookSuffix,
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

// rules names the version that admission decodes. The API server converts any other to it.
func rules(operations []registration.OperationType, version schema.GroupVersion, resources ...string) []registration.RuleWithOperations {
	all := make([]registration.RuleWithOperations, len(resources))
	for i, resource := range resources {
		all[i] = registration.RuleWithOperations{Operations: operations, Rule: registration.Rule{
			APIGroups: []string{version.Group}, APIVersions: []string{version.Version}, Resources: []string{resource},
			Scope: ptr.To(registration.AllScopes),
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
