package ledger

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/internal/core/quota"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// NamespaceBudget returns a Tenant's namespace quota, if it has one. Its keys are namespace names.
func (s *Store) NamespaceBudget(tenant *tenancy.Tenant) (budget Budget, limited bool) {
	limit, limited := tenant.NamespaceQuota()
	return Budget{
		Owner:  tenant.OwnerReference(),
		Name:   "namespaces",
		Limits: namespaces(limit),
		Stored: func(ctx context.Context) (quota.Stored, error) {
			members, err := s.members(ctx, tenant)
			stored := quota.Stored{}
			for _, namespace := range members {
				stored[namespace.Name] = NamespaceUsage(namespace)
			}
			return stored, err
		},
	}, limited
}

// NamespaceUsage returns what one namespace takes from a namespace quota.
func NamespaceUsage(namespace *metav1.ObjectMeta) quota.Usage {
	return quota.Usage{UID: namespace.UID, Amounts: namespaces(1)}
}

func namespaces(count int64) corev1.ResourceList {
	return corev1.ResourceList{"namespaces": amount(count)}
}
