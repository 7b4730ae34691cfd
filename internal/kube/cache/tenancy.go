package cache

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// Tenancy is an index over the tenancy model.
type Tenancy = Index[*tenancy.Model]

// TenancySelection narrows a cache to the objects that FollowTenancy should see.
func TenancySelection(configuration string) map[client.Object]cache.ByObject {
	return map[client.Object]cache.ByObject{
		&v1beta2.CapsuleConfiguration{}: {Field: fields.OneTermEqualSelector("metadata.name", configuration)},
		&corev1.ServiceAccount{}:        trimming(trimAccount),
	}
}

// trimAccount keeps the cache small. No selector can do that, since either of two labels promotes an account.
func trimAccount(account *corev1.ServiceAccount) {
	trimMetadata(&account.ObjectMeta, account.Labels[v1beta2.OwnerPromotionLabel] != "" || account.Labels[v1beta2.RulePromotionLabel] != "")
	*account = corev1.ServiceAccount{ObjectMeta: account.ObjectMeta}
}

func trimMetadata(object *metav1.ObjectMeta, keepLabels bool) {
	trimmed := metav1.ObjectMeta{Namespace: object.Namespace, Name: object.Name, UID: object.UID, ResourceVersion: object.ResourceVersion}
	if keepLabels {
		trimmed.Labels = object.Labels
	}
	*object = trimmed
}

// trimming changes each object of a kind before it is cached. It replaces the cache's default transform.
func trimming[T client.Object](trim func(T)) cache.ByObject {
	return cache.ByObject{Transform: func(object any) (any, error) {
		if typed, is := object.(T); is {
			trim(typed)
		}
		return object, nil
	}}
}

// tenancyModel is *tenancy.Model, or a model that embeds it.
type tenancyModel interface {
	SetConfiguration(*v1beta2.CapsuleConfiguration)
	SetTenant(*v1beta2.Tenant)
	RemoveTenant(*v1beta2.Tenant)
	SetTenantOwner(*v1beta2.TenantOwner)
	RemoveTenantOwner(*v1beta2.TenantOwner)
	SetNamespace(*corev1.Namespace)
	RemoveNamespace(*corev1.Namespace)
	SetServiceAccount(*corev1.ServiceAccount)
	RemoveServiceAccount(*corev1.ServiceAccount)
}

// FollowTenancy feeds a model with everything that tenancy is derived from.
func FollowTenancy[M tenancyModel](ctx context.Context, x *Index[M], informers cache.Informers) error {
	// A deleted configuration stays in force until the manager has made a new one.
	keep := func(M, *v1beta2.CapsuleConfiguration) {}
	return errors.Join(
		Follow(ctx, x, informers, &v1beta2.CapsuleConfiguration{}, M.SetConfiguration, keep),
		Follow(ctx, x, informers, &v1beta2.Tenant{}, M.SetTenant, M.RemoveTenant),
		Follow(ctx, x, informers, &v1beta2.TenantOwner{}, M.SetTenantOwner, M.RemoveTenantOwner),
		Follow(ctx, x, informers, &corev1.Namespace{}, M.SetNamespace, M.RemoveNamespace),
		Follow(ctx, x, informers, &corev1.ServiceAccount{}, M.SetServiceAccount, M.RemoveServiceAccount),
	)
}
