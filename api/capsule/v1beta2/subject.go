package v1beta2

// OwnerKind is the kind of a subject.
// +kubebuilder:validation:Enum=User;Group;ServiceAccount
type OwnerKind string

// The kinds of subject.
const (
	UserOwner           OwnerKind = "User"
	GroupOwner          OwnerKind = "Group"
	ServiceAccountOwner OwnerKind = "ServiceAccount"
)

// Subject names a user, a group or a ServiceAccount.
type Subject struct {
	// Whether the name is that of a User, a Group or a ServiceAccount.
	// +required
	Kind OwnerKind `json:"kind"`
	// The exact, case-sensitive name. Write a ServiceAccount as system:serviceaccount:<namespace>:<name>.
	// +required
	Name string `json:"name"`
}

// String returns the kind and the name, as in "User alice".
func (s Subject) String() string { return string(s.Kind) + " " + s.Name }

// Owner is a subject together with the roles that it holds in a Tenant.
type Owner struct {
	Subject `json:",inline"`
	// ClusterRoles bound to the subject in every namespace of the Tenant. An empty list binds none.
	// +kubebuilder:default={admin,capsule-namespace-deleter}
	ClusterRoles []string `json:"clusterRoles,omitzero"`
}
