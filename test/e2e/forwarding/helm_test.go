package forwarding

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/tenure-project/tenure/test/harness"
)

const chart = "testdata/chart"

func helm(t *testing.T, user *harness.User, args ...string) string {
	t.Helper()
	output, err := user.Helm(t, args...)
	if err != nil {
		t.Fatalf("helm %v: %v\n%s", args, err, output)
	}
	return output
}

func TestHelm(t *testing.T) {
	t.Parallel()
	neighbour := cluster.NewTeam(t)
	helm(t, neighbour.Owner, "install", "foreign", chart, "--namespace", neighbour.Namespace.Name)

	owner := proxied(t, cluster.TenantUser(t))
	tenant := cluster.CreateTenant(t, owner.Subject)
	first, second := harness.UniqueName(tenant.Name), harness.UniqueName(tenant.Name)
	releases := func() []string {
		return slices.Sorted(slices.Values(strings.Fields(helm(t, owner, "list", "--all-namespaces", "--short"))))
	}
	settings := &corev1.ConfigMap{ObjectMeta: harness.NamedIn(first, "installed")}
	secret := &corev1.Secret{ObjectMeta: harness.NamedIn(first, "installed")}

	helm(t, owner, "install", "installed", chart, "--namespace", first, "--create-namespace")
	helm(t, owner, "upgrade", "--install", "upserted", chart, "--namespace", second, "--create-namespace")
	cluster.AwaitTenant(t, tenant, first, second)
	harness.WantEqual(t, releases(), []string{"installed", "upserted"})
	harness.Must(t, cluster.Refresh(t, settings))
	harness.WantEqual(t, settings.Data["greeting"], "hello")
	harness.Must(t, cluster.Refresh(t, secret))
	password := secret.Data["password"]

	helm(t, owner, "upgrade", "--install", "installed", chart, "--namespace", first, "--create-namespace", "--set", "greeting=ahoy",
		"--wait")
	harness.Must(t, cluster.Refresh(t, settings))
	harness.WantEqual(t, settings.Data["greeting"], "ahoy")
	harness.Must(t, cluster.Refresh(t, secret))
	harness.WantEqual(t, secret.Data["password"], password)

	helm(t, owner, "uninstall", "installed", "--namespace", first)
	harness.WantEqual(t, apierrors.IsNotFound(cluster.Refresh(t, settings)), true)
	harness.WantEqual(t, releases(), []string{"upserted"})

	output, err := owner.Helm(t, "install", "intruder", chart, "--namespace", neighbour.Namespace.Name, "--create-namespace")
	harness.WantEqual(t, err != nil, true)
	harness.WantContains(t, output, "forbidden")
}
