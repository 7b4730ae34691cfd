package ledger

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// setOwner names a ledger's owner. Under retention a Tenant is named by an annotation, and Tidy does the garbage collector's work.
func (s *Store) setOwner(ledger *metav1.ObjectMeta, owner metav1.OwnerReference) {
	ledger.OwnerReferences = []metav1.OwnerReference{owner}
	delete(ledger.Labels, v1beta2.TenantObjectLabel)
	delete(ledger.Annotations, v1beta2.TenantUIDAnnotation)
	if s.settings.RetainNamespaces && owner.Kind == budget.TenantKind {
		ledger.OwnerReferences = nil
		metav1.SetMetaDataLabel(ledger, v1beta2.TenantObjectLabel, owner.Name)
		metav1.SetMetaDataAnnotation(ledger, v1beta2.TenantUIDAnnotation, string(owner.UID))
	}
}

// Tidy brings the ledgers of Tenants into the present form. It deletes those whose Tenant is gone,
// since no later one reads them and the garbage collector may have nothing to follow.
func (s *Store) Tidy(ctx context.Context, isLive func(tenancy.Reference) (bool, error)) error {
	var list corev1.ConfigMapList
	if err := s.live.List(ctx, &list, client.InNamespace(s.settings.Namespace)); err != nil {
		return fmt.Errorf("listing the ledgers: %w", err)
	}
	var failures []error
	for i := range list.Items {
		ledger := &list.Items[i]
		if tenant := tenantOf(ledger); tenant.UID != "" {
			live, err := isLive(tenant)
			if err == nil {
				err = s.tidy(ctx, ledger, tenant, live)
			}
			failures = append(failures, client.IgnoreNotFound(err))
		}
	}
	return errors.Join(failures...)
}

func (s *Store) tidy(ctx context.Context, ledger *corev1.ConfigMap, tenant tenancy.Reference, live bool) error {
	if !live {
		return s.live.Delete(ctx, ledger)
	}
	owned := ledger.DeepCopy()
	s.setOwner(&owned.ObjectMeta,
		metav1.OwnerReference{APIVersion: v1beta2.GroupVersion.String(), Kind: budget.TenantKind, Name: tenant.Name, UID: tenant.UID})
	if equality.Semantic.DeepEqual(owned, ledger) {
		return nil
	}
	return s.live.Update(ctx, owned)
}

// tenantOf returns no Tenant for a ConfigMap that is not the ledger of one.
func tenantOf(object *corev1.ConfigMap) tenancy.Reference {
	if _, isLedger := object.Data[entriesKey]; !isLedger {
		return tenancy.Reference{}
	}
	if len(object.OwnerReferences) > 0 {
		return tenancy.GeneratorOf(object)
	}
	return tenancy.Reference{Name: object.Labels[v1beta2.TenantObjectLabel], UID: types.UID(object.Annotations[v1beta2.TenantUIDAnnotation])}
}
