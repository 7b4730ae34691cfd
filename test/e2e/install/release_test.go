package install

import (
	"errors"
	"slices"
	"testing"

	registration "k8s.io/api/admissionregistration/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/rest"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/doctor"
	"github.com/tenure-project/tenure/test/harness"
)

// release is the one installation that the cluster can take, with a tenant that lives through all of it.
type release struct {
	owner     *harness.User
	tenant    *v1beta2.Tenant
	namespace *corev1.Namespace
}

// TestRelease follows a release from install to removal. Each step needs those before it, so a failure ends it.
func TestRelease(t *testing.T) {
	r := &release{owner: cluster.TenantUser(t)}
	_ = t.Run("doctor finds nothing installed", func(t *testing.T) { awaitDiagnosis(t, 1, doctor.NotInstalled) }) &&
		t.Run("installs into a restricted namespace", testFirstInstall) &&
		t.Run("serves a tenant through both Services", r.testTenant) &&
		t.Run("follows the manual to a tenant", testManual) &&
		t.Run("keeps the accounts apart", testAccounts) &&
		t.Run("keeps the values in the configuration", testConfiguration) &&
		t.Run("renews certificates with no restart", r.testRenewal) &&
		t.Run("doctor finds it healthy, if it may look", r.testHealthy) &&
		t.Run("doctor finds what is broken", testBroken) &&
		t.Run("upgrades to every option", r.testUpgrade) &&
		t.Run("alerts and dashboard use real metrics", r.testMetrics) &&
		t.Run("serves the certificates of another issuer", r.testOtherIssuer) &&
		t.Run("upgrades CRDs as Helm 3 does", testClientSideUpgrade) &&
		t.Run("uninstalls safely", r.testUninstall)
}

func testFirstInstall(t *testing.T) {
	namespace := &corev1.Namespace{ObjectMeta: harness.Named(harness.Namespace)}
	namespace.Labels = map[string]string{"pod-security.kubernetes.io/enforce": "restricted"}
	harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), namespace))
	cluster.InstallChart(t, usualValues)
	// Their groups.netbird.io would also make `kubectl auth can-i impersonate groups` ask about the wrong resource.
	harness.WantLacks(t, cluster.ClusterAdmin.MustShell(t, t.TempDir(), "kubectl get crds -o name"), "netbird.io")

	for _, component := range []string{"manager", "proxy"} {
		pods := cluster.AwaitPods(t, component, 2)
		for _, pod := range pods {
			// A manager may start before its CRDs are served. The proxy waits for the manager.
			if component == "proxy" && pod.Starts() != 1 {
				t.Errorf("%s started %d times:\n%s", pod.Name, pod.Starts(), pod.Log(t))
			}
			probe := pod.Spec.Containers[0].LivenessProbe.HTTPGet
			_, err := pod.Get(t.Context(), probe.Port.String(), probe.Path, "")
			harness.Must(t, err)
		}
		lax := &corev1.Pod{ObjectMeta: harness.NamedIn(harness.Namespace, "lax"), Spec: *pods[0].Spec.DeepCopy()}
		lax.Spec.SecurityContext = nil
		if err := cluster.ClusterAdmin.Create(t.Context(), lax); err == nil ||
			harness.Contains(err.Error(), `PodSecurity "restricted`) != nil {
			t.Errorf("the namespace is not restricted: %v", err)
		}
		budget := &policyv1.PodDisruptionBudget{ObjectMeta: harness.NamedIn(harness.Namespace, "tenure-"+component)}
		harness.Eventually(t, func() error {
			return errors.Join(cluster.Refresh(t, budget),
				harness.Equal([]int32{budget.Status.ExpectedPods, budget.Status.DisruptionsAllowed}, []int32{2, 1}))
		})
	}
}

