package reservation

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/quota"
	"github.com/tenure-project/tenure/internal/tenancy"
)

// NamespaceBudget returns a Tenant's namespace quota, if it has one. Its keys are namespace names.
func (s *Store) NamespaceBudget(tenant *tenancy.Tenant) (budget Budget, limited bool) {
	limit, limited := tenant.NamespaceQuota()
	return Budget{
		Owner:  tenant.OwnerReference(),
		Name:   "namespaces",
		Limits: namespaces(limit),
		Stored: func(ctx context.Context) (quota.Stored, error) {
			var list metav1.PartialObjectMetadataList
			list.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("NamespaceList"))
			if err := s.live.List(ctx, &list, client.MatchingLabels{v1beta2.TenantLabel: tenant.Name}); err != nil {
				return nil, fmt.Errorf("counting namespaces: %w", err)
			}
			stored := quota.Stored{}
			for i := range list.Items {
				if namespace := &list.Items[i].ObjectMeta; tenancy.ReferenceOf(namespace) == tenant.Reference() {
					stored[namespace.Name] = NamespaceUsage(namespace)
				}
			}
			return stored, nil
		},
	}, limited
}

// NamespaceUsage returns what one namespace takes from a namespace quota.
func NamespaceUsage(namespace *metav1.ObjectMeta) quota.Usage {
	return quota.Usage{UID: namespace.UID, Amounts: namespaces(1)}
}

func namespaces(count int64) corev1.ResourceList {
	return corev1.ResourceList{"namespaces": *resource.NewQuantity(count, resource.DecimalSI)}
}
