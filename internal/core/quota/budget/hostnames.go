package budget

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/quota"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

const collisionScopeField = "spec.ingressOptions.hostnameCollisionScope"

var ingresses = networkingv1.Resource("ingresses")

// hostnames returns the budget that has room for one Ingress on each host and path, or nil if the Tenant allows collisions.
func hostnames(config *tenancy.Configuration, tenant *tenancy.Tenant, namespace string) *Budget {
	scope := ptr.Deref(tenant.Spec.IngressOptions, v1beta2.IngressOptions{}).HostnameCollisionScope
	b := ofTenant(tenant, collisionScopeField, "routes")
	b.Evaluator = routeEvaluator{oneResource{ingresses, Typed}, scope}
	switch scope {
	case "", v1beta2.HostnameCollisionScopeDisabled:
		return nil
	case v1beta2.HostnameCollisionScopeNamespace:
		b.Ledger, b.Scope = b.Ledger+"/"+namespace, Scope{Namespace: namespace}
	case v1beta2.HostnameCollisionScopeCluster:
		// Every Tenant shares this ledger.
		b.Owner, b.Scope = config.OwnerReference(), Scope{Selectors: []labels.Selector{inAnyTenant}}
	}
	return b
}

var inAnyTenant, _ = labels.Parse(v1beta2.TenantLabel)

// routeEvaluator charges an Ingress one of each of its routes.
type routeEvaluator struct {
	oneResource
	scope v1beta2.HostnameCollisionScope
}

// routesOf names each pair of host and path by a hash, which bounds a ledger's size.
func routesOf(object metav1.Object) (routes map[corev1.ResourceName]route, amounts corev1.ResourceList) {
	routes, amounts = map[corev1.ResourceName]route{}, corev1.ResourceList{}
	ingress, present := object.(*networkingv1.Ingress)
	if !present {
		return routes, amounts
	}
	for i, rule := range ingress.Spec.Rules {
		for j, path := range ptr.Deref(rule.HTTP, networkingv1.HTTPIngressRuleValue{}).Paths {
			digest := sha256.Sum256(fmt.Appendf(nil, "%q %q", rule.Host, path.Path))
			name := corev1.ResourceName(hex.EncodeToString(digest[:12]))
			if _, repeated := routes[name]; !repeated {
				routes[name] = route{rule.Host, path.Path, fmt.Sprintf("spec.rules[%d].http.paths[%d]", i, j)}
				maps.Copy(amounts, count(name, 1))
			}
		}
	}
	return routes, amounts
}

// route is a host and a path, with the field that first has them.
type route struct{ host, path, field string }

func (routeEvaluator) Charge(_ context.Context, write Write, _ time.Time) (Charge, error) {
	_, before := routesOf(write.Old)
	_, after := routesOf(write.New)
	return Charge{Amounts: after, Grows: len(quota.Increase(before, after)) > 0, Shrinks: len(quota.Increase(after, before)) > 0}, nil
}

func (e routeEvaluator) Tally(_ context.Context, objects []metav1.Object, _ time.Time) (quota.Stored, error) {
	stored := quota.Stored{}
	for _, object := range objects {
		_, amounts := routesOf(object)
		stored[e.Key(object)] = usageOf(object, amounts)
	}
	return stored, nil
}

// Exceeded does not name the other Ingress, which may be another Tenant's.
func (e routeEvaluator) Exceeded(r Reservation, exceeded *quota.ExceededError) (violations []policy.Violation) {
	routes, _ := routesOf(r.Write.New)
	for _, excess := range exceeded.Excesses {
		taken := routes[excess.Resource]
		violations = append(violations, policy.Violation{Reason: "IngressHostnameCollision", Field: taken.field, Detail: fmt.Sprintf(
			"the host %q with the path %q is taken by another Ingress in the %s (%s); use another host or path",
			taken.host, taken.path, strings.ToLower(string(e.scope)), collisionScopeField)})
	}
	slices.SortFunc(violations, func(a, b policy.Violation) int { return strings.Compare(a.Field, b.Field) })
	return violations
}
