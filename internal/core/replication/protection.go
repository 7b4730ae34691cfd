package replication

import (
	"fmt"
	"slices"

	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// volumeBinders complete a PersistentVolumeClaim by updating it. Refusing them would leave it Pending for ever.
var volumeBinders = []string{"system:serviceaccount:kube-system:persistent-volume-binder", user.KubeControllerManager, user.KubeScheduler}

// Tampering is an update or delete of an object that is labelled as created by a replication.
type Tampering struct {
	Caller tenancy.Caller
	Object Key
	Delete bool
	// Going says that the object or its namespace is being deleted already.
	Going bool
	// OnlyLetsGo says that an update changes only finalizers, or is the garbage collector's removal of owners.
	OnlyLetsGo bool
}

// Refusal returns why the write is refused, or nil. trackers are the replications that list the object.
func (t Tampering) Refusal(trackers []Replication) error {
	binds := t.Object.GroupKind.String() == "PersistentVolumeClaim" && slices.Contains(volumeBinders, t.Caller.Name)
	if t.Delete && t.Going || !t.Delete && (t.OnlyLetsGo || binds) {
		return nil
	}
	guardians := guardiansOf(t.Object, trackers)
	if len(guardians) == 0 || slices.ContainsFunc(guardians, t.speaksFor) {
		return nil
	}
	return fmt.Errorf("%s is kept by the %s; change that or its source instead", t.Object, guardians[0])
}

// guardiansOf returns those that track the object as created: only the global ones, if there are any.
func guardiansOf(key Key, trackers []Replication) []Replication {
	var global, local []Replication
	for _, tracker := range trackers {
		switch {
		case !tracker.Tracks(key, isCreated):
		case tracker.Global != nil:
			global = append(global, tracker)
		default:
			local = append(local, tracker)
		}
	}
	if len(global) > 0 {
		return global
	}
	return local
}

// speaksFor goes by the groups that the manager adds, so that an author's own hands are not let in,
// and a change of identity needs no replica to have seen it.
func (t Tampering) speaksFor(guardian Replication) bool {
	if t.Caller.ReplicatesForTenant() {
		return guardian.Global == nil
	}
	account := guardian.Status.ServiceAccount
	return slices.Contains(t.Caller.Groups, tenancy.GlobalReplications) ||
		account != nil && t.Caller.Name == serviceaccount.MakeUsername(account.Namespace, account.Name)
}
