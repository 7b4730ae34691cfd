package policies

import (
	"testing"

	resourcev1 "k8s.io/api/resource/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/test/harness"
)

func TestDeviceClasses(t *testing.T) {
	t.Parallel()
	cluster.Create(t,
		&resourcev1.DeviceClass{ObjectMeta: harness.Labelled("selected", pairs{"tier": "gold"})},
		&resourcev1.DeviceClass{ObjectMeta: harness.Named("other")})
	spec := func(class string) string {
		return `{devices: {requests: [{name: a, exactly: {deviceClassName: ` + class + `}}]}}`
	}
	claimOf := func(class string) client.Object {
		return harness.Parse[*resourcev1.ResourceClaim](`spec: ` + spec(class))
	}
	templateOf := func(class string) client.Object {
		return harness.Parse[*resourcev1.ResourceClaimTemplate](`spec: {spec: ` + spec(class) + `}`)
	}

	m := newTeam(t, `{deviceClasses: {matchLabels: {tier: gold}}}`).As(cluster.ClusterAdmin)
	for path, object := range map[string]func(string) client.Object{"spec": claimOf, "spec.spec": templateOf} {
		harness.WantAdmitted(t, m, object("selected"))
		m.WantDenied(t, object("other"), "ForbiddenDeviceClass", path+".devices.requests[0].exactly.deviceClassName", `"other"`)
	}
}
