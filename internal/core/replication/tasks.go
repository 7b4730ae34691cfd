package replication

import (
	"maps"
	"slices"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// Task is all that one replication has to do with one object. Going by object, and not by item, is
// why moving an item within the spec deletes nothing.
type Task struct {
	Key Key
	// Wanted items come with the status that the inventory has for them, if any.
	Wanted []Item
	// Stale items are tracked and no longer wanted.
	Stale []v1beta2.ProcessedItem
	// Frozen items belong to a target that could not be evaluated, or to a Tenant that is absent or being deleted.
	Frozen []v1beta2.ProcessedItem
}

// Tasks sets a plan against the inventory. What lies in a namespace that is not active is left
// out, and so forgotten.
func (r Replication) Tasks(plan Plan, active func(namespace string) bool) []*Task {
	var tasks []*Task
	byKey := map[Key]*Task{}
	taskFor := func(item v1beta2.ProcessedItem) *Task {
		key := KeyOf(item)
		if byKey[key] == nil {
			byKey[key] = &Task{Key: key}
			if key.Namespace == "" || active(key.Namespace) {
				tasks = append(tasks, byKey[key])
			}
		}
		return byKey[key]
	}

	tracked := map[v1beta2.ItemID]v1beta2.ProcessedItem{}
	for _, item := range r.Status.ProcessedItems {
		tracked[inAnyVersion(item.ItemID)] = item
	}
	for _, item := range plan.Items {
		clusterScoped, id := item.Status.ClusterScoped, inAnyVersion(item.ItemID)
		item.Status = tracked[id].Status
		item.Status.ClusterScoped = clusterScoped
		delete(tracked, id)
		task := taskFor(item.ProcessedItem)
		task.Wanted = append(task.Wanted, item)
	}
	for _, item := range slices.SortedFunc(maps.Values(tracked), CompareItems) {
		task := taskFor(item)
		if plan.frozen.Has(Target{item.Tenant, item.Namespace}) || plan.frozen.Has(Target{Tenant: item.Tenant}) || plan.blocks(item) {
			task.Frozen = append(task.Frozen, item)
		} else {
			task.Stale = append(task.Stale, item)
		}
	}
	return tasks
}

// blocks covers a change of scope: the failed target may be the one that now yields the item's object.
func (p Plan) blocks(item v1beta2.ProcessedItem) bool {
	return p.frozen.Has(Target{Tenant: noTenant}) || item.Tenant == noTenant && len(p.Failures) > 0
}

// Items returns the task's part of the inventory.
func (t *Task) Items() []v1beta2.ProcessedItem {
	items := slices.Concat(t.Stale, t.Frozen)
	for _, item := range t.Wanted {
		items = append(items, item.ProcessedItem)
	}
	return items
}
