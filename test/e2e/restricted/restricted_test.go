// Package restricted tests Tenure on an API server whose default Pod Security level is restricted.
package restricted

import (
	"testing"

	"github.com/tenure-project/tenure/test/harness"
)

var cluster harness.Cluster

func TestMain(m *testing.M) {
	cluster.Run(m, harness.Options{
		WithoutProxies: true, LoneManager: true, APIServerArgs: []string{"--admission-control-config-file=testdata/admission.yaml"},
	})
}

const enforce = "pod-security.kubernetes.io/enforce"

func TestTheClustersDefaultIsNeverLowered(t *testing.T) {
	bare := cluster.NewTeam(t)
	adopted := bare.Adopt(t, cluster.NewOutsider(t).Namespace)
	asking := cluster.NewTeam(t, harness.WithSpec(`isolation: {podSecurity: baseline}`))
	for _, m := range []harness.Team{bare, adopted, asking} {
		cluster.AwaitLabel(t, m.Namespace, enforce, "restricted")
		harness.Must(t, harness.Failed(m.As(cluster.ClusterAdmin).DryRun(t, harness.NewPod("", "")), `PodSecurity "restricted`))
	}
	harness.WantDenied(t, bare.Owner.SetLabel(t, bare.Namespace, enforce, "baseline"), `at least "restricted"`)
	harness.WantDenied(t, bare.Owner.Create(t.Context(), harness.NewNamespace(map[string]string{enforce: "baseline"})), `at least "restricted"`)
}

func TestTheTenantsOwnMetadataWins(t *testing.T) {
	m := cluster.NewTeam(t, harness.WithSpec(`namespaceOptions: {additionalMetadata: {labels: {`+enforce+`: baseline}}}`))
	harness.WantAdmitted(t, m, harness.NewPod("", ""))
}
