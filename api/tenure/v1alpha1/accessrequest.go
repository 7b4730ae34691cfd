package v1alpha1

import (
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// AccessRequest asks for the roles of an AccessPolicy in one namespace, for a while. They hold only through the proxy.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:printcolumn:name="Requester",type=string,JSONPath=`.status.requested.by`
// +kubebuilder:printcolumn:name="Namespace",type=string,JSONPath=`.spec.namespace`
// +kubebuilder:printcolumn:name="State",type=string,JSONPath=`.status.state`
// +kubebuilder:printcolumn:name="Expires",type=string,JSONPath=`.status.expiresAt`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type AccessRequest struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// What is asked for, which cannot change, and the decision.
	// +required
	Spec AccessRequestSpec `json:"spec"`
	// The record. Admission writes it along with the spec, so it is no subresource.
	Status AccessRequestStatus `json:"status,omitzero"`
}

// AccessRequestList is a list of AccessRequests.
// +kubebuilder:object:root=true
type AccessRequestList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []AccessRequest `json:"items"`
}

// AccessRequestSpec declares an AccessRequest.
type AccessRequestSpec struct {
	// The AccessPolicy.
	// +required
	Policy string `json:"policy"`
	// Where the roles are wanted.
	// +required
	Namespace string `json:"namespace"`
	// For how long from the approval, such as 1h.
	// +required
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^([0-9]{1,6}(\.[0-9]+)?[smh]){1,3}$`
	Duration metav1.Duration `json:"duration"`
	// Why.
	// +required
	// +kubebuilder:validation:MaxLength=2000
	Reason string `json:"reason"`
	// An approver sets Approved, Denied or Revoked. The requester sets Revoked to withdraw.
	// +kubebuilder:validation:Enum=Approved;Denied;Revoked
	Decision State `json:"decision,omitempty"`
	// A shorter duration, set along with Approved.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^([0-9]{1,6}(\.[0-9]+)?[smh]){1,3}$`
	ApprovedDuration *metav1.Duration `json:"approvedDuration,omitempty"`
}

// State is where an AccessRequest stands.
type State string

// The states. All from Denied on are final.
const (
	Pending State = "Pending"
	// Approved turns into Active once the manager has made the RoleBindings.
	Approved  State = "Approved"
	Active    State = "Active"
	Denied    State = "Denied"
	Revoked   State = "Revoked"
	Withdrawn State = "Withdrawn"
	// Lapsed was not answered in time.
	Lapsed  State = "Lapsed"
	Expired State = "Expired"
	// Voided is no longer covered by its policy.
	Voided State = "Voided"
)

// AccessRequestStatus is the record of an AccessRequest.
type AccessRequestStatus struct {
	// Pending, Approved, Active, Denied, Revoked, Withdrawn, Lapsed, Expired or Voided. The proxy goes by the times, whatever this says.
	State State `json:"state,omitempty"`
	// Why it was voided.
	Message string `json:"message,omitempty"`
	// The Tenant of the namespace when the request was made.
	Tenant string `json:"tenant,omitempty"`
	// The UID of the namespace then.
	NamespaceUID types.UID `json:"namespaceUID,omitempty"`
	// The policy's roles then.
	ClusterRoles []string `json:"clusterRoles,omitempty"`
	// What those roles allowed then.
	Rules []rbacv1.PolicyRule `json:"rules,omitempty"`
	// Who asked.
	Requested Act `json:"requested,omitzero"`
	// When it lapses unless it is answered.
	LapsesAt *metav1.Time `json:"lapsesAt,omitempty"`
	// Who approved, which is nobody if the policy waives that.
	Approved *Act `json:"approved,omitempty"`
	// When the access ends.
	ExpiresAt *metav1.Time `json:"expiresAt,omitempty"`
	// Who ended it, which is nobody if time or its policy did.
	Ended *Act `json:"ended,omitempty"`
}

// Act is one step of an AccessRequest.
type Act struct {
	// The username.
	By string `json:"by,omitempty"`
	// The policy's subjects that named that user.
	As []v1beta2.Subject `json:"as,omitempty"`
	// When.
	At metav1.Time `json:"at"`
}
