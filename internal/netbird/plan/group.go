package plan

import (
	"fmt"

	"github.com/tenure-project/tenure/api/netbird/v1alpha1"
	"github.com/tenure-project/tenure/internal/netbird/management"
)

// OwnGroup finds an object's remote group: the one in its status, or one that was created before its id could be saved.
func OwnGroup(status v1alpha1.GroupStatus, remote []management.Group) (management.Group, bool) {
	if ids := named(remote, status.PendingName); status.PendingName != "" && len(ids) == 1 {
		return withID(remote, ids[0])
	}
	return withID(remote, status.GroupID)
}

// CheckNameFree refuses a name that a remote group has, or that another Group is about to take.
func CheckNameFree(group *v1alpha1.Group, remote []management.Group, others []v1alpha1.Group) error {
	name := group.Spec.Name
	if ids := named(remote, name); len(ids) > 0 {
		return conflict(fmt.Sprintf("NetBird already has a group named %q (id %s): refer to that one by name, or choose another name", name, ids[0]))
	}
	for _, other := range others {
		if other.UID != group.UID && other.Status.PendingName == name {
			return conflict(fmt.Sprintf("the Group %s/%s is already creating a group named %q", other.Namespace, other.Name, name))
		}
	}
	return nil
}
