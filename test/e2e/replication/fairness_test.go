package replication

import (
	"testing"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

func TestEndlessReplicationsHoldUpNeitherANeighbourNorTheirDeletion(t *testing.T) {
	t.Parallel()
	noisy, neighbour := newTeam(t), newTeam(t)
	// Each would take many minutes, and there are more of them than workers.
	generators := ""
	for range 100 {
		generators += `{template: '{{ range 6 }}{{ $_ := genPrivateKey "rsa" }}{{ end }}'},`
	}
	var endless []*v1beta2.TenantResource
	for range 9 {
		endless = append(endless, noisy.createLocal(t, `{resources: [{generators: [`+generators+`]}]}`))
	}
	awaitReady(t, neighbour.createLocal(t, `{resources: [{rawItems: [`+rawMap("served", "")+`]}]}`))

	for _, object := range endless {
		harness.Must(t, cluster.Refresh(t, object))
		harness.WantEqual(t, len(object.Status.Conditions), 0)
	}
	for _, object := range endless {
		harness.Must(t, noisy.Owner.Delete(t.Context(), object))
	}
	for _, object := range endless {
		cluster.AwaitGone(t, object)
	}
	// It would wait for one that had not been cancelled.
	awaitReady(t, noisy.createLocal(t, `{resources: [{rawItems: [`+rawMap("after", "")+`]}]}`))
}
