package rules

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	networkingv1 "k8s.io/api/networking/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/test/harness"
)

func TestServices(t *testing.T) {
	t.Parallel()
	team := newTeam(t, example(t, "Services"))
	const balancer = `type: LoadBalancer, allocateLoadBalancerNodePorts: false`
	for _, spec := range []string{
		``, `type: ExternalName, externalName: db.example.com`, `type: NodePort, ports: [{port: 80, nodePort: 30100}]`,
		balancer + `, loadBalancerIP: 10.20.0.1`, balancer + `, loadBalancerSourceRanges: [10.20.1.0/24], externalTrafficPolicy: Local`,
	} {
		admitted(t, team.try(t, team.service(t, spec)))
	}
	harness.WantDenied(t, team.try(t, team.pointingAt(t, "example.org")), "spec.externalName")
	harness.WantDenied(t, team.try(t, team.service(t, balancer)), "address is missing")
	harness.WantDenied(t, team.try(t, team.service(t, balancer+`, loadBalancerIP: nonsense`)), "neither an IP address")
	harness.WantDenied(t, team.try(t, team.service(t, balancer+`, loadBalancerIP: 10.20.0.1, ports: [{port: 80, nodePort: 30200}]`)), "spec.ports[0].nodePort")
	team.refusedWithEvent(t, team.service(t, balancer+`, loadBalancerSourceRanges: [10.20.0.0/15]`), "ForbiddenLoadBalancerCIDR", "(allowed: 10.20.0.0/16)")
}

func TestDeniedAndAuditedServices(t *testing.T) {
	t.Parallel()
	denying := newTeam(t, `[
		{namespaceSelector: {matchLabels: {only: audit}}, enforce: {action: audit, services: {loadBalancers: {cidrs: [10.0.0.0/8]}}}},
		{namespaceSelector: {matchExpressions: [{key: only, operator: DoesNotExist}]},
			enforce: {services: {types: [ExternalName], loadBalancers: {cidrs: [10.0.0.0/8]}, nodePorts: {ports: [{from: 1, to: 65535}]}}}}]`)
	auditing := denying.in(t, pairs{"only": "audit"})
	denying.refusedWithEvent(t, denying.pointingAt(t, "a"), "ForbiddenServiceType")
	denying.refusedWithEvent(t, denying.service(t, "type: NodePort"), "ForbiddenNodePort", "spec.ports[0].nodePort")

	const balancer = `type: LoadBalancer, allocateLoadBalancerNodePorts: false`
	for _, service := range []client.Object{denying.service(t, balancer+`, loadBalancerSourceRanges: [0.0.0.0/0]`), auditing.service(t, balancer)} {
		admitted(t, denying.owner.Create(t.Context(), service))
		awaitEvent(t, service, audited)
	}
	harness.WantWarned(t, denying.owner, "contains the denied network 10.0.0.0/8")
}

func (tm team) ingress(t *testing.T, spec string) *networkingv1.Ingress {
	t.Helper()
	return &networkingv1.Ingress{ObjectMeta: tm.meta(), Spec: read[networkingv1.IngressSpec](t, "{"+spec+"}")}
}

func TestIngressHostnames(t *testing.T) {
	t.Parallel()
	team := newTeam(t, example(t, "Hostnames"))
	const good = `rules: [{host: app.oil.example.com}]`
	admitted(t, team.try(t, team.ingress(t, good)))
	team.refusedWithEvent(t, team.ingress(t, good+`, tls: [{hosts: [gas.example.com]}, {secretName: a}]`), "ForbiddenIngressHostname",
		`spec.tls[0].hosts[0]: the hostname "gas.example.com"`, "spec.tls[1].hosts: the hostname is missing")
	harness.WantDenied(t, team.try(t, team.ingress(t, `defaultBackend: {service: {name: a, port: {number: 80}}}`)), "is missing")
}

// installKind adds a namespaced kind that takes any spec, in the versions v1 and v1beta1.
func installKind(t *testing.T, group, kind string) *apiextensionsv1.CustomResourceDefinition {
	t.Helper()
	const schema = `served: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}`
	definition := read[*apiextensionsv1.CustomResourceDefinition](t, fmt.Sprintf(`{
		metadata: {name: %[3]ss.%[1]s, annotations: {api-approved.kubernetes.io: unapproved}},
		spec: {group: %[1]s, scope: Namespaced, names: {kind: %[2]s, plural: %[3]ss}, versions: [{name: v1, storage: true, %[4]s}, {name: v1beta1, storage: false, %[4]s}]}}`,
		group, kind, strings.ToLower(kind), schema))
	admitted(t, cluster.ClusterAdmin.Create(t.Context(), definition))
	return definition
}

func (tm team) custom(t *testing.T, apiVersion, kind, spec string) *unstructured.Unstructured {
	t.Helper()
	return read[*unstructured.Unstructured](t, fmt.Sprintf(`{apiVersion: %s, kind: %s, metadata: {namespace: %s, name: %s}, spec: {%s}}`,
		apiVersion, kind, tm.namespace.Name, harness.UniqueName("object"), spec))
}

func TestRoutingKindsInstalledAfterStart(t *testing.T) {
	t.Parallel()
	team := newTeam(t, `[{enforce: {action: allow, ingress: {types: [Route, Gateway, ListenerSet, HTTPRoute, GRPCRoute, TLSRoute], hostnames: [{exact: [good]}]}}}]`)
	admitted(t, team.try(t, team.ingress(t, `rules: [{host: bad}]`)))
	team.owner = cluster.ClusterAdmin
	const gateways = "gateway.networking.k8s.io"
	kinds := []struct{ group, kind, spec string }{
		{"route.openshift.io", "Route", "host: %s"},
		{gateways, "Gateway", "listeners: [{hostname: %s}]"}, {gateways, "ListenerSet", "listeners: [{hostname: %s}]"},
		{gateways, "HTTPRoute", "hostnames: [%s]"}, {gateways, "GRPCRoute", "hostnames: [%s]"}, {gateways, "TLSRoute", "hostnames: [%s]"},
	}
	for _, c := range kinds {
		installKind(t, c.group, c.kind)
	}
	var group sync.WaitGroup
	for _, c := range kinds {
		// The API server holds each create of a new kind back for two seconds.
		group.Go(func() {
			t.Run(c.kind, func(t *testing.T) {
				harness.Eventually(t, func() error { return team.try(t, team.custom(t, c.group+"/v1", c.kind, fmt.Sprintf(c.spec, "good"))) })
				harness.Eventually(t, func() error {
					return harness.Denied(team.try(t, team.custom(t, c.group+"/v1beta1", c.kind, fmt.Sprintf(c.spec, "bad"))), `the hostname "bad" is not allowed`)
				})
				harness.WantDenied(t, team.try(t, team.custom(t, c.group+"/v1", c.kind, "")), "is missing")
			})
		})
	}
	group.Wait()
}
