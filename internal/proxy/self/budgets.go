package self

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/self"
	"github.com/tenure-project/tenure/internal/core/usage"
)

// Beyond this many namespaces, one list across the cluster replaces a list in each.
const maxListedNamespaces = 32

// byNamespace holds the cluster-scoped objects under "".
type byNamespace map[string][]client.Object

func (s *Server) addBudgets(ctx context.Context, shares []*self.Share) error {
	if len(shares) == 0 {
		return nil
	}
	var namespaces []string
	for _, share := range shares {
		namespaces = append(namespaces, share.Scope.Members.UnsortedList()...)
	}
	stored, err := s.readBudgets(ctx, namespaces)
	if err != nil {
		return err
	}
	for _, share := range shares {
		var latest v1beta2.Tenant
		if err := s.Cached.Get(ctx, client.ObjectKey{Name: share.Tenant.Name}, &latest); client.IgnoreNotFound(err) != nil {
			return err
		}
		share.Scope.Annotations = latest.Annotations
		objects := slices.Clone(stored[""])
		for member := range share.Scope.Members {
			objects = append(objects, stored[member]...)
		}
		share.Tenant.Budgets = append(share.Tenant.Budgets, usage.Of(share.Scope, objects)...)
	}
	return nil
}

func (s *Server) readBudgets(ctx context.Context, namespaces []string) (byNamespace, error) {
	stored := byNamespace{}
	err := stored.list(ctx, s.Live, "", &v1beta2.GlobalResourceQuotaList{}, &v1beta2.GlobalCustomQuotaList{}, &v1beta2.ResourcePoolList{})
	if err != nil {
		return nil, err
	}
	if len(namespaces) > maxListedNamespaces {
		namespaces = []string{metav1.NamespaceAll}
	}
	for _, namespace := range namespaces {
		if err := stored.list(ctx, s.Live, namespace, &corev1.ResourceQuotaList{}, &v1beta2.CustomQuotaList{}); err != nil {
			return nil, err
		}
	}
	return stored, nil
}

func (b byNamespace) list(ctx context.Context, reader client.Reader, namespace string, lists ...client.ObjectList) error {
	for _, list := range lists {
		if err := reader.List(ctx, list, client.InNamespace(namespace)); err != nil && !meta.IsNoMatchError(err) {
			return err
		}
		err := meta.EachListItem(list, func(item runtime.Object) error {
			if object, is := item.(client.Object); is {
				b[object.GetNamespace()] = append(b[object.GetNamespace()], object)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
