package questions_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/tenure-project/tenure/test/harness"
)

// It runs alone, since the other tests expect the default flags to be recorded.
func TestExplainKnowsTheFlagsOfTheProxy(t *testing.T) {
	owner := cluster.NewTeam(t).Owner
	restart := func(flags ...string) {
		for _, proxy := range cluster.Proxies {
			proxy.Stop()
		}
		for _, proxy := range cluster.Proxies {
			proxy.Launch(t, flags...)
			proxy.AwaitReady(t)
		}
	}
	allowed := func(flags ...string) bool {
		_, err := cluster.ClusterAdmin.Tenure(t, append([]string{"explain", "list", "namespaces", "--as", owner.Subject.Name}, flags...)...)
		return err == nil
	}
	restart("--ignored-username=" + owner.Subject.Name)
	harness.WantEqual(t, apierrors.IsForbidden(owner.Via(t, cluster.Proxies[0]).List(t.Context(), &corev1.NamespaceList{})), true)
	harness.Eventually(t, func() error { return harness.Equal(allowed(), false) })
	harness.WantEqual(t, allowed("--enable-reflector"), false)
	harness.WantEqual(t, allowed("--ignored-username=another"), true)
	restart()
	harness.Eventually(t, func() error { return harness.Equal(allowed(), true) })
}
