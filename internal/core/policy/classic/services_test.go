package classic_test

import (
	"strings"
	"testing"
)

func TestServiceTypes(t *testing.T) {
	const spec = "serviceOptions: {allowedServices: {nodePort: false}}"
	admit(t, "Service", map[string]admission{
		"switched off":  {spec: spec, object: "spec: {type: NodePort}", denied: []string{"ForbiddenNodePort spec.type"}, says: "ClusterIP, ExternalName, LoadBalancer"},
		"on by default": {spec: spec, object: "spec: {type: LoadBalancer}"},
		"a stored type": {spec: spec, old: "spec: {type: NodePort}", object: "spec: {type: NodePort}"},
	})
}

func TestExternalIPs(t *testing.T) {
	const spec = `serviceOptions: {externalIPs: {allowed: [10.0.0.0/24, 192.0.2.1, "2001:db8::/32", 10.0.1]}}`
	admit(t, "Service", map[string]admission{
		"inside":         {spec: spec, object: `spec: {externalIPs: [10.0.0.9, 192.0.2.1, "2001:db8::1"]}`},
		"outside":        {spec: spec, object: "spec: {externalIPs: [10.0.0.9, 192.0.2.2]}", denied: []string{"ForbiddenExternalServiceIP spec.externalIPs[1]"}},
		"a mapped entry": {spec: `serviceOptions: {externalIPs: {allowed: ["::ffff:10.0.0.1"]}}`, object: "spec: {externalIPs: [10.0.0.1]}"},
		"an empty list": {
			spec: "serviceOptions: {externalIPs: {allowed: []}}", object: "spec: {externalIPs: [10.0.0.9]}", denied: []string{"ForbiddenExternalServiceIP spec.externalIPs[0]"},
		},
	})
	if _, _, found := compile(t, spec); len(found.Warnings) != 1 || !strings.Contains(found.Warnings[0].Field, "allowed[3]") {
		t.Errorf("want a warning of the malformed entry, got %q", found.Warnings)
	}
}

func TestServiceMetadata(t *testing.T) {
	const spec = `serviceOptions: {forbiddenLabels: {deniedRegex: "."}, forbiddenAnnotations: {denied: [a]}, additionalMetadata: {annotations: {a: ours}}}`
	const stamped = "annotations: {a: ours}"
	admit(t, "Service", map[string]admission{
		"Tenure's own keys": {spec: spec, object: "metadata: {labels: {projectcapsule.dev/tenant: oil}}", mutated: "metadata: {labels: {projectcapsule.dev/tenant: oil}, " + stamped + "}"},
		"forbidden":         {spec: spec, object: "metadata: {labels: {b: c}, " + stamped + "}", denied: []string{"ForbiddenLabel metadata.labels[b]"}},
		"a stored key":      {spec: spec, old: "metadata: {labels: {b: c}}", object: "metadata: {labels: {b: c}, " + stamped + "}"},
		"its value changes": {spec: spec, old: "metadata: {labels: {b: c}}", object: "metadata: {labels: {b: d}, " + stamped + "}", denied: []string{"ForbiddenLabel metadata.labels[b]"}},
	})
}
