package cache

import (
	"context"
	"errors"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta1"
	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/access"
)

// Access is an index over the access model.
type Access = Index[*access.Model]

// AccessSelection narrows a cache to what FollowAccess and the reports on grants read.
func AccessSelection(configuration string) map[client.Object]cache.ByObject {
	selection := TenancySelection(configuration)
	selection[&rbacv1.RoleBinding{}] = trimming(func(binding *rbacv1.RoleBinding) {
		trimMetadata(&binding.ObjectMeta, binding.Labels[access.ReflectionLabel] != "")
	})
	selection[&v1beta2.Tenant{}] = trimming(func(tenant *v1beta2.Tenant) {
		tenant.ManagedFields, tenant.Status = nil, v1beta2.TenantStatus{Conditions: tenant.Status.Conditions}
	})
	return selection
}

// FollowAccess feeds a model with tenancy, grants and RBAC.
func FollowAccess(ctx context.Context, x *Access, informers cache.Informers) error {
	type model = *access.Model
	return errors.Join(
		FollowTenancy(ctx, x, informers),
		Follow(ctx, x, informers, &v1beta1.GlobalProxySettings{}, model.SetGlobalSettings, model.RemoveGlobalSettings),
		Follow(ctx, x, informers, &v1beta1.ProxySetting{}, model.SetProxySetting, model.RemoveProxySetting),
		Follow(ctx, x, informers, &rbacv1.Role{}, model.SetRole, model.RemoveRole),
		Follow(ctx, x, informers, &rbacv1.ClusterRole{}, model.SetClusterRole, model.RemoveClusterRole),
		Follow(ctx, x, informers, &rbacv1.RoleBinding{}, model.SetRoleBinding, model.RemoveRoleBinding),
		Follow(ctx, x, informers, &rbacv1.ClusterRoleBinding{}, model.SetClusterRoleBinding, model.RemoveClusterRoleBinding),
	)
}
