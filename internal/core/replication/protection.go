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

// ProtectedWrite is an update or delete of an object that is labelled as created by a replication.
type ProtectedWrite struct {
	Caller tenancy.Caller
	Object Key
	Delete bool
	// Deleting says that the object or its namespace is being deleted already.
	Deleting bool
	// FinalizerOnly says that an update changes only finalizers, or is the garbage collector's removal of owners.
	FinalizerOnly bool
}

// Validate returns why the write is refused, or nil. trackers are the replications that list the object.
func (t ProtectedWrite) Validate(trackers []Replication) error {
	binds := t.Object.GroupKind.String() == "PersistentVolumeClaim" && slices.Contains(volumeBinders, t.Caller.Name)
	if t.Delete && t.Deleting || !t.Delete && (t.FinalizerOnly || binds) {
		return nil
	}
	creators := creatorsOf(t.Object, trackers)
	if len(creators) == 0 || slices.ContainsFunc(creators, t.actsFor) {
		return nil
	}
	return fmt.Errorf("%s is kept by the %s; change that or its source instead", t.Object, creators[0])
}

// creatorsOf returns those that track the object as created: only the global ones, if there are any.
func creatorsOf(key Key, trackers []Replication) []Replication {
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

// actsFor goes by the groups that the manager adds, so that an author's own hands are not let in,
// and a change of identity needs no replica to have seen it.
func (t ProtectedWrite) actsFor(creator Replication) bool {
	if t.Caller.ReplicatesForTenant() {
		return creator.Global == nil
	}
	account := creator.Status.ServiceAccount
	return slices.Contains(t.Caller.Groups, tenancy.GlobalReplications) ||
		account != nil && t.Caller.Name == serviceaccount.MakeUsername(account.Namespace, account.Name)
}