func (r *release) testTenant(t *testing.T) {
	r.tenant = cluster.CreateTenant(t, r.owner.Subject)
	r.namespace = cluster.ViaService(t, r.owner).CreateNamespace(t, r.tenant.Name)
	for _, host := range []string{"tenure-proxy.tenure-system.svc", "tenure.example.com", "192.0.2.7"} {
		harness.Must(t, r.seesOwnNamespace(t,
			cluster.ViaService(t, r.owner).With(t, func(config *rest.Config) { config.ServerName = host })))
	}
	harness.Must(t, r.isConfined(t))

	webhooks := &registration.ValidatingWebhookConfiguration{ObjectMeta: harness.Named(webhookName)}
	harness.Must(t, cluster.Refresh(t, webhooks))
	harness.Must(t, harness.Equal(webhooks.Webhooks[0].ClientConfig.Service.Name, "tenure-webhooks"))
}

func (r *release) seesOwnNamespace(t *testing.T, proxied *harness.User) error {
	t.Helper()
	var seen corev1.NamespaceList
	if err := proxied.List(t.Context(), &seen); err != nil {
		return err
	}
	var names []string
	for _, namespace := range seen.Items {
		// Reflection shows it to everyone, for the RoleBinding on the proxy's address.
		if namespace.Name != "kube-public" {
			names = append(names, namespace.Name)
		}
	}
	return harness.Equal(names, []string{r.namespace.Name})
}

func (r *release) patchSystem(t *testing.T) error {
	t.Helper()
	system := &corev1.Namespace{ObjectMeta: harness.Named("kube-system")}
	return r.owner.Edit(t, system, func() { system.Labels["taken"] = "true" })
}

// isConfined wants a verdict of the webhooks, which shows that they answer.
func (r *release) isConfined(t *testing.T) error {
	t.Helper()
	return harness.Denied(r.owner.Create(t.Context(), &corev1.Namespace{ObjectMeta: harness.Named("kube-taken")}))
}

func testAccounts(t *testing.T) {
	manager := cluster.ServiceAccount(t, harness.Namespace, cluster.Pods("manager")[0].Spec.ServiceAccountName)
	proxy := cluster.ServiceAccount(t, harness.Namespace, cluster.Pods("proxy")[0].Spec.ServiceAccountName)
	for right, want := range map[authorizationv1.ResourceAttributes][]bool{
		{Verb: "patch", Resource: "namespaces"}:                                            {true, false},
		{Verb: "create", Group: "authentication.k8s.io", Resource: "tokenreviews"}:         {true, true},
		{Verb: "create", Resource: "pods", Subresource: "exec"}:                            {false, false},
		{Verb: "create", Group: "apps", Resource: "deployments", Namespace: "kube-system"}: {false, false},
	} {
		if got := []bool{manager.May(t, right), proxy.May(t, right)}; !slices.Equal(got, want) {
			t.Errorf("%s %s: the manager and the proxy may %v, want %v", right.Verb, right.Resource, got, want)
		}
	}
}

func testConfiguration(t *testing.T) {
	const overrule = "tenure-project.github.io/follows-configuration-spec"
	object := configuration(t)
	harness.Must(t, harness.Equal(object.Spec.ProtectedNamespaceRegex, "^reserved$$|$(NAMESPACE)"))
	declared, others := []v1beta2.Subject{harness.Group(harness.UsersGroup)}, []v1beta2.Subject{harness.Group("others")}

	// A configuration that was there first has another's users, and no annotation.
	harness.Must(t, cluster.ClusterAdmin.Edit(t, object, func() {
		delete(object.Annotations, overrule)
		object.Spec.Users, object.Spec.IgnoreUserWithGroups = others, []string{"by-hand"}
	}))
	harness.Eventually(t, func() error {
		return harness.Contains(meta.FindStatusCondition(configuration(t).Status.Conditions, v1beta2.ReadyCondition).Message,
			".spec.users", overrule)
	})
	harness.Must(t, harness.Equal(configuration(t).Spec.Users, others))

	harness.Must(t, cluster.ClusterAdmin.Edit(t, object, func() { object.Annotations = map[string]string{overrule: "true"} }))
	harness.Eventually(t, func() error { return harness.Equal(configuration(t).Spec.Users, declared) })
	cluster.AwaitActive(t)
	harness.Must(t, harness.Equal(configuration(t).Spec.IgnoreUserWithGroups, []string{"by-hand"}))
}
