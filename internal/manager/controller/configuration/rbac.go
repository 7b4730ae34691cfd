package configuration

import (
	"context"
	"errors"
	"fmt"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
)

// ensureRBAC writes the provisioner and deleter roles and the provisioner binding. Unless mayGrant, the binding only shrinks.
func (r *Reconciler) ensureRBAC(ctx context.Context, want declared, mayGrant bool) error {
	names := want.Spec.RBAC
	var err error
	for _, role := range want.Roles() {
		err = errors.Join(err, r.ensureRole(ctx, role))
	}
	// A role that could not be written may be someone else's, with any rights at all.
	err = errors.Join(err, r.ensureBinding(ctx, want, mayGrant && err == nil))
	return errors.Join(err,
		r.prune(ctx, &rbacv1.ClusterRoleBindingList{}, tenancy.CreatedByRBAC, names.Provisioner),
		r.prune(ctx, &rbacv1.ClusterRoleList{}, tenancy.CreatedByRBAC, names.Provisioner, names.Deleter),
	)
}

func (r *Reconciler) ensureRole(ctx context.Context, wanted *rbacv1.ClusterRole) error {
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: wanted.Name}}
	_, err := controllerutil.CreateOrUpdate(ctx, r.Client, role, func() error {
		role.Labels, role.AggregationRule, role.Rules = labels.Merge(role.Labels, wanted.Labels), nil, wanted.Rules
		return nil
	})
	if err != nil {
		return fmt.Errorf("writing the ClusterRole %s: %w", wanted.Name, err)
	}
	return nil
}

func (r *Reconciler) ensureBinding(ctx context.Context, want declared, mayGrant bool) error {
	name, role, subjects := want.provisioners.Name, want.provisioners.RoleRef, want.provisioners.Subjects
	binding := &rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if err := r.Client.Get(ctx, client.ObjectKeyFromObject(binding), binding); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("reading the ClusterRoleBinding %s: %w", name, err)
	}
	exists := binding.ResourceVersion != ""
	if exists && binding.RoleRef != role {
		// The role cannot be edited. The deletion triggers the reconcile that makes a new binding.
		return r.Client.Delete(ctx, binding)
	}

	held := sets.New(binding.Subjects...)
	var pending error
	if mayGrant && !held.HasAll(subjects...) && !r.Replicas.HaveSeen(ctx, want.tenantOwners...) {
		// A replica that does not know a new user yet would take it for an outsider.
		mayGrant, pending = false, reconciler.ErrReplicasBehind
	}
	if !mayGrant {
		if !exists {
			return pending
		}
		subjects = slices.DeleteFunc(subjects, func(subject rbacv1.Subject) bool { return !held.Has(subject) })
	}

	_, err := controllerutil.CreateOrUpdate(ctx, r.Client, binding, func() error {
		binding.Labels = labels.Merge(binding.Labels, want.provisioners.Labels)
		// The webhook configurations go with the configuration, so the right that they guard must too.
		binding.OwnerReferences = []metav1.OwnerReference{want.OwnerReference()}
		binding.RoleRef, binding.Subjects = role, subjects
		return nil
	})
	if err != nil {
		return fmt.Errorf("writing the ClusterRoleBinding %s: %w", name, err)
	}
	return pending
}
