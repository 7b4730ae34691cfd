package v1beta2

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// RecountAnnotation on a custom quota asks for a recount, and is removed after it.
const RecountAnnotation = "reconcile.projectcapsule.dev/requestedAt"

// ClaimsTruncatedCondition is on a custom quota while status.claims lists only some of the objects.
const ClaimsTruncatedCondition = "ClaimsTruncated"

// CustomQuota limits a quantity that is computed from the objects of its namespace.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=cq
// +kubebuilder:printcolumn:name="Limit",type=string,JSONPath=`.spec.limit`
// +kubebuilder:printcolumn:name="Used",type=string,JSONPath=`.status.usage.used`
// +kubebuilder:printcolumn:name="Available",type=string,JSONPath=`.status.usage.available`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type CustomQuota struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The limit, and what counts towards it.
	// +required
	Spec CustomQuotaSpec `json:"spec"`
	// Which object uses how much.
	Status CustomQuotaStatus `json:"status,omitzero"`
}

// CustomQuotaList is a list of CustomQuotas.
// +kubebuilder:object:root=true
type CustomQuotaList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []CustomQuota `json:"items"`
}

// GlobalCustomQuota limits a quantity that is computed from the objects of many namespaces, or of the cluster.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,shortName=gcq
// +kubebuilder:printcolumn:name="Limit",type=string,JSONPath=`.spec.limit`
// +kubebuilder:printcolumn:name="Used",type=string,JSONPath=`.status.usage.used`
// +kubebuilder:printcolumn:name="Available",type=string,JSONPath=`.status.usage.available`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type GlobalCustomQuota struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The limit, what counts towards it, and where.
	// +required
	Spec GlobalCustomQuotaSpec `json:"spec"`
	// Which object uses how much.
	Status GlobalCustomQuotaStatus `json:"status,omitzero"`
}

// GlobalCustomQuotaList is a list of GlobalCustomQuotas.
// +kubebuilder:object:root=true
type GlobalCustomQuotaList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []GlobalCustomQuota `json:"items"`
}

// CustomQuotaSpec declares a CustomQuota.
type CustomQuotaSpec struct {
	// The most that the sources may add up to. It must be above zero.
	// +required
	Limit resource.Quantity `json:"limit"`
	// What is added and subtracted, in this order. The total never falls below zero on the way.
	// +required
	Sources []QuotaSource `json:"sources"`
	// An object counts only if one of these matches its own labels. Without any, every object counts.
	ScopeSelectors []metav1.LabelSelector `json:"scopeSelectors,omitempty"`
	// What is reported.
	// +kubebuilder:default={emitMetricPerClaimUsage:false}
	Options CustomQuotaOptions `json:"options,omitzero"`
}

// GlobalCustomQuotaSpec declares a GlobalCustomQuota.
type GlobalCustomQuotaSpec struct {
	CustomQuotaSpec `json:",inline"`
	// A namespace is covered if any of these matches its labels. Without any, all namespaces are, and
	// cluster-scoped objects too. The entry {} matches nothing.
	NamespaceSelectors []metav1.LabelSelector `json:"namespaceSelectors,omitempty"`
}

// CustomQuotaOptions holds the switches of a custom quota.
type CustomQuotaOptions struct {
	// Publishes a metric series for each object in status.claims.
	// +kubebuilder:default=false
	EmitMetricPerClaimUsage bool `json:"emitMetricPerClaimUsage,omitempty"`
}

// QuotaOperation says what a source does to the total.
// +kubebuilder:validation:Enum=add;sub;count
type QuotaOperation string

// The operations of a source.
const (
	QuotaAdd      QuotaOperation = "add"
	QuotaSubtract QuotaOperation = "sub"
	QuotaCount    QuotaOperation = "count"
)

// QuotaSource reads an amount from each object of one kind.
type QuotaSource struct {
	// The group and version of the objects. Empty means v1.
	APIVersion string `json:"apiVersion,omitempty"`
	// The kind of the objects.
	// +required
	Kind string `json:"kind"`

	QuotaReading `json:",inline"`
}

// QuotaReading says which objects of a source count, and for how much.
type QuotaReading struct {
	// With add and sub the amount comes from path or cel. With count it is 1, and neither may be given.
	// +kubebuilder:default=add
	Op QuotaOperation `json:"op,omitempty"`
	// A JSONPath without braces, such as .spec.replicas. It must yield at least one quantity; several are summed.
	Path string `json:"path,omitempty"`
	// A CEL expression over the variable object that yields a quantity, or a list of them to be summed.
	CEL string `json:"cel,omitempty"`
	// An object counts if any of these holds for it. Without any, every object counts.
	Selectors []QuotaSelector `json:"selectors,omitempty"`
}

// QuotaSelector holds for an object if all of its parts do.
type QuotaSelector struct {
	metav1.LabelSelector `json:",inline"`
	// Each is path=value, path!=value, or a bare path whose value must not be empty, 0 or false.
	FieldSelectors []string `json:"fieldSelectors,omitempty"`
	// Boolean CEL expressions over the variable object; at most 64.
	CELExpressions []string `json:"celExpressions,omitempty"`
}

// CustomQuotaStatus is the latest count of a custom quota.
type CustomQuotaStatus struct {
	ObservedStatus `json:",inline"`
	// The totals, which are exact even if claims is cut short.
	Usage CustomQuotaUsage `json:"usage,omitzero"`
	// The objects that count, sorted by namespace, kind and name; at most 500.
	Claims []QuotaClaim `json:"claims,omitempty"`
	// The sources, as the cluster serves them.
	Targets []QuotaTarget `json:"targets,omitempty"`
}

// GlobalCustomQuotaStatus is the latest count of a GlobalCustomQuota.
type GlobalCustomQuotaStatus struct {
	CustomQuotaStatus `json:",inline"`
	// The covered namespaces, sorted, or "*" for the whole cluster.
	Namespaces []string `json:"namespaces,omitempty"`
}

// CustomQuotaUsage holds the totals of a custom quota.
type CustomQuotaUsage struct {
	// What the sources add up to.
	Used resource.Quantity `json:"used"`
	// What is left, and zero if the limit has been passed.
	Available resource.Quantity `json:"available"`
}

// QuotaKind names a kind of object.
type QuotaKind struct {
	// The API group, which is empty for the core group.
	// +required
	Group string `json:"group"`
	// The API version.
	// +required
	Version string `json:"version"`
	// The kind.
	// +required
	Kind string `json:"kind"`
}

// QuotaClaim is one object's part of a custom quota.
type QuotaClaim struct {
	QuotaKind `json:",inline"`
	// The object's name.
	// +required
	Name string `json:"name"`
	// The object's namespace, if it has one.
	Namespace string `json:"namespace,omitempty"`
	// The object's UID.
	// +required
	UID types.UID `json:"uid"`
	// What the sources add up to over this object alone.
	// +required
	Usage resource.Quantity `json:"usage"`
}

// QuotaTarget is a source whose kind has been looked up.
type QuotaTarget struct {
	QuotaKind    `json:",inline"`
	QuotaReading `json:",inline"`
	// Where its objects live: namespace or root.
	Scope string `json:"scope,omitempty"`
}
