package tenant

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/controller"
	"github.com/tenure-project/tenure/internal/tenancy"
)

// The cache holds only the RoleBindings that carry v1beta2.RoleBindingLabel.

const tenantsIndex = "tenants"

// tenantsOfBinding returns the Tenant that generated a binding.
func tenantsOfBinding(binding client.Object) []string {
	if owner := tenancy.ReferenceOf(&metav1.ObjectMeta{OwnerReferences: binding.GetOwnerReferences()}); owner.Name != "" {
		return []string{owner.Name}
	}
	return nil
}

func (r *Reconciler) tenantsConcernedBy(_ context.Context, binding client.Object) []reconcile.Request {
	var requests []reconcile.Request
	for _, name := range tenantsOfBinding(binding) {
		requests = append(requests, controller.Request(name))
	}
	r.Model.Read(func(m *tenancy.Model) {
		if tenant := m.TenantOf(binding.GetNamespace()); tenant != nil {
			requests = append(requests, controller.Request(tenant.Name))
		}
	})
	return requests
}

// bindingsByNamespace returns the generated bindings in the Tenant's namespaces, and those that it left elsewhere.
func (r *Reconciler) bindingsByNamespace(ctx context.Context, want *declared) (map[string][]rbacv1.RoleBinding, error) {
	var generated rbacv1.RoleBindingList
	if err := r.Client.List(ctx, &generated, client.MatchingFields{tenantsIndex: want.Name}); err != nil {
		return nil, fmt.Errorf("listing RoleBindings: %w", err)
	}
	byNamespace := map[string][]rbacv1.RoleBinding{}
	for _, binding := range generated.Items {
		byNamespace[binding.Namespace] = append(byNamespace[binding.Namespace], binding)
	}
	for _, namespace := range want.members {
		var present rbacv1.RoleBindingList
		// The list above has already waited for this replica's own writes.
		if err := r.Client.List(ctx, &present, client.InNamespace(namespace), client.DisableReadYourWritesConsistency); err != nil {
			return nil, fmt.Errorf("listing RoleBindings: %w", err)
		}
		byNamespace[namespace] = present.Items
	}
	return byNamespace, nil
}

// syncBindings writes the wanted bindings before it deletes the others, so that access never lapses.
func (r *Reconciler) syncBindings(ctx context.Context, want *declared, s *space) error {
	var wanted map[string]*rbacv1.RoleBinding
	if s.member {
		wanted = want.bindings
	}
	var failures []error
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if s.terminating() {
			break
		}
		var stored *rbacv1.RoleBinding
		if i := slices.IndexFunc(s.bindings, func(binding rbacv1.RoleBinding) bool { return binding.Name == name }); i >= 0 {
			stored = &s.bindings[i]
		}
		if err := r.keepBinding(ctx, s.namespace.Name, wanted[name], stored); err != nil {
			failures = append(failures, fmt.Errorf("binding the role %s: %w", wanted[name].RoleRef.Name, err))
		}
	}
	for i := range s.bindings {
		if binding := &s.bindings[i]; wanted[binding.Name] == nil && binding.DeletionTimestamp == nil {
			failures = append(failures, r.deleteBinding(ctx, binding))
		}
	}
	return errors.Join(failures...)
}

func (r *Reconciler) keepBinding(ctx context.Context, namespace string, template, stored *rbacv1.RoleBinding) error {
	create := func() error {
		binding := template.DeepCopy()
		binding.Namespace = namespace
		return r.Client.Create(ctx, binding)
	}
	if stored == nil {
		if err := create(); !apierrors.IsAlreadyExists(err) {
			return err
		}
		// One of that name exists without the label. It is adopted in place.
		stored = &rbacv1.RoleBinding{}
		if err := r.Live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: template.Name}, stored); err != nil {
			return err
		}
	}

	repaired, source := stored.DeepCopy(), template.DeepCopy()
	repaired.Labels, repaired.Annotations, repaired.OwnerReferences = source.Labels, source.Annotations, source.OwnerReferences
	// A finalizer would let the binding outlive its revocation.
	repaired.Subjects, repaired.Finalizers = source.Subjects, nil
	if stored.RoleRef != template.RoleRef {
		// The role cannot be edited, and the wrong one must not reach the right subjects.
		repaired.Subjects = nil
	}
	if !equality.Semantic.DeepEqual(repaired, stored) {
		if err := r.Client.Update(ctx, repaired); err != nil {
			return err
		}
	}
	if stored.RoleRef == template.RoleRef {
		return nil
	}
	if err := r.deleteBinding(ctx, repaired); err != nil {
		return err
	}
	return create()
}

// deleteBinding spares a binding that the namespace's next Tenant has adopted meanwhile.
func (r *Reconciler) deleteBinding(ctx context.Context, binding *rbacv1.RoleBinding) error {
	if err := r.Client.Delete(ctx, binding, client.Preconditions{ResourceVersion: &binding.ResourceVersion}); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting the RoleBinding %s: %w", binding.Name, err)
	}
	return nil
}

// GeneratedBindings selects the RoleBindings that the cache must hold.
var GeneratedBindings = metav1.LabelSelector{
	MatchExpressions: []metav1.LabelSelectorRequirement{{Key: v1beta2.RoleBindingLabel, Operator: metav1.LabelSelectorOpExists}},
}
