package ledger

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// inNamespaces calls list with scopes that together hold the namespaces of a Tenant, or of all if that is nil.
func (s *Store) inNamespaces(ctx context.Context, tenant *tenancy.Tenant, terminatingToo bool, list func(client.InNamespace, sets.Set[string]) error) error {
	members, err := s.members(ctx, tenant)
	if err != nil {
		return err
	}
	covered := sets.New[string]()
	for _, namespace := range members {
		if terminatingToo || namespace.DeletionTimestamp == nil {
			covered.Insert(namespace.Name)
		}
	}
	for _, place := range placesOf(covered) {
		if err := list(client.InNamespace(place), covered); err != nil {
			return fmt.Errorf("listing what is stored: %w", err)
		}
	}
	return nil
}

func (s *Store) members(ctx context.Context, tenant *tenancy.Tenant) ([]*metav1.ObjectMeta, error) {
	var labelled client.ListOption = client.HasLabels{v1beta2.TenantLabel}
	if tenant != nil {
		labelled = client.MatchingLabels{v1beta2.TenantLabel: tenant.Name}
	}
	return s.namespaces(ctx, labelled, func(namespace *metav1.ObjectMeta) bool {
		return tenant == nil || tenancy.ReferenceOf(namespace) == tenant.Reference()
	})
}

// namespaces reads them live, since a cache could lack one that already has objects.
func (s *Store) namespaces(ctx context.Context, labelled client.ListOption, wanted func(*metav1.ObjectMeta) bool) (found []*metav1.ObjectMeta, _ error) {
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("NamespaceList"))
	if err := s.live.List(ctx, &list, labelled); err != nil {
		return nil, fmt.Errorf("listing namespaces: %w", err)
	}
	for i := range list.Items {
		if namespace := &list.Items[i].ObjectMeta; wanted(namespace) {
			found = append(found, namespace)
		}
	}
	return found, nil
}

// placesOf returns where to list: in each of the namespaces, or once across all.
func placesOf(namespaces sets.Set[string]) []string {
	if len(namespaces) > maxSeparateNamespaces {
		return []string{metav1.NamespaceAll}
	}
	return sets.List(namespaces)
}
