package v1beta2

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// TenantStatus reports on a Tenant. No access decision is ever based on it.
type TenantStatus struct {
	// The generation that was last fully processed, successfully or not.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Ready is True once the observed generation is in force on every replica. Cordoned follows the spec. Isolated is False while a namespace waits for spec.isolation. Inherited is False while namespaces of an earlier Tenant of this name are withheld.
	// +required
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions"`
	// Terminating while being deleted, otherwise Cordoned or Active.
	// +required
	// +kubebuilder:default=Active
	State TenantState `json:"state,omitempty"`
	// The number of namespaces, terminating ones included.
	// +required
	Size int32 `json:"size"`
	// The names of the namespaces, sorted.
	Namespaces []string `json:"namespaces,omitempty"`
	// The state of each namespace.
	Spaces []SpaceStatus `json:"spaces,omitempty"`
	// Every owner, by any route: the spec, TenantOwners, promotion and the configuration's administrators.
	Owners []Owner `json:"owners,omitempty"`
	// ServiceAccounts promoted by rules.
	Promotions []PromotionStatus `json:"promotions,omitempty"`
	// The rights in the Tenant that have yet to expire, the soonest first, and at most 50.
	Expirations []Expiration `json:"expirations,omitempty"`
	// The existing classes that the Tenant may use.
	Classes ClassesStatus `json:"classes,omitzero"`
	// The fields of this status that were cut short, so that the Tenant can be stored.
	Truncated []string `json:"truncated,omitempty"`
}

// Expiration is a right that ends by itself.
type Expiration struct {
	Subject `json:",inline"`

	// What ends.
	Right string `json:"right"`
	// When it ends.
	ExpiresAt metav1.Time `json:"expiresAt"`
}

// TenantState sums up a Tenant in one word.
// +kubebuilder:validation:Enum=Cordoned;Active;Terminating
type TenantState string

// The states of a Tenant.
const (
	TenantStateActive      TenantState = "Active"
	TenantStateCordoned    TenantState = "Cordoned"
	TenantStateTerminating TenantState = "Terminating"
)

// SpaceStatus reports on one namespace of a Tenant.
type SpaceStatus struct {
	// The namespace's name.
	// +required
	Name string `json:"name"`
	// The namespace's UID.
	UID types.UID `json:"uid,omitempty"`
	// Ready, Cordoned and, during deletion, Terminating.
	// +required
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions"`
	// The metadata that the Tenant put on the namespace. It is left out where the status would be large.
	Metadata *Metadata `json:"metadata,omitempty"`
	// Unused; kept so that stored objects load.
	Enforce *SpaceEnforcement `json:"enforce,omitempty"`
}

// SpaceEnforcement is unused.
type SpaceEnforcement struct {
	// Unused.
	Registry []RegistryMatcher `json:"registry,omitempty"`
}

// PromotionStatus reports a ServiceAccount that a rule promoted.
type PromotionStatus struct {
	Owner `json:",inline"`
	// The namespaces in which it holds the roles.
	Targets []string `json:"targets,omitempty"`
}

// ClassesStatus lists usable classes by name, sorted.
type ClassesStatus struct {
	// StorageClasses.
	Storage []string `json:"storage,omitempty"`
	// PriorityClasses.
	Priority []string `json:"priority,omitempty"`
	// RuntimeClasses.
	Runtime []string `json:"runtime,omitempty"`
	// GatewayClasses.
	Gateway []string `json:"gateway,omitempty"`
	// DeviceClasses.
	Device []string `json:"device,omitempty"`
}
