package ledger

import (
	"context"
	"crypto/sha256"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/policy/classic"
	"github.com/tenure-project/tenure/internal/core/quota"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// Up to this many namespaces are listed one by one. For more, the whole cluster is.
const maxSeparateNamespaces = 16

const objects corev1.ResourceName = "objects"

// KeyOf returns the key of a namespaced object in a ledger.
func KeyOf(object *metav1.ObjectMeta) string { return object.Namespace + "/" + object.Name }

func amount(count int64) resource.Quantity { return *resource.NewQuantity(count, resource.DecimalSI) }

// CountUsage returns what one object takes from a CountBudget.
func CountUsage(uid types.UID) quota.Usage {
	return quota.Usage{UID: uid, Amounts: corev1.ResourceList{objects: amount(1)}}
}

// CountBudget returns a Tenant's limit on the objects of a kind. Those that are being deleted do not count.
func (s *Store) CountBudget(tenant *tenancy.Tenant, kind schema.GroupVersionKind, count policy.ObjectCount) Budget {
	return Budget{
		Owner: tenant.OwnerReference(), Name: "count/" + count.Resource.String(), Limits: corev1.ResourceList{objects: amount(count.Limit)},
		Stored: func(ctx context.Context) (quota.Stored, error) {
			stored := quota.Stored{}
			return stored, s.inNamespaces(ctx, tenant, false, func(scope client.InNamespace, covered sets.Set[string]) error {
				var list metav1.PartialObjectMetadataList
				list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
				err := s.live.List(ctx, &list, scope)
				for i := range list.Items {
					if object := &list.Items[i].ObjectMeta; covered.Has(object.Namespace) && object.DeletionTimestamp == nil {
						stored[KeyOf(object)] = CountUsage(object.UID)
					}
				}
				return err
			})
		},
	}
}

// RouteName stands for a route in a ledger, whatever its length.
func RouteName(route classic.Route) corev1.ResourceName {
	digest := sha256.Sum256(fmt.Appendf(nil, "%q %q", route.Host, route.Path))
	return corev1.ResourceName(fmt.Sprintf("%x", digest[:12]))
}

// RouteUsage returns what an Ingress with these routes takes from a RouteBudget.
func RouteUsage(uid types.UID, routes map[classic.Route]string) quota.Usage {
	usage := quota.Usage{UID: uid, Amounts: corev1.ResourceList{}}
	for route := range routes {
		usage.Amounts[RouteName(route)] = amount(1)
	}
	return usage
}

// RouteBudget returns a budget with room for one of each of the routes, in the Tenant's collision scope.
func (s *Store) RouteBudget(configuration *tenancy.Configuration, tenant *tenancy.Tenant, namespace string, routes map[classic.Route]string) Budget {
	budget := Budget{Owner: tenant.OwnerReference(), Name: "routes", Limits: RouteUsage("", routes).Amounts}
	scope := tenant.Spec.IngressOptions.HostnameCollisionScope
	switch scope {
	case v1beta2.HostnameCollisionScopeNamespace:
		budget.Name += "/" + namespace
	case v1beta2.HostnameCollisionScopeCluster:
		budget.Owner, tenant = configuration.OwnerReference(), nil
	}
	budget.Stored = func(ctx context.Context) (quota.Stored, error) {
		stored := quota.Stored{}
		gather := func(scope client.InNamespace, covered sets.Set[string]) error {
			var list networkingv1.IngressList
			err := s.live.List(ctx, &list, scope)
			for i := range list.Items {
				if ingress := &list.Items[i]; covered.Has(ingress.Namespace) {
					stored[KeyOf(&ingress.ObjectMeta)] = RouteUsage(ingress.UID, classic.RoutesOf(ingress))
				}
			}
			return err
		}
		if scope == v1beta2.HostnameCollisionScopeNamespace {
			return stored, gather(client.InNamespace(namespace), sets.New(namespace))
		}
		return stored, s.inNamespaces(ctx, tenant, true, gather)
	}
	return budget
}
