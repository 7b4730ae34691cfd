package filtering

import (
	"bufio"
	"net/http"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/test/harness"
)

// firstColumn runs kubectl for a table, and returns the first cell of each row.
func firstColumn(t *testing.T, user *harness.User, args ...string) []string {
	t.Helper()
	command := user.KubectlCommand(t, append(args, "--no-headers")...)
	var complaints strings.Builder
	command.Stderr = &complaints
	output, err := command.Output()
	if err != nil {
		t.Fatalf("kubectl %v: %v\n%s", args, err, &complaints)
	}
	var cells []string
	for line := range strings.Lines(string(output)) {
		cells = append(cells, strings.Fields(line)[0])
	}
	return cells
}

func kubectlFails(t *testing.T, user *harness.User, args ...string) string {
	t.Helper()
	output, err := user.Kubectl(t, args...)
	if err == nil {
		t.Errorf("kubectl %v succeeded:\n%s", args, output)
	}
	return output
}

func TestGrantsOpenACRDThatIsInstalledLater(t *testing.T) {
	t.Parallel()
	var (
		clusterPolicies = kind{
			group: "kyverno.io", version: "v1", resource: "clusterpolicies", name: "ClusterPolicy",
			required: `{"spec":{"background":true}}`,
		}
		policies = kind{group: "kyverno.io", version: "v1", resource: "policies", name: "Policy", namespaced: true}
		subgroup = kind{group: "policies.kyverno.io", version: "v1", resource: "validatingpolicies", name: "ValidatingPolicy"}
		mutating = kind{
			group: "admissionregistration.k8s.io", version: "v1", resource: "mutatingwebhookconfigurations",
			name: "MutatingWebhookConfiguration",
		}
		validating = kind{
			group: mutating.group, version: "v1", resource: "validatingwebhookconfigurations", name: "ValidatingWebhookConfiguration",
		}
	)
	kubectl(t, cluster.ClusterAdmin, "apply", "--filename=testdata/oil.yaml", "--filename=testdata/auditors.yaml")
	kubectl(t, cluster.ClusterAdmin, "apply", "--filename=testdata/kyverno.yaml")
	shared := map[kind]string{}
	for _, k := range []kind{clusterPolicies, policies, subgroup, mutating, validating} {
		awaitStatus(t, cluster.ClusterAdmin, k.all(), http.StatusOK)
		namespace := ""
		if k.namespaced {
			namespace = metav1.NamespaceDefault
		}
		shared[k] = k.create(t, namespace, pairs{"consumer": "tenant"})
	}
	private := clusterPolicies.create(t, "", pairs{"consumer": "platform"})

	alice, carol := callerOf(t, cluster.User(t, "alice", harness.UsersGroup)), callerOf(t, cluster.User(t, "carol", "auditors"))
	for name, user := range map[string]caller{"an owner": alice, "a group with no Tenant": carol} {
		t.Run(name, func(t *testing.T) {
			user.awaitView(t, clusterPolicies.all(), shared[clusterPolicies])
			harness.WantEqual(t, firstColumn(t, user.User, "get", "clusterpolicies"), []string{shared[clusterPolicies]})
			harness.WantEqual(t, firstColumn(t, user.User, "get", "mutatingwebhookconfigurations"), []string{shared[mutating]})
			harness.WantContains(t, kubectl(t, user.User, "get", "clusterpolicy", shared[clusterPolicies], "--output=yaml"),
				"background: true")
			harness.WantContains(t, kubectlFails(t, user.User, "get", "clusterpolicy", private), "NotFound")
			harness.WantContains(t, kubectlFails(t, user.User, "delete", "clusterpolicy", shared[clusterPolicies]), "Forbidden")
			harness.WantContains(t, kubectlFails(t, user.direct, "get", "clusterpolicies"), "Forbidden")
		})
	}

	// Beyond its grants a tenant user has empty lists, and anyone else has only RBAC.
	for _, k := range []kind{policies, subgroup, validating} {
		alice.awaitView(t, k.all())
		get(t, alice.User, k.named(shared[k])).failure(t, http.StatusForbidden)
		get(t, carol.User, k.all()).failure(t, http.StatusForbidden)
		get(t, carol.User, k.named(shared[k])).failure(t, http.StatusForbidden)
	}
}

func TestOwnersSeeExactlyTheirOwn(t *testing.T) {
	t.Parallel()
	oil, gas := newTeam(t, 2), newTeam(t, 1)
	secret := secrets.create(t, oil.namespaces[1], nil)
	secrets.create(t, gas.namespaces[0], nil)
	oil.owner.awaitView(t, secrets.all(), secret)

	for _, own := range []team{oil, gas} {
		harness.WantEqual(t, firstColumn(t, own.owner.User, "get", "namespaces"), own.namespaces)
		harness.WantEqual(t, firstColumn(t, own.owner.User, "get", "tenants"), []string{own.tenant.Name})
	}
	harness.WantEqual(t, firstColumn(t, oil.owner.User, "get", "secrets", "--all-namespaces"), oil.namespaces[1:])
	harness.WantEqual(t, firstColumn(t, oil.owner.User, "get", "namespaces", "--chunk-size=1"), oil.namespaces)
	harness.WantContains(t, kubectlFails(t, oil.owner.User, "get", "namespace", gas.namespaces[0]), "NotFound")
	harness.WantContains(t, kubectlFails(t, oil.owner.User, "get", "tenant", gas.tenant.Name), "NotFound")
	harness.WantContains(t, kubectlFails(t, oil.owner.User, "get", "secrets", "--namespace", gas.namespaces[0]), "Forbidden")

	// kubectl sends its current namespace even with a question about a cluster-scoped resource.
	for _, args := range [][]string{
		{"list", "namespaces"}, {"watch", "tenants"}, {"get", "tenants/" + oil.tenant.Name}, {"list", "secrets", "-A"},
	} {
		harness.WantContains(t, kubectl(t, oil.owner.User, append([]string{"auth", "can-i"}, args...)...), "yes")
	}
	harness.WantContains(t, kubectlFails(t, oil.owner.User, "auth", "can-i", "get", "tenants/"+gas.tenant.Name), "no\n")
}

func TestKubectlWatchesAndWaits(t *testing.T) {
	t.Parallel()
	team := newTeam(t, 1)
	command := team.owner.KubectlCommand(t, "get", "namespaces", "--watch")
	output, err := command.StdoutPipe()
	harness.Must(t, err)
	harness.Must(t, command.Start())
	t.Cleanup(func() { _ = command.Wait() })
	defer time.AfterFunc(testTimeout, func() { _ = command.Process.Kill() }).Stop()
	lines := bufio.NewScanner(output)
	expectLine := func(parts ...string) {
		if !lines.Scan() {
			t.Fatalf("kubectl ended before %v", parts)
		}
		harness.WantContains(t, lines.Text(), parts...)
	}

	expectLine("NAME", "STATUS")
	expectLine(team.namespaces[0], "Active")
	cluster.ClusterAdmin.CreateNamespace(t, "hidden")
	expectLine(team.owner.CreateNamespace(t, "later").Name, "Active")
	harness.WantContains(t, kubectl(t, team.owner.User, "wait", "--for=condition=Ready", "tenant/"+team.tenant.Name), "condition met")
}
