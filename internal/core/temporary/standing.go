package temporary

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	tenure "github.com/tenure-project/tenure/api/tenure/v1alpha1"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// Circumstances are all that bears on a request besides its own record. What does not exist is nil.
type Circumstances struct {
	Now       time.Time
	Policy    *Policy
	Tenant    *tenancy.Tenant
	Namespace *metav1.ObjectMeta
}

// InForce reports whether a request gives its roles now.
func (in Circumstances) InForce(request *tenure.AccessRequest) bool {
	status := &request.Status
	return status.Approved != nil && status.ExpiresAt != nil && !in.Now.Before(status.Approved.At.Time) &&
		request.DeletionTimestamp == nil && in.Settled(request).Ended == nil
}

// Timed returns a request's record with the end that time alone has put to it.
func Timed(request *tenure.AccessRequest, now time.Time) tenure.AccessRequestStatus {
	status := request.Status
	deadline, state := status.LapsesAt, tenure.Lapsed
	if status.Approved != nil {
		deadline, state = status.ExpiresAt, tenure.Expired
	}
	if status.Ended == nil && deadline != nil && !now.Before(deadline.Time) {
		status.State, status.Ended = state, &tenure.Act{At: *deadline}
	}
	return status
}

// Settled is Timed, with the end of a request that its policy no longer covers.
func (in Circumstances) Settled(request *tenure.AccessRequest) tenure.AccessRequestStatus {
	status := Timed(request, in.Now)
	if status.Ended == nil {
		if why := in.whyVoid(request); why != "" {
			status.State, status.Message, status.Ended = tenure.Voided, why, &tenure.Act{At: stamp(in.Now)}
		}
	}
	return status
}

func (in Circumstances) whyVoid(request *tenure.AccessRequest) string {
	status, duration := &request.Status, request.Spec.Duration.Duration
	if status.Approved != nil && status.ExpiresAt != nil {
		duration = status.ExpiresAt.Sub(status.Approved.At.Time)
	}
	switch {
	// Admission never judged a request by a later policy of that name.
	case in.Policy == nil || request.CreationTimestamp.Before(&in.Policy.CreationTimestamp):
		return "its AccessPolicy is gone"
	case in.Tenant == nil || in.Tenant.Name != status.Tenant || in.Namespace.UID != status.NamespaceUID:
		return "its namespace is gone, or has left the Tenant"
	case !in.Policy.Covers(in.Tenant, in.Namespace):
		return "its AccessPolicy no longer covers the namespace"
	case !sets.New(in.Policy.Spec.ClusterRoles...).HasAll(status.ClusterRoles...):
		return "its AccessPolicy no longer gives all of its roles"
	case duration > in.Policy.Spec.MaxDuration.Duration:
		return "its AccessPolicy no longer allows so long"
	case !slices.ContainsFunc(in.Policy.Requesters(status.Tenant), sets.New(status.Requested.As...).Has):
		return "its AccessPolicy no longer names its requester"
	case status.Approved != nil && !in.Policy.Spec.WaiveApproval &&
		!slices.ContainsFunc(in.Policy.Approvers(status.Tenant), sets.New(status.Approved.As...).Has):
		return "its AccessPolicy asks for an approval that it lacks"
	}
	return ""
}

// stamp returns a time as it is stored.
func stamp(at time.Time) metav1.Time { return metav1.NewTime(at.UTC().Truncate(time.Second)) }
