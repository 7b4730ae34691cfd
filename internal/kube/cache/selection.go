package cache

import (
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/model"
)

// Selection narrows a program's cache to the objects and fields that it reads.
func Selection(program model.Program, configuration string) map[client.Object]cache.ByObject {
	selection := map[client.Object]cache.ByObject{
		&v1beta2.CapsuleConfiguration{}: {Field: fields.OneTermEqualSelector("metadata.name", configuration)},
		&corev1.ServiceAccount{}:        Trimming(trimAccount),
	}
	if program == model.Proxy {
		selection[&rbacv1.RoleBinding{}] = Trimming(func(binding *rbacv1.RoleBinding) {
			trimMetadata(&binding.ObjectMeta, binding.Labels[access.ReflectionLabel] != "")
		})
		selection[&v1beta2.Tenant{}] = Trimming(func(tenant *v1beta2.Tenant) {
			tenant.ManagedFields, tenant.Status = nil, v1beta2.TenantStatus{Conditions: tenant.Status.Conditions}
		})
	}
	return selection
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

// Trimming changes each object of a kind before it is cached. It replaces the cache's default transform.
func Trimming[T client.Object](trim func(T)) cache.ByObject {
	return cache.ByObject{Transform: func(object any) (any, error) {
		if typed, is := object.(T); is {
			trim(typed)
		}
		return object, nil
	}}
}
