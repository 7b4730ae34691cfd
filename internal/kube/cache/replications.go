package cache

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/replication"
)

const byInventory = "replication.object"

// IndexInventories indexes the cached replications by the objects in their inventories.
func IndexInventories(ctx context.Context, indexer client.FieldIndexer) error {
	keys := func(object client.Object) (keys []string) {
		for _, item := range replication.Of(object).Status.ProcessedItems {
			keys = append(keys, replication.KeyOf(item).String())
		}
		return keys
	}
	return errors.Join(
		indexer.IndexField(ctx, &v1beta2.TenantResource{}, byInventory, keys),
		indexer.IndexField(ctx, &v1beta2.GlobalTenantResource{}, byInventory, keys),
	)
}

// Trackers returns the replications whose inventories list an object. They must not be changed.
func Trackers(ctx context.Context, cached client.Reader, key replication.Key) ([]replication.Replication, error) {
	tracking := client.MatchingFields{byInventory: key.String()}
	global, globalErr := Replications(ctx, cached, &v1beta2.GlobalTenantResourceList{}, tracking)
	local, localErr := Replications(ctx, cached, &v1beta2.TenantResourceList{}, tracking)
	return append(global, local...), errors.Join(globalErr, localErr)
}

// Replications returns cached replications of the list's kind. They must not be changed.
func Replications(
	ctx context.Context, cached client.Reader, list client.ObjectList, filter client.ListOption,
) (found []replication.Replication, err error) {
	if err := cached.List(ctx, list, filter, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing replications: %w", err)
	}
	err = meta.EachListItem(list, func(item runtime.Object) error {
		object, err := meta.Accessor(item)
		found = append(found, replication.Of(object))
		return err
	})
	return found, err
}
