package v1beta2

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The labels of shared budgets.
const (
	// GlobalResourceQuotaLabel names the GlobalResourceQuota of a generated ResourceQuota.
	GlobalResourceQuotaLabel = "projectcapsule.dev/global-resource-quota"
	// RuleQuotaLabel names the item of a Tenant's rules that a GlobalResourceQuota was generated from.
	RuleQuotaLabel = "projectcapsule.dev/rule-quota"
	// BudgetedLabel, set to "true" on a namespace, sends the writes that count against budgets to the validating webhook.
	BudgetedLabel = "tenure.capsule.clastix.io/budgeted"
)

// GlobalResourceQuota is a ResourceQuota whose limits apply to the sum over several namespaces.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,shortName=globalquota;grq
// +kubebuilder:printcolumn:name="Namespaces",type=integer,JSONPath=`.status.namespaceCount`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type GlobalResourceQuota struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The limits, and who shares them.
	// +required
	Spec GlobalResourceQuotaSpec `json:"spec"`
	// Who uses how much.
	Status GlobalResourceQuotaStatus `json:"status,omitzero"`
}

// GlobalResourceQuotaList is a list of GlobalResourceQuotas.
// +kubebuilder:object:root=true
type GlobalResourceQuotaList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []GlobalResourceQuota `json:"items"`
}

// GlobalResourceQuotaSpec declares a GlobalResourceQuota.
type GlobalResourceQuotaSpec struct {
	// A namespace shares the limits if any of these matches its labels. The entry {} matches nothing,
	// and an entry with empty matchLabels everything.
	NamespaceSelectors []metav1.LabelSelector `json:"namespaceSelectors,omitempty"`
	// The limits and scopes, spelled as in a ResourceQuota.
	// +required
	Quota corev1.ResourceQuotaSpec `json:"quota"`
}

// GlobalResourceQuotaStatus sums up the ResourceQuotas of the selected namespaces.
type GlobalResourceQuotaStatus struct {
	ObservedStatus `json:",inline"`
	// The selected namespaces that are not terminating, sorted.
	Namespaces []string `json:"namespaces,omitempty"`
	// Their number.
	// +kubebuilder:default=0
	NamespaceCount int32 `json:"namespaceCount"`
	// The figures of all namespaces together.
	Total QuotaTotal `json:"total,omitzero"`
	// The part of each namespace.
	NamespaceUsage map[string]NamespaceUsage `json:"namespaceUsage,omitempty"`
}

// QuotaTotal has an entry for every limited resource in each of its lists.
type QuotaTotal struct {
	// The limits.
	Hard corev1.ResourceList `json:"hard,omitempty"`
	// What is in use.
	Used corev1.ResourceList `json:"used,omitempty"`
	// What is left, and zero where a limit has been passed.
	Available corev1.ResourceList `json:"available,omitempty"`
}

// NamespaceUsage is one namespace's part of a total.
type NamespaceUsage struct {
	// What the namespace uses of each limited resource.
	Used corev1.ResourceList `json:"used,omitempty"`
}
