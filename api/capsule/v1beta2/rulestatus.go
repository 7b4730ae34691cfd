package v1beta2

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ManagedRuleStatusName names the RuleStatus that the manager maintains in each tenant namespace.
const ManagedRuleStatusName = "capsule-managed-rules"

// NameLabel repeats the name of the managed RuleStatus.
const NameLabel = "projectcapsule.dev/name"

// RuleStatus reports the rules that are in force in its namespace. Rules are enforced from the
// Tenant; those of capsule-managed-rules stand in only while the Tenant's cannot be rendered.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type RuleStatus struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The rules that select the namespace, in order, with their templates rendered.
	Spec []RuleBody `json:"spec,omitempty"`
	// What the manager last observed.
	Status RuleStatusStatus `json:"status,omitzero"`
}

// RuleStatusList is a list of RuleStatuses.
// +kubebuilder:object:root=true
type RuleStatusList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []RuleStatus `json:"items"`
}

// RuleBody is a rule as one namespace sees it.
type RuleBody struct {
	// Whose requests the enforce block binds. Empty means everyone's.
	Audience []Audience `json:"audience,omitempty"`
	// What is checked, and set, at admission.
	Enforce *Enforcement `json:"enforce,omitempty"`
	// Unused; kept so that stored objects load.
	Quota []RuleQuota `json:"quota,omitempty"`
}

// RuleStatusStatus reports on a RuleStatus.
type RuleStatusStatus struct {
	ObservedStatus `json:",inline"`
	// The entries of the spec that have an enforce block, with their API groups spelled out.
	Rules []RuleBody `json:"rules,omitempty"`
	// Deprecated and always empty: use rules.
	Rule *RuleBody `json:"rule,omitempty"`
}
