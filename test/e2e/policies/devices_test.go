package policies

import (
	"testing"

	resourcev1 "k8s.io/api/resource/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/test/harness"
)

func TestDeviceClasses(t *testing.T) {
	t.Parallel()
	const reason = "ForbiddenDeviceClass"
	for name, labels := range map[string]pairs{"listed": nil, "matched-1": nil, "selected": {"tier": "gold"}, "other": nil} {
		cluster.Create(t, &resourcev1.DeviceClass{ObjectMeta: harness.Labelled(name, labels)})
	}
	claimOf := func(requests string) client.Object {
		return harness.Parse[*resourcev1.ResourceClaim](`spec: {devices: {requests: [` + requests + `]}}`)
	}
	templateOf := func(requests string) client.Object {
		return harness.Parse[*resourcev1.ResourceClaimTemplate](`spec: {spec: {devices: {requests: [` + requests + `]}}}`)
	}
	exactly := func(class string) string { return `{name: ` + class + `, exactly: {deviceClassName: ` + class + `}}` }
	either := func(first, second string) string {
		return `{name: either, firstAvailable: [{name: a, deviceClassName: ` + first + `}, {name: b, deviceClassName: ` + second + `}]}`
	}

	m := newTeam(t, `{deviceClasses: {allowed: [listed, absent], allowedRegex: "^matched-[0-9]$",
		matchLabels: {tier: gold}}}`).As(cluster.ClusterAdmin)
	for path, object := range map[string]func(string) client.Object{"spec": claimOf, "spec.spec": templateOf} {
		harness.WantAdmitted(t, m, object(""))
		harness.WantAdmitted(t, m, object(exactly("listed")+", "+either("matched-1", "selected")))
		m.WantDenied(t, object(exactly("listed")+", "+exactly("other")), reason, path+".devices.requests[1].exactly.deviceClassName",
			`"other"`, "listed")
		m.WantDenied(t, object(either("listed", "other")), reason, path+".devices.requests[0].firstAvailable[1].deviceClassName")
		m.WantDenied(t, object(exactly("absent")), reason, `"absent"`)
	}

	setSpec(t, m, `{deviceClasses: {allowed: [listed]}}`)
	m.WantDenied(t, claimOf(exactly("selected")), reason)
	setSpec(t, m, `{deviceClasses: {}}`)
	harness.WantAdmitted(t, m, claimOf(exactly("other")))
	m.WantDenied(t, claimOf(exactly("absent")), reason)
}
