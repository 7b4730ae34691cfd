package configuration

import (
	"context"
	"errors"
	"fmt"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
)

// keepRBAC keeps the provisioner and deleter roles and the provisioner binding. Unless mayGrant, the binding only shrinks.
func (r *Reconciler) keepRBAC(ctx context.Context, want declared, mayGrant bool) error {
	names := want.Spec.RBAC
	var err error
	for _, role := range want.Roles() {
		err = errors.Join(err, r.keepRole(ctx, role.Name, role.Rules))
	}
	// A role that could not be written may be someone else's, with any rights at all.
	err = errors.Join(err, r.keepBinding(ctx, want, mayGrant && err == nil))
	return errors.Join(err,
		r.prune(ctx, &rbacv1.ClusterRoleBindingList{}, tenancy.CreatedByRBAC, names.Provisioner),
		r.prune(ctx, &rbacv1.ClusterRoleList{}, tenancy.CreatedByRBAC, names.Provisioner, names.Deleter),
	)
}

func (r *Reconciler) keepRole(ctx context.Context, name string, rules []rbacv1.PolicyRule) error {
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: name}}
	_, err := controllerutil.CreateOrUpdate(ctx, r.Client, role, func() error {
		metav1.SetMetaDataLabel(&role.ObjectMeta, v1beta2.CreatedByLabel, tenancy.CreatedByRBAC)
		role.AggregationRule, role.Rules = nil, rules
		return nil
	})
	if err != nil {
		return fmt.Errorf("keeping the ClusterRole %s: %w", name, err)
	}
	return nil
}

func (r *Reconciler) keepBinding(ctx context.Context, want declared, mayGrant bool) error {
	name := want.Spec.RBAC.Provisioner
	role := rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: name}
	binding := &rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if err := r.Client.Get(ctx, client.ObjectKeyFromObject(binding), binding); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("reading the ClusterRoleBinding %s: %w", name, err)
	}
	exists := binding.ResourceVersion != ""
	if exists && binding.RoleRef != role {
		// The role cannot be edited. The deletion triggers the pass that makes a new binding.
		return r.Client.Delete(ctx, binding)
	}

	var subjects []rbacv1.Subject
	for _, provisioner := range want.provisioners {
		subjects = append(subjects, tenancy.RBACSubject(provisioner))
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
		metav1.SetMetaDataLabel(&binding.ObjectMeta, v1beta2.CreatedByLabel, tenancy.CreatedByRBAC)
		// The webhook configurations go with the configuration, so the right that they guard must too.
		binding.OwnerReferences = []metav1.OwnerReference{want.OwnerReference()}
		binding.RoleRef, binding.Subjects = role, subjects
		return nil
	})
	if err != nil {
		return fmt.Errorf("keeping the ClusterRoleBinding %s: %w", name, err)
	}
	return pending
}
