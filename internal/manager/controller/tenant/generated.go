package tenant

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tenure-project/tenure/internal/core/desired"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
)

// errAccessWithheld is no failure of its own, and so does not turn a lost race into one.
const errAccessWithheld = reconciler.PendingError("nobody gets a role here until its limits exist and its isolation is settled")

// syncGenerated makes a namespace's generated objects the wanted ones. A failure holds back nothing
// but the first RoleBindings, which must not open a namespace that lacks a limit or is still to be isolated.
func (r *Reconciler) syncGenerated(ctx context.Context, want *declared, ns *namespaceState) error {
	var failures []error
	for _, kind := range desired.Limits {
		failures = append(failures, r.ensureAll(ctx, kind, ns))
	}
	opened := slices.ContainsFunc(ns.stored[desired.RoleBinding], func(binding desired.Object) bool {
		return tenancy.GeneratorOf(binding) == want.Reference()
	})
	if opened || errors.Join(failures...) == nil && !tenancy.Unassessed(&ns.namespace.ObjectMeta) {
		failures = append(failures, r.ensureAll(ctx, desired.RoleBinding, ns))
	} else {
		failures = append(failures, errAccessWithheld)
	}
	// Pruning comes last, so that neither access nor a limit lapses, and takes access away first.
	for _, kind := range slices.Backward(desired.Kinds) {
		failures = append(failures, r.prune(ctx, kind, ns))
	}
	return errors.Join(failures...)
}

func (r *Reconciler) ensureAll(ctx context.Context, kind *desired.Kind, ns *namespaceState) error {
	if ns.terminating() {
		return nil
	}
	var failures []error
	for _, wanted := range ns.generated[kind] {
		if err := r.Ensure(ctx, kind, ns.namespace.Name, wanted, named(ns.stored[kind], wanted.GetName())); err != nil {
			failures = append(failures, fmt.Errorf("writing the %s %s: %w", kind.Name, wanted.GetName(), err))
		}
	}
	return errors.Join(failures...)
}

func (r *Reconciler) prune(ctx context.Context, kind *desired.Kind, ns *namespaceState) error {
	var failures []error
	for _, stored := range ns.stored[kind] {
		if named(ns.generated[kind], stored.GetName()) != nil || stored.GetDeletionTimestamp() != nil {
			continue
		}
		if err := r.Remove(ctx, stored); err != nil {
			failures = append(failures, fmt.Errorf("deleting the %s %s: %w", kind.Name, stored.GetName(), err))
		}
	}
	return errors.Join(failures...)
}

func named(objects []desired.Object, name string) desired.Object {
	if i := slices.IndexFunc(objects, func(object desired.Object) bool { return object.GetName() == name }); i >= 0 {
		return objects[i]
	}
	return nil
}
