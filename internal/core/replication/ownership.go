package replication

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// ErrForeign is about an object that no replication made.
var ErrForeign = errors.New("an object of that name exists and was not made by a replication; remove it or set spec.settings.adopt")

// Existing is the object of a task as the cluster has it.
type Existing struct {
	// Object is nil if there is none.
	Object *metav1.ObjectMeta
	// Others are the other replications that track it.
	Others []Replication
}

func labelledCreated(set map[string]string) bool {
	_, legacy := set[LegacyLabel]
	return legacy || set[v1beta2.CreatedByLabel] == v1beta2.ByReplications
}

// LastApply returns when an item last changed the object, and whether it has any fields there.
func (r Replication) LastApply(object *metav1.ObjectMeta, item v1beta2.ItemID) (when metav1.Time, applied bool) {
	manager := r.FieldManager(item)
	for _, entry := range object.ManagedFields {
		if entry.Manager == manager && entry.Operation == metav1.ManagedFieldsOperationApply {
			return ptr.Deref(entry.Time, metav1.Time{}), true
		}
	}
	return when, false
}

// Wrote reports whether the item has fields on the object.
func (r Replication) Wrote(object *metav1.ObjectMeta, item v1beta2.ItemID) bool {
	_, applied := r.LastApply(object, item)
	return applied
}

// made asks the object as well as the inventory, which alone cannot tell that a stranger has since taken the name.
func (r Replication) made(object *metav1.ObjectMeta, item v1beta2.ProcessedItem) bool {
	return item.Status.Created && (labelledCreated(object.Labels) || r.Wrote(object, item.ItemID))
}

// outranked returns the GlobalTenantResource that keeps a TenantResource away from the object.
func (r Replication) outranked(key Key, found Existing) (Replication, bool) {
	creators := creatorsOf(key, found.Others)
	if r.Global != nil || len(creators) == 0 || creators[0].Global == nil {
		return Replication{}, false
	}
	return creators[0], true
}

// CheckOwnership says whether the wanted items may be applied, and whether the object then counts as created or as adopted.
func (r Replication) CheckOwnership(task *Task, found Existing) (created bool, err error) {
	if global, outranked := r.outranked(task.Key, found); outranked {
		return false, fmt.Errorf("the object belongs to the %s", global)
	}
	object := found.Object
	switch {
	case object == nil:
		return true, nil
	case object.DeletionTimestamp != nil:
		return false, errors.New("the object is being deleted, and will be made anew")
	case tenancy.IsManaged(object):
		return false, errors.New("the object is generated from a Tenant, and cannot be adopted")
	case labelledCreated(object.Labels),
		slices.ContainsFunc(task.Items(), func(item v1beta2.ProcessedItem) bool { return r.made(object, item) }):
		return true, nil
	case r.Spec.Settings.Adopt && !slices.ContainsFunc(task.Wanted, func(item Item) bool { return item.SkipIfForeign }):
		return false, nil
	}
	return false, ErrForeign
}

// OwnedManifest returns the manifest with the ownership labels and reference. They go out with each item's own fields,
// so that no crash can leave an object of ours looking foreign.
func (r Replication) OwnedManifest(item Item) *unstructured.Unstructured {
	manifest, ownership := item.Manifest.DeepCopy(), labels.Set{v1beta2.ManagedByLabel: v1beta2.ByReplications}
	if item.Status.Created {
		ownership[v1beta2.CreatedByLabel] = v1beta2.ByReplications
		if r.Global != nil && !r.Spares(KeyOf(item.ProcessedItem)) {
			owner := metav1.OwnerReference{APIVersion: v1beta2.GroupVersion.String(), Kind: GlobalKind, Name: r.Name, UID: r.UID}
			manifest.SetOwnerReferences([]metav1.OwnerReference{owner})
		}
	}
	manifest.SetLabels(labels.Merge(manifest.GetLabels(), ownership))
	return manifest
}

// ConflictsOnlyWithItself reports whether every conflict is with a former item of this same replication, as when
// one edit both moves an item and changes it.
func (r Replication) ConflictsOnlyWithItself(task *Task, conflicts []metav1.StatusCause) bool {
	return len(conflicts) > 0 && !slices.ContainsFunc(conflicts, func(conflict metav1.StatusCause) bool {
		_, rest, _ := strings.Cut(conflict.Message, `"`)
		manager, _, _ := strings.Cut(rest, `"`)
		return conflict.Type != metav1.CauseTypeFieldManagerConflict || !strings.HasPrefix(manager, r.managerPrefix()) ||
			slices.ContainsFunc(task.Wanted, func(item Item) bool { return r.FieldManager(item.ItemID) == manager })
	})
}

// dataKinds are those whose deletion destroys what no manifest can bring back.
var dataKinds = []string{"Namespace", "PersistentVolumeClaim", "PersistentVolume", "CustomResourceDefinition.apiextensions.k8s.io"}

// Spares reports whether the replication never deletes such an object, since nobody asked for exactly that.
func (r Replication) Spares(key Key) bool {
	return slices.Contains(dataKinds, key.GroupKind.String()) && r.Annotations[v1beta2.PruneDataAnnotation] != "true"
}

// Pruning is what becomes of an object's stale items. The zero value only forgets them.
type Pruning struct {
	Delete bool
	// RemoveFields has the items whose fields are to be taken off the object.
	RemoveFields []v1beta2.ItemID
	// RemoveOwner removes the owner reference to the replication, and RemoveLabel the label that protects the object.
	RemoveOwner, RemoveLabel bool
}

// PlanPruning decides on the stale items of a task. handover says that a wanted item is new on the object.
func (r Replication) PlanPruning(task *Task, found Existing, handover bool) Pruning {
	object := found.Object
	if _, outranked := r.outranked(task.Key, found); outranked || object == nil || object.DeletionTimestamp != nil {
		return Pruning{}
	}
	stays := len(task.Wanted)+len(task.Frozen) > 0
	shared := slices.ContainsFunc(found.Others, func(other Replication) bool { return other.wants(task.Key, object) })
	made := slices.ContainsFunc(task.Stale, func(item v1beta2.ProcessedItem) bool { return r.made(object, item) })
	prunes := r.Prunes() && (!made || !r.Spares(task.Key))
	if prunes && made && !stays && !shared {
		return Pruning{Delete: true}
	}

	var written []v1beta2.ItemID
	for _, item := range task.Stale {
		if r.Wrote(object, item.ItemID) {
			written = append(written, item.ItemID)
		}
	}
	leaves := !stays && (made || len(written) > 0)
	pruning := Pruning{RemoveOwner: leaves, RemoveLabel: leaves && !shared}
	if prunes || handover {
		pruning.RemoveFields = written
	}
	return pruning
}

// wants goes by the fields on the object where it can, since two replications that prune at once
// would each still find the other's inventory, and neither would delete.
func (r Replication) wants(key Key, object *metav1.ObjectMeta) bool {
	return r.Tracks(key, func(item v1beta2.ProcessedItem) bool {
		return r.Wrote(object, item.ItemID) || item.Status.Created && item.Status.LastApply.IsZero()
	})
}
