package tenant

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tenure-project/tenure/internal/kube/reconciler"

	"github.com/tenure-project/tenure/internal/core/desired"
	"github.com/tenure-project/tenure/internal/core/tenancy"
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
		if err := r.keeper().Keep(ctx, kind, s.namespace.Name, wanted, named(s.stored[kind], wanted.GetName())); err != nil {
			failures = append(failures, fmt.Errorf("writing the %s %s: %w", kind.Name, wanted.GetName(), err))
		}
	}
	return errors.Join(failures...)
}

func (r *Reconciler) prune(ctx context.Context, kind *desired.Kind, s *space) error {
	var failures []error
	for _, stored := range s.stored[kind] {
		if named(s.generated[kind], stored.GetName()) != nil || stored.GetDeletionTimestamp() != nil {
			continue
		}
		if err := r.keeper().Remove(ctx, stored); err != nil {
			failures = append(failures, fmt.Errorf("deleting the %s %s: %w", kind.Name, stored.GetName(), err))
		}
	}
	return errors.Join(failures...)
}

func (r *Reconciler) keeper() reconciler.Keeper {
	return reconciler.Keeper{Writer: r.Client, Live: r.Live}
}

func named(objects []desired.Object, name string) desired.Object {
	if i := slices.IndexFunc(objects, func(object desired.Object) bool { return object.GetName() == name }); i >= 0 {
		return objects[i]
	}
	return nil
}
