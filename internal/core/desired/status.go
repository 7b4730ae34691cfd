package desired

import (
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

const (
	// maxTenantBytes leaves room for the managed fields below etcd's 1.5 MiB.
	maxTenantBytes = 1280 << 10
	// maxMetadataBytes is for the namespaces' metadata, which only repeats what they show themselves.
	maxMetadataBytes = 128 << 10
)

// BoundStatus cuts a Tenant's status to what can be stored beside its spec, and names the fields that it has cut.
func BoundStatus(tenant *v1beta2.Tenant) {
	status := &tenant.Status
	status.Truncated = nil
	room := maxMetadataBytes
	if slices.ContainsFunc(status.Spaces, func(space v1beta2.SpaceStatus) bool { return !take(&room, space.Metadata) }) {
		status.Truncated = append(status.Truncated, "spaces.metadata")
		for i := range status.Spaces {
			status.Spaces[i].Metadata = nil
		}
	}

	room = maxTenantBytes
	rest := &v1beta2.Tenant{ObjectMeta: tenant.ObjectMeta, Spec: tenant.Spec, Status: v1beta2.TenantStatus{Conditions: status.Conditions}}
	rest.ManagedFields = nil
	if !take(&room, rest) {
		room = 0
	}
	// No list gets more than half of what is left, so that a long one leaves some for the next.
	half := func(name string, fit func(room *int) bool) {
		share := room / 2
		room -= share
		if !fit(&share) {
			status.Truncated = append(status.Truncated, name)
		}
		room += share
	}
	half("namespaces", cutting(&status.Namespaces))
	half("owners", cutting(&status.Owners))
	half("promotions", cutting(&status.Promotions))
	classes := &status.Classes
	for _, names := range []*[]string{&classes.Storage, &classes.Priority, &classes.Runtime, &classes.Gateway, &classes.Device} {
		half("classes", cutting(names))
	}

	if whole, trial := status.Spaces, room; !cutting(&whole)(&trial) {
		// Those that need attention come first.
		healthy := func(space v1beta2.SpaceStatus) bool {
			return meta.IsStatusConditionTrue(space.Conditions, v1beta2.ReadyCondition)
		}
		status.Spaces = slices.Concat(slices.DeleteFunc(slices.Clone(status.Spaces), healthy),
			slices.DeleteFunc(status.Spaces, func(space v1beta2.SpaceStatus) bool { return !healthy(space) }))
		cutting(&status.Spaces)(&room)
		status.Truncated = append(status.Truncated, "spaces")
	}
	status.Truncated = slices.Compact(status.Truncated)
}

// cutting returns a function that cuts a list to the room, takes from that what remains, and reports whether it is whole.
func cutting[T any](items *[]T) func(room *int) bool {
	return func(room *int) bool {
		end := slices.IndexFunc(*items, func(item T) bool { return !take(room, item) })
		if end >= 0 {
			*items = (*items)[:end]
		}
		return end < 0
	}
}

// take reports whether a value fits in the room, and if so takes its size from that.
func take[T any](room *int, value T) bool {
	encoded, _ := json.Marshal(value) // What was decoded can be encoded.
	fits := len(encoded) < *room
	if fits {
		*room -= len(encoded) + 1
	}
	return fits
}
