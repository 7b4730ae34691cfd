package v1beta2

import (
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// AdmissionConfiguration says where the API server finds the webhooks.
type AdmissionConfiguration struct {
	// The Service, in the manager's namespace, that is called when no client is given.
	// +kubebuilder:default=capsule-webhook-service
	ServiceName string `json:"serviceName,omitempty"`
	// The ValidatingWebhookConfiguration.
	Validating *ValidatingAdmission `json:"validating,omitempty"`
	// The MutatingWebhookConfiguration.
	Mutating *MutatingAdmission `json:"mutating,omitempty"`
}

// WebhookConfiguration is what both kinds of webhook configuration share.
type WebhookConfiguration struct {
	// The object's name. Empty means capsule-dynamic-webhook.
	Name string `json:"name,omitempty"`

	Metadata `json:",inline"`
	// The manager's address: exactly one of url and service.
	// +required
	Client admissionregistrationv1.WebhookClientConfig `json:"client"`
}

// ValidatingAdmission describes the ValidatingWebhookConfiguration.
type ValidatingAdmission struct {
	WebhookConfiguration `json:",inline"`
	// Accepted and without effect: the manager derives the entries that it needs.
	Webhooks []Webhook `json:"webhooks,omitempty"`
}

// MutatingAdmission describes the MutatingWebhookConfiguration.
type MutatingAdmission struct {
	WebhookConfiguration `json:",inline"`
	// Accepted and without effect: the manager derives the entries that it needs.
	Webhooks []MutatingWebhook `json:"webhooks,omitempty"`
}

// Webhook is a hand-written webhook entry.
type Webhook struct {
	// The entry's name.
	// +required
	Name string `json:"name"`
	// The path appended to the client's address.
	// +required
	Path string `json:"path"`
	// Which callers the entry is for.
	Opts *WebhookOptions `json:"opts,omitempty"`
	// The AdmissionReview versions that the entry accepts.
	// +required
	AdmissionReviewVersions []string `json:"admissionReviewVersions"`
	// Whether a call has side effects.
	// +required
	SideEffects admissionregistrationv1.SideEffectClass `json:"sideEffects"`
	// The operations and resources that the entry is for.
	Rules []admissionregistrationv1.RuleWithOperations `json:"rules,omitempty"`
	// What happens when the call fails.
	FailurePolicy *admissionregistrationv1.FailurePolicyType `json:"failurePolicy,omitempty"`
	// Whether other versions of a resource match too.
	MatchPolicy *admissionregistrationv1.MatchPolicyType `json:"matchPolicy,omitempty"`
	// CEL conditions on the request.
	MatchConditions []admissionregistrationv1.MatchCondition `json:"matchConditions,omitempty"`
	// The namespaces that the entry is for.
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`
	// The objects that the entry is for.
	ObjectSelector *metav1.LabelSelector `json:"objectSelector,omitempty"`
	// How long a call may take.
	TimeoutSeconds *int32 `json:"timeoutSeconds,omitempty"`
}

// MutatingWebhook is a hand-written mutating webhook entry.
type MutatingWebhook struct {
	Webhook `json:",inline"`
	// Whether the entry is called again after other mutations.
	ReinvocationPolicy *admissionregistrationv1.ReinvocationPolicyType `json:"reinvocationPolicy,omitempty"`
}

// WebhookOptions narrows a hand-written entry to some callers.
type WebhookOptions struct {
	// Call it for tenant users.
	// +required
	// +kubebuilder:default=false
	CapsuleUsers bool `json:"capsuleUsers"`
	// Call it for administrators.
	// +required
	// +kubebuilder:default=false
	Administrators bool `json:"administrators"`
}
