package temporary

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	tenure "github.com/tenure-project/tenure/api/tenure/v1alpha1"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// This file makes the record of a request. Whatever status a client sends counts for nothing.

// MaxStored is how many requests one user may have, the finished ones that are kept included.
const MaxStored = 2000

// ErrNotAParty is returned to someone who would end a request, and is neither its requester nor an approver.
var ErrNotAParty = errors.New("only the policy's approvers may decide on a request, and only its requester may withdraw it")

// Open returns the record of a new request, or why it is refused.
func (in Circumstances) Open(request *tenure.AccessRequest, caller tenancy.Caller) (status tenure.AccessRequestStatus, _ error) {
	spec := &request.Spec
	var as []v1beta2.Subject
	if in.Policy.Covers(in.Tenant, in.Namespace) {
		as = naming(in.Policy.Requesters(in.Tenant.Name), caller)
	}
	switch {
	case len(as) == 0:
		// One answer for all causes, so that it tells nothing of other Tenants.
		return status, fmt.Errorf("no AccessPolicy %q lets %q ask for access to the namespace %q", spec.Policy, caller.Name, spec.Namespace)
	case strings.TrimSpace(spec.Reason) == "":
		return status, errors.New("a request needs a reason")
	case spec.Duration.Duration < time.Second || spec.Duration.Duration > in.Policy.Spec.MaxDuration.Duration:
		return status, fmt.Errorf("the duration must be between 1s and the policy's %s", in.Policy.Spec.MaxDuration.Duration)
	case spec.Decision != "" || spec.ApprovedDuration != nil:
		return status, errors.New("a new request cannot have a decision")
	case len(request.Finalizers)+len(request.OwnerReferences) > 0:
		return status, errKept
	}
	now := stamp(in.Now)
	status = tenure.AccessRequestStatus{
		State: tenure.Pending, Tenant: in.Tenant.Name, NamespaceUID: in.Namespace.UID, ClusterRoles: in.Policy.Spec.ClusterRoles,
		Requested: tenure.Act{By: caller.Name, As: as, At: now},
	}
	switch lapse := in.Policy.Spec.LapseAfter; {
	case in.Policy.Spec.WaiveApproval:
		begin(&status, tenure.Act{At: now}, spec.Duration.Duration)
	case lapse != nil:
		status.LapsesAt = new(stamp(now.Add(lapse.Duration)))
	default:
		status.LapsesAt = new(stamp(now.Add(defaultLapse)))
	}
	return status, nil
}

var errKept = errors.New("a request takes no finalizers and no owner references, since its policy says how long it is kept")

func naming(subjects []v1beta2.Subject, caller tenancy.Caller) []v1beta2.Subject {
	return slices.DeleteFunc(subjects, func(subject v1beta2.Subject) bool { return !caller.Is(subject) })
}

func begin(status *tenure.AccessRequestStatus, approval tenure.Act, duration time.Duration) {
	status.State, status.Approved, status.ExpiresAt = tenure.Approved, &approval, new(stamp(approval.At.Add(duration)))
}

// Decide returns the record of an updated request, or why the update is refused. privileged says that the caller could delete the
// request anyway, which lets it end one and never approve one.
func (in Circumstances) Decide(
	old, updated *tenure.AccessRequest, caller tenancy.Caller, privileged bool,
) (tenure.AccessRequestStatus, error) {
	status, decision := in.Settled(old), updated.Spec.Decision
	act := tenure.Act{By: caller.Name, As: naming(in.Policy.Approvers(status.Tenant), caller), At: stamp(in.Now)}
	own := caller.Name == status.Requested.By
	if !own && len(act.As) == 0 && (!privileged || decision == tenure.Approved && old.Spec.Decision != decision) {
		return status, ErrNotAParty
	}
	if err := checkUnchanged(old, updated); err != nil || decision == old.Spec.Decision {
		return old.Status, err
	}
	switch {
	case status.Ended != nil:
		return status, fmt.Errorf("the request has ended (%s); make a new one", status.State)
	case decision == tenure.Revoked && own:
		status.State, status.Ended = tenure.Withdrawn, &act
	case decision == tenure.Revoked, decision == tenure.Denied && status.Approved == nil && !own:
		status.State, status.Ended = decision, &act
	case status.Approved != nil:
		return status, errors.New("the request is approved already, and can only be revoked")
	case own:
		return status, errors.New("nobody decides on their own request; Revoked withdraws it")
	default:
		return approve(status, updated, act)
	}
	return status, nil
}

func approve(status tenure.AccessRequestStatus, request *tenure.AccessRequest, act tenure.Act) (tenure.AccessRequestStatus, error) {
	duration := request.Spec.Duration.Duration
	if shorter := request.Spec.ApprovedDuration; shorter != nil {
		duration = shorter.Duration
	}
	switch {
	case tenancy.Account(act.By).Kind == v1beta2.ServiceAccountOwner:
		return status, errors.New("a ServiceAccount cannot approve")
	case duration < time.Second || duration > request.Spec.Duration.Duration:
		return status, fmt.Errorf("an approver may shorten a request, never widen it: approvedDuration must be between 1s and %s",
			request.Spec.Duration.Duration)
	}
	begin(&status, act, duration)
	return status, nil
}

func checkUnchanged(old, updated *tenure.AccessRequest) error {
	asked := updated.Spec
	if asked.Decision = old.Spec.Decision; updated.Spec.Decision == tenure.Approved && old.Spec.Decision == "" {
		asked.ApprovedDuration = old.Spec.ApprovedDuration
	}
	switch {
	case !equality.Semantic.DeepEqual(asked, old.Spec):
		return errors.New("a request cannot change once it is made; only spec.decision may be set, with spec.approvedDuration")
	case updated.Spec.Decision == "" && old.Spec.Decision != "":
		return errors.New("a decision cannot be taken back")
	case len(updated.OwnerReferences) > 0 || slices.ContainsFunc(updated.Finalizers, func(name string) bool {
		return !slices.Contains(old.Finalizers, name)
	}):
		return errKept
	}
	return nil
}

// LastStep returns the time of the latest step in a record.
func LastStep(status *tenure.AccessRequestStatus) metav1.Time {
	switch {
	case status.Ended != nil:
		return status.Ended.At
	case status.Approved != nil:
		return status.Approved.At
	}
	return status.Requested.At
}
