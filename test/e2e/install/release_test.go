package install

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/tenure-project/tenure/test/harness"
)

func TestRelease(t *testing.T) {
	cluster.InstallChart(t)
	owner := cluster.TenantUser(t)
	cluster.CreateTenant(t, owner.Subject)
	proxied := cluster.ViaService(t, owner)
	namespace := proxied.CreateNamespace(t, "first")
	var seen corev1.NamespaceList
	harness.Must(t, proxied.List(t.Context(), &seen))
	if len(seen.Items) != 1 || seen.Items[0].Name != namespace.Name {
		t.Errorf("the owner sees %v", seen.Items)
	}
	cluster.UninstallChart(t)
}
