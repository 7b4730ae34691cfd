package tenant

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/desired"
	"github.com/tenure-project/tenure/internal/tenancy"
)

var errAccessWithheld = errors.New("nobody gets a role here until its limits exist")

// syncGenerated makes a namespace's generated objects the wanted ones. A failure holds back nothing
// but the first RoleBindings, which must not open a namespace that lacks a limit.
func (r *Reconciler) syncGenerated(ctx context.Context, want *declared, s *space) error {
	var failures []error
	for _, kind := range desired.Limits {
		failures = append(failures, r.keepAll(ctx, kind, s))
	}
	opened := slices.ContainsFunc(s.stored[desired.RoleBinding], func(binding desired.Object) bool { return tenancy.GeneratorOf(binding) == want.Reference() })
	if opened || errors.Join(failures...) == nil {
		failures = append(failures, r.keepAll(ctx, desired.RoleBinding, s))
	} else {
		failures = append(failures, errAccessWithheld)
	}
	// Pruning comes last, so that neither access nor a limit lapses, and takes access away first.
	for _, kind := range slices.Backward(desired.Kinds) {
		failures = append(failures, r.prune(ctx, kind, s))
	}
	return errors.Join(failures...)
}

func (r *Reconciler) keepAll(ctx context.Context, kind *desired.Kind, s *space) error {
	if s.terminating() {
		return nil
	}
	var failures []error
	for _, wanted := range s.generated[kind] {
		if err := r.keep(ctx, kind, s.namespace.Name, wanted, named(s.stored[kind], wanted.GetName())); err != nil {
			failures = append(failures, fmt.Errorf("writing the %s %s: %w", kind.Name, wanted.GetName(), err))
		}
	}
	return errors.Join(failures...)
}

// keep creates, adopts or repairs one object. It writes only on a difference.
func (r *Reconciler) keep(ctx context.Context, kind *desired.Kind, namespace string, wanted, stored desired.Object) error {
	create := func() error {
		object := desired.Copy(wanted)
		object.SetNamespace(namespace)
		return r.Client.Create(ctx, object)
	}
	if stored == nil {
		if err := create(); !apierrors.IsAlreadyExists(err) {
			return err
		}
		// One of that name exists without the label. It is adopted in place.
		stored = kind.New()
		if err := r.Live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: wanted.GetName()}, stored); err != nil {
			return err
		}
	}

	repaired, complete := kind.Repair(stored, wanted)
	if !equality.Semantic.DeepEqual(repaired, stored) {
		if err := r.Client.Update(ctx, repaired); err != nil {
			return err
		}
	}
	if complete {
		return nil
	}
	// An object that cannot be replaced is better than none.
	probe := desired.Copy(wanted)
	probe.SetNamespace(namespace)
	if err := r.Client.Create(ctx, probe, client.DryRunAll, client.DisableReadYourWritesConsistency); apierrors.IsInvalid(err) {
		return err
	}
	if err := r.remove(ctx, repaired); err != nil {
		return err
	}
	return create()
}

func (r *Reconciler) prune(ctx context.Context, kind *desired.Kind, s *space) error {
	var failures []error
	for _, stored := range s.stored[kind] {
		if named(s.generated[kind], stored.GetName()) != nil || stored.GetDeletionTimestamp() != nil {
			continue
		}
		if err := r.remove(ctx, stored); err != nil {
			failures = append(failures, fmt.Errorf("deleting the %s %s: %w", kind.Name, stored.GetName(), err))
		}
	}
	return errors.Join(failures...)
}

// remove spares an object that the namespace's next Tenant has adopted meanwhile.
func (r *Reconciler) remove(ctx context.Context, object desired.Object) error {
	return client.IgnoreNotFound(r.Client.Delete(ctx, object, client.Preconditions{ResourceVersion: new(object.GetResourceVersion())}))
}

func named(objects []desired.Object, name string) desired.Object {
	if i := slices.IndexFunc(objects, func(object desired.Object) bool { return object.GetName() == name }); i >= 0 {
		return objects[i]
	}
	return nil
}
