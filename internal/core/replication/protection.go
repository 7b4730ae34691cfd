package replication

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// ProtectedWrite is an update or delete of an object that is labelled as created by a replication.
type ProtectedWrite struct {
	Caller tenancy.Caller
	Object Key
	Delete bool
	// Deleting says that the object or its namespace is being deleted already.
	Deleting bool
	// FinalizerOnly says that an update changes only finalizers, or is the garbage collector's removal of owners.
	FinalizerOnly bool
	// Adopts says that an update changes the owner references.
	Adopts bool
	// Exempt is asked only if it matters. It says that the caller is an administrator, or has cluster-wide rights.
	Exempt func() bool
}

// Validate returns why the write is denied, or nil. trackers are the replications that list the object.
func (w ProtectedWrite) Validate(trackers []Replication) error {
	// A tenant user can make a controller adopt an object, and make the garbage collector delete it.
	byKubernetes := w.Caller.IsKubernetes() && !w.Adopts && (!w.Delete || !w.Caller.IsGarbageCollector())
	if byKubernetes || w.Delete && w.Deleting || !w.Delete && w.FinalizerOnly {
		return nil
	}
	creators := creatorsOf(w.Object, trackers)
	if len(creators) == 0 || slices.ContainsFunc(creators, w.actsFor) {
		return nil
	}
	failing := func(item v1beta2.ProcessedItem) bool { return item.Status.Status == metav1.ConditionFalse }
	if w.Delete && !w.Caller.IsGarbageCollector() && creators[0].Tracks(w.Object, failing) && w.Exempt() {
		// The replication cannot repair it in place, and will make it anew.
		return nil
	}
	return fmt.Errorf("%s is kept by the %s; change that or its source instead", w.Object, creators[0])
}

// creatorsOf returns those that track the object as created: only the global ones, if there are any.
func creatorsOf(key Key, trackers []Replication) []Replication {
	creators := slices.DeleteFunc(slices.Clone(trackers), func(r Replication) bool { return !r.Tracks(key, isCreated) })
	if slices.ContainsFunc(creators, func(r Replication) bool { return r.Global != nil }) {
		return slices.DeleteFunc(creators, func(r Replication) bool { return r.Global == nil })
	}
	return creators
}

// actsFor goes by the groups that the manager adds, so that the author's own requests do not pass,
// and a changed identity works before every replica of the manager has seen it.
func (w ProtectedWrite) actsFor(creator Replication) bool {
	if w.Caller.ReplicatesForTenant() {
		return creator.Global == nil
	}
	account := creator.Status.ServiceAccount
	return slices.Contains(w.Caller.Groups, tenancy.GlobalReplications) ||
		account != nil && w.Caller.Name == serviceaccount.MakeUsername(account.Namespace, account.Name)
}
