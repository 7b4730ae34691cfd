package reconciler

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/core/desired"
)

// Keeper writes generated objects.
type Keeper struct {
	Writer client.Writer
	Live   client.Reader
}

// Keep creates, adopts or repairs one object, and writes only on a difference. stored is nil if the cache has none.
func (k Keeper) Keep(ctx context.Context, kind *desired.Kind, namespace string, wanted, stored desired.Object) error {
	create := func(options ...client.CreateOption) error {
		object := desired.Copy(wanted)
		object.SetNamespace(namespace)
		return k.Writer.Create(ctx, object, options...)
	}
	if stored == nil {
		if err := create(); !apierrors.IsAlreadyExists(err) {
			return err
		}
		// One of that name exists without the label. It is adopted in place.
		stored = kind.New()
		if err := k.Live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: wanted.GetName()}, stored); err != nil {
			return err
		}
	}

	repaired, complete := kind.Repair(stored, wanted)
	if !equality.Semantic.DeepEqual(repaired, stored) {
		if err := k.Writer.Update(ctx, repaired); err != nil {
			return err
		}
	}
	if complete {
		return nil
	}
	// What is left cannot be edited. An object that cannot be replaced is better than none.
	if err := create(client.DryRunAll, client.DisableReadYourWritesConsistency); apierrors.IsInvalid(err) {
		return err
	}
	if err := k.Remove(ctx, repaired); err != nil {
		return err
	}
	return create()
}

// Remove spares an object that another owner has adopted meanwhile.
func (k Keeper) Remove(ctx context.Context, object desired.Object) error {
	return client.IgnoreNotFound(k.Writer.Delete(ctx, object, client.Preconditions{ResourceVersion: new(object.GetResourceVersion())}))
}

// KeepQuota is Keep for a ResourceQuota that has its namespace.
func (k Keeper) KeepQuota(ctx context.Context, wanted, stored *corev1.ResourceQuota) error {
	if stored == nil {
		return k.Keep(ctx, desired.ResourceQuota, wanted.Namespace, wanted, nil)
	}
	return k.Keep(ctx, desired.ResourceQuota, wanted.Namespace, wanted, stored)
}
