package controller

import (
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/core/desired"
)

// Ensure creates, adopts or repairs one generated object, and writes only on a difference.
// stored is nil if the cache has none.
func (e Env) Ensure(ctx context.Context, kind *desired.Kind, namespace string, wanted, stored desired.Object) error {
	create := func(options ...client.CreateOption) error {
		object := desired.Copy(wanted)
		object.SetNamespace(namespace)
		return e.Client.Create(ctx, object, options...)
	}
	if stored == nil {
		if err := create(); !apierrors.IsAlreadyExists(err) {
			return err
		}
		// One of that name exists without the label. It is adopted in place.
		stored = kind.New()
		if err := e.Live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: wanted.GetName()}, stored); err != nil {
			return err
		}
	}

	repaired, complete := kind.Repair(stored, wanted)
	if !equality.Semantic.DeepEqual(repaired, stored) {
		if err := e.Client.Update(ctx, repaired); err != nil {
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
	if err := e.Remove(ctx, repaired); err != nil {
		return err
	}
	return create()
}

// Remove deletes a generated object, unless it has changed meanwhile: another owner may have adopted it.
func (e Env) Remove(ctx context.Context, object desired.Object) error {
	unchanged := client.Preconditions{ResourceVersion: new(object.GetResourceVersion())}
	return client.IgnoreNotFound(e.Client.Delete(ctx, desired.Copy(object), unchanged))
}
