package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// KeepRemoteAnnotation lets a Group, SetupKey or Policy go without deleting anything in NetBird, if it is "true".
const KeepRemoteAnnotation = "netbird.io/keep-remote"

// The finalizers that hold an object until its counterpart in NetBird is gone.
const (
	GroupFinalizer    = "finalizers.netbird.io/group"
	SetupKeyFinalizer = "finalizers.netbird.io/setupkey"
	PolicyFinalizer   = "finalizers.netbird.io/policy"
)

// The conditions. Every kind has Ready, and a ClusterProxy has all four.
const (
	ReadyCondition = "Ready"
	// ReachableCondition says whether a NetBird policy lets anyone connect to the proxy.
	ReachableCondition = "Reachable"
	// AuthorizedCondition says whether the proxy's ServiceAccount has the rights that it needs.
	AuthorizedCondition = "Authorized"
	// ExclusiveCondition says whether the proxy's own peers are the only ones that claim the cluster's DNS label.
	ExclusiveCondition = "Exclusive"
)

// The reasons of Ready.
const (
	ReconciledReason = "Reconciled"
	// ReconcilingReason goes with Unknown, while a setup key is being replaced.
	ReconcilingReason = "Reconciling"
	// NotHonouredReason: the namespace is not one of those listed, or is a Tenant's.
	NotHonouredReason = "NotHonoured"
	// InvalidReason: the spec asks for what NetBird does not allow.
	InvalidReason = "Invalid"
	// DependencyReason: something that the object refers to is missing, ambiguous or not ready.
	DependencyReason = "Dependency"
	// NameConflictReason: a name that the object needs belongs to something else.
	NameConflictReason = "NameConflict"
	// InUseReason: NetBird will not delete a group that something still uses.
	InUseReason = "InUse"
	// UnauthorizedReason: a NetBird token, or the proxy's ServiceAccount, lacks rights.
	UnauthorizedReason = "Unauthorized"
	// APIErrorReason: a request to NetBird or to Kubernetes failed.
	APIErrorReason = "APIError"
	// UnavailableReason: no replica of a proxy is running, or a setup key is used up.
	UnavailableReason = "Unavailable"
)

// The reasons of Reachable. While it is Unknown, it has one of Ready's.
const (
	AdmittedReason     = "Admitted"
	OnlyAllToAllReason = "OnlyAllToAll"
	NoPolicyReason     = "NoPolicy"
)

// The reasons of Authorized.
const (
	GrantedReason          = "Granted"
	MissingRightsReason    = "MissingRights"
	NoServiceAccountReason = "NoServiceAccount"
)

// The reasons of Exclusive. While it is Unknown, it has one of Ready's.
const (
	UnclaimedReason       = "Unclaimed"
	ClaimedByOthersReason = "ClaimedByOthers"
)

// ObservedStatus is the part of the status that every kind has.
type ObservedStatus struct {
	// The generation that the conditions describe, or -1 before the first look.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Ready is False, with the cause, whenever the object is not in force.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}
