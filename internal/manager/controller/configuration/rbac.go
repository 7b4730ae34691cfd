package configuration

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
)

// handOverLimit is how long the provisioner role keeps a patch right that it has, for owners to get their own.
const handOverLimit = 5 * time.Minute

const errHandOver = reconciler.PendingError(
	"Waiting for owners to get patch on their own namespaces, before the provisioner role loses it on all")

// ensureRBAC writes the roles about namespaces, and their cluster-wide bindings. Unless mayGrant, those only shrink.
func (r *Reconciler) ensureRBAC(ctx context.Context, want declared, mayGrant bool) error {
	var err, pending error
	var roles, bindings []string
	for _, role := range want.Roles() {
		if role.Name == want.Spec.RBAC.Provisioner && r.handsOver(ctx, role.Name) {
			role.Rules[0].Verbs, pending = append(role.Rules[0].Verbs, "patch"), errHandOver
		}
		roles, err = append(roles, role.Name), errors.Join(err, r.ensureRole(ctx, role))
	}
	// A role that could not be written may be someone else's, with any rights at all.
	mayGrant = mayGrant && err == nil
	for _, binding := range want.bindings {
		bindings, err = append(bindings, binding.Name), errors.Join(err, r.ensureBinding(ctx, want, binding, mayGrant))
	}
	return errors.Join(err, pending,
		r.prune(ctx, &rbacv1.ClusterRoleBindingList{}, tenancy.CreatedByRBAC, bindings...),
		r.prune(ctx, &rbacv1.ClusterRoleList{}, tenancy.CreatedByRBAC, roles...),
	)
}

// handsOver reports whether some owners still depend on the patch right in a provisioner role that was found with one, as
// Capsule's has. No Tenant can put its removal off for long.
func (r *Reconciler) handsOver(ctx context.Context, name string) bool {
	r.began = cmp.Or(r.began, time.Now())
	var stored rbacv1.ClusterRole
	return time.Since(r.began) < handOverLimit && r.Client.Get(ctx, client.ObjectKey{Name: name}, &stored) == nil &&
		slices.ContainsFunc(stored.Rules, func(rule rbacv1.PolicyRule) bool { return slices.Contains(rule.Verbs, "patch") }) &&
		!model.Ask(r.Model, (*model.Model).OwnersCanEdit)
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

func (r *Reconciler) ensureBinding(ctx context.Context, want declared, wanted *rbacv1.ClusterRoleBinding, mayGrant bool) error {
	name, role, subjects := wanted.Name, wanted.RoleRef, wanted.Subjects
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
		binding.Labels = labels.Merge(binding.Labels, wanted.Labels)
		disown(binding)
		binding.RoleRef, binding.Subjects = role, subjects
		return nil
	})
	if err != nil {
		return fmt.Errorf("writing the ClusterRoleBinding %s: %w", name, err)
	}
	return pending
}
