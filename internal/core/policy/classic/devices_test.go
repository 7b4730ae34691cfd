package classic_test

import "testing"

func TestDeviceClasses(t *testing.T) {
	const gold, reason = "deviceClasses: {allowed: [gold]}", "ForbiddenDeviceClass "
	admit(t, "ResourceClaim.resource.k8s.io", map[string]admission{
		"no requests":     {spec: gold, object: "{}"},
		"an empty policy": {spec: "deviceClasses: {}", object: "spec: {devices: {requests: [{exactly: {deviceClassName: plain}}]}}"},
		"every request": {
			spec:   gold,
			object: "spec: {devices: {requests: [{exactly: {deviceClassName: gold}}, {firstAvailable: [{deviceClassName: gold}, {deviceClassName: plain}]}, {deviceClassName: plain}]}}",
			denied: []string{reason + "spec.devices.requests[1].firstAvailable[1].deviceClassName", reason + "spec.devices.requests[2].deviceClassName"},
		},
	})
	admit(t, "ResourceClaimTemplate.resource.k8s.io", map[string]admission{"absent": {
		spec: "deviceClasses: {}", object: "spec: {spec: {devices: {requests: [{exactly: {deviceClassName: gone}}]}}}",
		denied: []string{reason + "spec.spec.devices.requests[0].exactly.deviceClassName"},
	}})
}
