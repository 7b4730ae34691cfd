package policies

import (
	"testing"

	resourcev1 "k8s.io/api/resource/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestDeviceClasses(t *testing.T) {
	t.Parallel()
	const reason = "ForbiddenDeviceClass"
	for name, labels := range map[string]pairs{"listed": nil, "matched-1": nil, "selected": {"tier": "gold"}, "other": nil} {
		install(t, &resourcev1.DeviceClass{ObjectMeta: labelled(name, labels)})
	}
	claimOf := func(requests string) client.Object {
		return parse[resourcev1.ResourceClaim](`spec: {devices: {requests: [` + requests + `]}}`)
	}
	templateOf := func(requests string) client.Object {
		return parse[resourcev1.ResourceClaimTemplate](`spec: {spec: {devices: {requests: [` + requests + `]}}}`)
	}
	exactly := func(class string) string { return `{name: ` + class + `, exactly: {deviceClassName: ` + class + `}}` }
	either := func(first, second string) string {
		return `{name: either, firstAvailable: [{name: a, deviceClassName: ` + first + `}, {name: b, deviceClassName: ` + second + `}]}`
	}

	m := newTeam(t, `{deviceClasses: {allowed: [listed, absent], allowedRegex: "^matched-[0-9]$", matchLabels: {tier: gold}}}`).as(cluster.ClusterAdmin)
	for path, object := range map[string]func(string) client.Object{"spec": claimOf, "spec.spec": templateOf} {
		admits(t, m, object(""))
		admits(t, m, object(exactly("listed")+", "+either("matched-1", "selected")))
		refuses(t, m, object(exactly("listed")+", "+exactly("other")), reason, path+".devices.requests[1].exactly.deviceClassName", `"other"`, "listed")
		refuses(t, m, object(either("listed", "other")), reason, path+".devices.requests[0].firstAvailable[1].deviceClassName")
		refuses(t, m, object(exactly("absent")), reason, `"absent"`)
	}

	m.redeclare(t, `{deviceClasses: {allowed: [listed]}}`)
	refuses(t, m, claimOf(exactly("selected")), reason)
	m.redeclare(t, `{deviceClasses: {}}`)
	admits(t, m, claimOf(exactly("other")))
	refuses(t, m, claimOf(exactly("absent")), reason)
}
