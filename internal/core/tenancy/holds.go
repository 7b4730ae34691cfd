package tenancy

import (
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// Until etcd is compacted, whoever may list a namespace can read what an earlier one of its name held, by asking for an exact
// resource version. So the name of a deleted namespace is held back from other Tenants.

const (
	// HoldTime outlasts the ten minutes for which Kubernetes keeps history by default.
	HoldTime = 15 * time.Minute
	// HoldPrefix starts the name of the Lease that records a hold, in the manager's namespace.
	HoldPrefix = "tenure-deleted-"

	heldUID = "tenure-project.github.io/namespace-uid"
)

// Hold is the Lease on a name. Its holder is the Tenant that may use the name again, if any. It has no renewTime until the
// namespace is gone.
type Hold struct{ *coordinationv1.Lease }

// Begin holds the name of a namespace that is being deleted.
func (h Hold) Begin(namespace *metav1.ObjectMeta, now time.Time) {
	tenant := ReferenceOf(namespace).Name
	if earlier := h.Annotations[heldUID]; earlier != "" && earlier != string(namespace.UID) && h.Remaining(now) > 0 && !h.isFor(tenant) {
		// The name's history now has the objects of two.
		tenant = ""
	} else if earlier == string(namespace.UID) && h.isFor("") {
		tenant = ""
	}
	metav1.SetMetaDataAnnotation(&h.ObjectMeta, heldUID, string(namespace.UID))
	restoreKeys(namespace, &h.ObjectMeta, v1beta2.Metadata{Annotations: map[string]string{v1beta2.OwnersAnnotation: ""}})
	h.Spec = coordinationv1.LeaseSpec{HolderIdentity: &tenant, LeaseDurationSeconds: new(int32(HoldTime / time.Second))}
}

// Follow starts the clock if the held namespace is gone. present is the namespace that has the name now, or nil.
func (h Hold) Follow(present *metav1.ObjectMeta, now time.Time) {
	if h.Spec.RenewTime == nil && (present == nil || string(present.UID) != h.Annotations[heldUID]) {
		h.Spec.RenewTime = new(metav1.NewMicroTime(now))
	}
}

// Remaining returns how long the hold lasts at least.
func (h Hold) Remaining(now time.Time) time.Duration {
	if h.Spec.RenewTime == nil {
		return HoldTime
	}
	return h.Spec.RenewTime.Add(HoldTime).Sub(now)
}

func (h Hold) isFor(tenant string) bool { return ptr.Deref(h.Spec.HolderIdentity, "") == tenant }

// WhyHeld says why the name may not be used in a Tenant, or is "". The Lease may be nil.
func (h Hold) WhyHeld(tenant *Tenant, now time.Time) string {
	if h.Lease == nil || h.isFor(tenant.Name) && tenant.Heir.MayHave(h.Lease) || h.Remaining(now) <= 0 {
		return ""
	}
	return fmt.Sprintf("a namespace of that name outside the Tenant was deleted, and its objects can still be read; "+
		"the name is held back for another %d minutes", (h.Remaining(now)+time.Minute-1)/time.Minute)
}
