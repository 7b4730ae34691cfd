package policies

import (
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure-project/tenure/test/harness"
)

const gatewayGroup = "gateway.networking.k8s.io"

func custom(apiVersion, kind, rest string) *unstructured.Unstructured {
	return harness.Parse[*unstructured.Unstructured](`{apiVersion: ` + apiVersion + `, kind: ` + kind + `, ` + rest + `}`)
}

func gateway(version, spec string) *unstructured.Unstructured {
	return custom(gatewayGroup+"/"+version, "Gateway", `spec: {`+spec+`}`)
}

func TestGatewayClassesOfAnAPIInstalledLater(t *testing.T) {
	t.Parallel()
	const reason, listeners = "ForbiddenGatewayClass", `listeners: [{name: web, port: 80, hostname: "*.any.io"}]`
	m := newTeam(t, `{gatewayOptions: {allowedClasses: {allowed: [listed], matchLabels: {tier: gold}}}}`).As(cluster.ClusterAdmin)
	cluster.CreateCRD(t, schema.GroupKind{Group: gatewayGroup, Kind: "GatewayClass"}, "gatewayclasses", apiextensionsv1.ClusterScoped)
	cluster.CreateCRD(t, schema.GroupKind{Group: gatewayGroup, Kind: "Gateway"}, "gateways", apiextensionsv1.NamespaceScoped,
		"gatewayClassName")
	for _, metadata := range []string{`{name: listed}`, `{name: selected, labels: {tier: gold}}`, `{name: other}`} {
		cluster.Create(t, custom(gatewayGroup+"/v1", "GatewayClass", `metadata: `+metadata))
	}
	for _, version := range []string{"v1", "v1beta1"} {
		harness.WantAdmitted(t, m, gateway(version, `gatewayClassName: selected`))
		m.WantDenied(t, gateway(version, `gatewayClassName: other`), reason, "spec.gatewayClassName")
	}
	stored := harness.MustCreate(t, m, gateway("v1", `gatewayClassName: listed`))
	harness.WantDenied(t, m.Owner.Edit(t, stored, func() { stored.Object["spec"] = pairs{"gatewayClassName": "other"} }), `"other"`)

	// The default is set before the API server checks the schema, which requires a class.
	setSpec(t, m, `{gatewayOptions: {allowedClasses: {default: other}}}`)
	defaulted := harness.WantAdmitted(t, m, gateway("v1", listeners))
	harness.WantEqual(t, defaulted.Object["spec"], gateway("v1", `gatewayClassName: other, `+listeners).Object["spec"])
}
