package desired_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/desired"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

type pairs = map[string]string

func parse[T any](t *testing.T, text string) *T {
	t.Helper()
	parsed := new(T)
	if err := yaml.UnmarshalStrict([]byte(text), parsed); err != nil {
		t.Fatal(err)
	}
	return parsed
}

func oil(t *testing.T, spec string) *tenancy.Tenant {
	t.Helper()
	return &tenancy.Tenant{Name: "oil", UID: "oil-uid", Spec: *parse[v1beta2.TenantSpec](t, spec)}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if difference := cmp.Diff(want, got, cmpopts.EquateEmpty()); difference != "" {
		t.Errorf("(-want +got):\n%s", difference)
	}
}

func TestGeneratedObjectsHaveCapsulesNamesAndLabels(t *testing.T) {
	tenant := oil(t, `{limitRanges: {items: [{}, {}]}, networkPolicies: {items: [{}, {}]}, resourceQuotas: {items: [{}, {}]}}`)
	for label, objects := range map[string][]desired.Object{
		"capsule.clastix.io/limit-range":    desired.LimitRanges(tenant),
		"capsule.clastix.io/network-policy": desired.NetworkPolicies(tenant),
		"capsule.clastix.io/resource-quota": desired.ResourceQuotas(tenant, nil, nil),
	} {
		equal(t, len(objects), 2)
		equal(t, objects[1].GetName(), "capsule-oil-1")
		equal(t, objects[1].GetLabels(), pairs{
			label: "1", "projectcapsule.dev/managed-by": "controller", "projectcapsule.dev/tenant": "oil", "capsule.clastix.io/managed-by": "oil",
		})
		equal(t, objects[1].GetOwnerReferences(), []metav1.OwnerReference{{
			APIVersion: "capsule.clastix.io/v1beta2", Kind: "Tenant", Name: "oil", UID: "oil-uid", Controller: new(true), BlockOwnerDeletion: new(true),
		}})
	}
}

func TestLimitRangesAreDefaulted(t *testing.T) {
	for declared, want := range (pairs{
		`{type: Container, max: {cpu: 2}}`:                       `{type: Container, max: {cpu: 2}, default: {cpu: 2}, defaultRequest: {cpu: 2}}`,
		`{type: Container, min: {cpu: 1}}`:                       `{type: Container, min: {cpu: 1}, defaultRequest: {cpu: 1}}`,
		`{type: Container, min: {cpu: 1}, default: {cpu: 3}}`:    `{type: Container, min: {cpu: 1}, default: {cpu: 3}, defaultRequest: {cpu: 3}}`,
		`{type: Container, max: {a: 3}, defaultRequest: {a: 1}}`: `{type: Container, max: {a: 3}, default: {a: 3}, defaultRequest: {a: 1}}`,
		`{type: Pod, max: {cpu: 2}, min: {cpu: 100u}}`:           `{type: Pod, max: {cpu: 2}, min: {cpu: 1m}}`,
	}) {
		spec := `{limitRanges: {items: [{limits: [` + declared + `]}]}}`
		tenant := oil(t, spec)
		equal(t, desired.LimitRanges(tenant)[0].(*corev1.LimitRange).Spec.Limits[0], *parse[corev1.LimitRangeItem](t, want))
		equal(t, tenant.Spec, oil(t, spec).Spec)
	}
}

func TestNetworkPoliciesAreDefaulted(t *testing.T) {
	for declared, want := range (pairs{
		`{}`:                                 `{policyTypes: [Ingress]}`,
		`{policyTypes: [Egress]}`:            `{policyTypes: [Egress]}`,
		`{ingress: [{ports: [{port: 80}]}]}`: `{policyTypes: [Ingress], ingress: [{ports: [{port: 80, protocol: TCP}]}]}`,
		`{egress: [{ports: [{protocol: UDP}, {}]}]}`: `{policyTypes: [Ingress, Egress], egress: [{ports: [{protocol: UDP}, {protocol: TCP}]}]}`,
	}) {
		spec := `{networkPolicies: {items: [` + declared + `]}}`
		tenant := oil(t, spec)
		equal(t, desired.NetworkPolicies(tenant)[0].(*networkingv1.NetworkPolicy).Spec, *parse[networkingv1.NetworkPolicySpec](t, want))
		equal(t, tenant.Spec, oil(t, spec).Spec)
	}
}
