package policies

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/test/harness"
)

func service(spec string) *corev1.Service {
	object := &corev1.Service{Spec: harness.Parse[corev1.ServiceSpec](spec)}
	object.Spec.Ports = []corev1.ServicePort{{Port: 80}}
	return object
}

func serviceWith(labels, annotations pairs) *corev1.Service {
	object := service(`{}`)
	object.Labels, object.Annotations = labels, annotations
	return object
}

func TestServiceTypes(t *testing.T) {
	t.Parallel()
	m := newTeam(t, `{}`)
	specs := pairs{
		"NodePort": `type: NodePort`, "LoadBalancer": `type: LoadBalancer`,
		"ExternalName": `{type: ExternalName, externalName: example.com}`,
	}
	for option, forbidden := range (pairs{"nodePort": "NodePort", "loadBalancer": "LoadBalancer", "externalName": "ExternalName"}) {
		setSpec(t, m, `{serviceOptions: {allowedServices: {`+option+`: false}}}`)
		harness.WantAdmitted(t, m, service(`{}`))
		for kind, spec := range specs {
			if kind == forbidden {
				m.WantDenied(t, service(spec), "Forbidden"+kind, "spec.type", kind, "ClusterIP")
			} else {
				harness.WantAdmitted(t, m, service(spec))
			}
		}
	}
}

func TestExternalIPs(t *testing.T) {
	t.Parallel()
	const reason = "ForbiddenExternalServiceIP"
	m := newTeam(t, `{serviceOptions: {externalIPs: {allowed: [192.0.2.0/28, 198.51.100.7, "2001:db8::/64", 203.0.113.0/99]}}}`)
	harness.WantAdmitted(t, m, service(`externalIPs: [192.0.2.15, 198.51.100.7, "2001:db8::1"]`))
	harness.WantAdmitted(t, m, service(`{type: LoadBalancer, loadBalancerIP: 203.0.113.1}`))
	for _, address := range []string{"192.0.2.16", "198.51.100.8", "2001:db8:1::1", "203.0.113.0"} {
		m.WantDenied(t, service(`{type: NodePort, externalIPs: [192.0.2.1, "`+address+`"]}`), reason, "spec.externalIPs[1]", address,
			"192.0.2.0/28")
	}
	setSpec(t, m, `{serviceOptions: {externalIPs: {allowed: []}}}`)
	harness.WantAdmitted(t, m, service(`{}`))
	m.WantDenied(t, service(`externalIPs: [192.0.2.1]`), reason)
}

func TestForbiddenServiceMetadata(t *testing.T) {
	t.Parallel()
	m := newTeam(t, `{serviceOptions: {
		allowedServices: {nodePort: false}, externalIPs: {allowed: []},
		forbiddenLabels: {denied: [exposed, zone]}, forbiddenAnnotations: {deniedRegex: 'cloud\.io/'},
		additionalMetadata: {labels: {zone: inner}, annotations: {cloud.io/internal: "true"}}}}`)
	harness.WantAdmitted(t, m, serviceWith(pairs{"state": "exposed", "Exposed": "yes"}, pairs{"note": "cloud.io/lb"}))
	m.WantDenied(t, serviceWith(pairs{"exposed": ""}, nil), "ForbiddenLabel", "metadata.labels[exposed]")
	m.WantDenied(t, serviceWith(nil, pairs{"eu.cloud.io/lb": "a"}), "ForbiddenAnnotation", "metadata.annotations[eu.cloud.io/lb]")
	harness.WantEqual(t, harness.WantAdmitted(t, m, serviceWith(pairs{"zone": "outer"}, nil)).Labels, pairs{"zone": "inner"})

	bad := service(`{type: NodePort, externalIPs: [192.0.2.1]}`)
	bad.Labels, bad.Annotations = pairs{"exposed": "yes"}, pairs{"cloud.io/lb": "a"}
	m.WantDenied(t, bad, "ForbiddenNodePort", "spec.type", "metadata.annotations[cloud.io/lb]", "metadata.labels[exposed]",
		"spec.externalIPs[0]")
}

func TestDoubtfulSpecsDrawAWarning(t *testing.T) {
	t.Parallel()
	author := cluster.User(t, harness.UniqueName("author"), "system:masters")
	for _, c := range []struct {
		spec        string
		annotations pairs
		want        []string
	}{
		{spec: `{ingressOptions: {allowedHostnames: {allowedRegex: '^a\.io$'}}}`},
		{
			spec: `{ingressOptions: {allowedHostnames: {allowedRegex: '^a\.io'}}}`, want: []string{
				"allowedHostnames.allowedRegex", "not anchored",
			},
		},
		{
			spec: `{serviceOptions: {externalIPs: {allowed: [192.0.2.1, 192.0.2.0/99]}}}`, want: []string{
				"externalIPs.allowed[1]", "allows nothing",
			},
		},
		{spec: `{}`, annotations: pairs{limitPrefix + "secrets._v1": "many"}, want: []string{"secrets._v1", "limits nothing"}},
		{spec: `{}`, annotations: pairs{limitPrefix + "secrets": "1"}, want: []string{"secrets", "limits nothing"}},
	} {
		tenant := harness.NewTenant()
		harness.WithSpec(c.spec)(tenant)
		tenant.Annotations = c.annotations
		harness.Must(t, author.Create(t.Context(), tenant, client.DryRunAll))
		harness.WantWarned(t, author, c.want...)
	}
}
