package policies

import (
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure-project/tenure/test/harness"
)

const gatewayGroup = "gateway.networking.k8s.io"

// installKind serves a kind in v1 and v1beta1, with a spec that must have the required fields.
func installKind(t *testing.T, group, kind, plural string, scope apiextensionsv1.ResourceScope, required ...string) {
	t.Helper()
	const open = `{type: object, x-kubernetes-preserve-unknown-fields: true`
	shape := `schema: {openAPIV3Schema: {type: object, properties: {spec: ` + open + `, required: [` + strings.Join(required, ", ") + `]}}}}`
	install(t, parse[apiextensionsv1.CustomResourceDefinition](`{
		metadata: {name: `+plural+`.`+group+`, annotations: {api-approved.kubernetes.io: "unapproved, a stand-in"}},
		spec: {group: `+group+`, scope: `+string(scope)+`, names: {kind: `+kind+`, plural: `+plural+`},
			versions: [{name: v1, served: true, storage: true, `+shape+`}, {name: v1beta1, served: true, storage: false, `+shape+`}]}}`))
	for _, version := range []string{"v1", "v1beta1"} {
		harness.Eventually(t, func() error {
			list := &unstructured.UnstructuredList{}
			list.SetGroupVersionKind(schema.GroupVersionKind{Group: group, Version: version, Kind: kind + "List"})
			return cluster.ClusterAdmin.List(t.Context(), list)
		})
	}
}

func custom(apiVersion, kind, rest string) *unstructured.Unstructured {
	return parse[unstructured.Unstructured](`{apiVersion: ` + apiVersion + `, kind: ` + kind + `, ` + rest + `}`)
}

func gateway(version, spec string) *unstructured.Unstructured {
	return custom(gatewayGroup+"/"+version, "Gateway", `spec: {`+spec+`}`)
}

func TestGatewayClassesOfAnAPIInstalledLater(t *testing.T) {
	t.Parallel()
	const reason, listeners = "ForbiddenGatewayClass", `listeners: [{name: web, port: 80, hostname: "*.any.io"}]`
	m := newTeam(t, `{gatewayOptions: {allowedClasses: {allowed: [listed, absent], matchLabels: {tier: gold}}}}`).as(cluster.ClusterAdmin)
	installKind(t, gatewayGroup, "GatewayClass", "gatewayclasses", apiextensionsv1.ClusterScoped)
	installKind(t, gatewayGroup, "Gateway", "gateways", apiextensionsv1.NamespaceScoped, "gatewayClassName")
	for _, metadata := range []string{`{name: listed}`, `{name: selected, labels: {tier: gold}}`, `{name: other}`} {
		install(t, custom(gatewayGroup+"/v1", "GatewayClass", `metadata: `+metadata))
	}
	for _, version := range []string{"v1", "v1beta1"} {
		admits(t, m, gateway(version, `gatewayClassName: listed, `+listeners))
		admits(t, m, gateway(version, `gatewayClassName: selected`))
		for _, name := range []string{"other", "absent", `""`} {
			refuses(t, m, gateway(version, `gatewayClassName: `+name), reason, "spec.gatewayClassName")
		}
	}
	stored := create(t, m, gateway("v1", `gatewayClassName: listed`))
	harness.WantDenied(t, m.user.Edit(t, stored, func() { stored.Object["spec"] = pairs{"gatewayClassName": "other"} }), `"other"`)

	m.redeclare(t, `{gatewayOptions: {allowedClasses: {default: other, allowed: [listed]}}}`)
	for declared, want := range (pairs{
		listeners:                            `gatewayClassName: other, ` + listeners,
		`gatewayClassName: "", ` + listeners: `gatewayClassName: other, ` + listeners,
		`addresses: [{value: 192.0.2.1}]`:    `gatewayClassName: other, addresses: [{value: 192.0.2.1}]`,
		`gatewayClassName: listed`:           `gatewayClassName: listed`,
	}) {
		harness.WantEqual(t, admits(t, m, gateway("v1", declared)).Object["spec"], gateway("v1", want).Object["spec"])
	}

	m.redeclare(t, `{gatewayOptions: {allowedClasses: {default: absent}}}`)
	refuses(t, m, gateway("v1", listeners), reason, `"absent"`)
	m.redeclare(t, `{gatewayOptions: {allowedClasses: {}}}`)
	refuses(t, m, gateway("v1", `gatewayClassName: listed`), reason)
	m.redeclare(t, `{}`)
	admits(t, m, gateway("v1", `gatewayClassName: absent`))
}
