package forwarding

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/up/sandbox/loopback"
	"github.com/tenure-project/tenure/internal/core/self"
	"github.com/tenure-project/tenure/internal/proxy/address"
	"github.com/tenure-project/tenure/test/harness"
)

// shop is the team of testdata/shop.yaml. Only its owner is a tenant user.
type shop struct{ owner, developer, tester, auditor, robot, stranger *harness.User }

func newShop(t *testing.T) shop {
	t.Helper()
	s := shop{
		owner: cluster.User(t, "olga", harness.UsersGroup, "shop-owners"), developer: cluster.User(t, "devi", "shop-developers"),
		tester: cluster.User(t, "tess", "shop-testers"), auditor: cluster.User(t, "audrey"), stranger: cluster.NewTeam(t).Owner,
	}
	output, err := cluster.ClusterAdmin.Kubectl(t, "apply", "--filename=testdata/shop.yaml")
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	cluster.AwaitTenant(t, &v1beta2.Tenant{ObjectMeta: harness.Named("shop")}, "shop-dev", "shop-prod")
	s.robot = cluster.ServiceAccount(t, "shop-dev", "deployer")
	for _, namespace := range []string{"shop-dev", "shop-prod"} {
		cluster.EnsureDefaultAccount(t, namespace)
		s.developer.AwaitAccess(t, listConfigMaps(namespace))
		s.owner.AwaitAccess(t, listConfigMaps(namespace))
		harness.Eventually(t, func() error { return s.owner.Create(t.Context(), shopPod(namespace, "registry.example/shop/web:1")) })
	}
	s.developer.AwaitAccess(t, authorizationv1.ResourceAttributes{Verb: "create", Resource: "secrets", Namespace: "shop-dev"})
	return s
}

func shopPod(namespace, image string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: harness.NamedIn(namespace, harness.UniqueName("web")),
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: image}}},
	}
}

// The parts share one team, and run in order.
func TestMembers(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	t.Run("sight", s.testSight)
	t.Run("self", s.testSelf)
	t.Run("first day", s.testFirstDay)
	t.Run("commands", s.testCommands)
	t.Run("explain", s.testExplain)
}

func (s shop) testSight(t *testing.T) {
	disk := &storagev1.StorageClass{ObjectMeta: harness.Named("shop-disk"), Provisioner: "example.com/disk"}
	cluster.Create(t, disk)
	harness.Eventually(t, func() error {
		return proxied(t, s.owner).Get(t.Context(), client.ObjectKeyFromObject(disk), disk)
	})
	for user, namespaces := range map[*harness.User][]string{
		s.auditor: {"shop-dev", "shop-prod"}, s.developer: {"shop-dev", "shop-prod"}, s.tester: {"shop-dev"}, s.robot: {"shop-prod"},
	} {
		user = proxied(t, user)
		harness.Eventually(t, func() error {
			var pods corev1.PodList
			err := user.List(t.Context(), &pods)
			var found []string
			for _, pod := range pods.Items {
				found = append(found, pod.Namespace)
			}
			return errors.Join(err, harness.Equal(found, namespaces), user.Sees(t, namespaces...))
		})
		output, err := user.Kubectl(t, "get", "tenants,storageclasses", "--output=name")
		harness.Must(t, errors.Join(err, harness.Equal(output, "")))
	}
}

func selfOf(t *testing.T, user *harness.User) (report self.Report, text string) {
	t.Helper()
	body, err := proxied(t, user).Clientset.Discovery().RESTClient().Get().AbsPath(self.Path).DoRaw(t.Context())
	harness.Must(t, errors.Join(err, json.Unmarshal(body, &report)))
	return report, string(body)
}

func (s shop) testSelf(t *testing.T) {
	report, text := selfOf(t, s.owner)
	harness.WantEqual(t, [2]bool{report.TenantUser, report.Tenants[0].Owner}, [2]bool{true, true})
	harness.WantContains(t, text, `"class":"shops"`, "shop-prod", "namespaceOptions.quota", "shop-everywhere",
		"shop-production", "prod.example")

	report, text = selfOf(t, s.tester)
	harness.WantEqual(t, [2]bool{report.TenantUser, report.Tenants[0].Owner}, [2]bool{false, false})
	harness.WantEqual(t, report.Tenants[0].Namespaces[0].Roles, []string{"view"})
	harness.WantContains(t, text, "shop-dev", "shop-everywhere", "registry.example")
	harness.WantLacks(t, text, "shop-prod", "prod.example", "namespaceOptions.quota", "shop-owners")

	_, text = selfOf(t, s.stranger)
	harness.WantLacks(t, text, "shop")

	paths := anonymous(t, cluster.Proxies[0]).Clientset.Discovery().RESTClient()
	harness.WantEqual(t, apierrors.IsUnauthorized(paths.Get().AbsPath(self.Path).Do(t.Context()).Error()), true)
	paths = proxied(t, s.owner).Clientset.Discovery().RESTClient()
	harness.WantEqual(t, apierrors.IsMethodNotSupported(paths.Post().AbsPath(self.Path).Do(t.Context()).Error()), true)
}

func (s shop) testFirstDay(t *testing.T) {
	output, err := s.developer.Tenure(t, "kubeconfig")
	harness.WantEqual(t, err != nil, true)
	harness.WantContains(t, output, "does not say where its proxy is")

	var port loopback.Port
	harness.Must(t, loopback.Assign(&port))
	cluster.StartProxy(t, "--listening-port", port.String(), "--public-url", port.HTTPS(),
		"--public-ca-file", writeFile(t, slices.Concat(cluster.ControlPlane.CA.Cert, s.developer.Config.KeyData)))
	published := address.ConfigMap()
	harness.Eventually(t, func() error {
		return errors.Join(s.developer.Get(t.Context(), client.ObjectKeyFromObject(published), published), harness.Equal(published.Data,
			map[string]string{"server": port.HTTPS(), "ca.crt": string(cluster.ControlPlane.CA.Cert)}))
	})
	harness.WantEqual(t, apierrors.IsForbidden(s.owner.Touch(t, published)), true)

	// The page changes the kubeconfig.
	developer := s.developer.With(t, func(*rest.Config) {})
	before, err := os.ReadFile(developer.Kubeconfig)
	harness.Must(t, err)
	output, err = developer.Tenure(t, "kubeconfig", "--server", developer.Config.Host)
	harness.WantEqual(t, err != nil, true)
	harness.WantContains(t, output, "nothing was saved", "is not a Tenure proxy")
	after, err := os.ReadFile(developer.Kubeconfig)
	harness.Must(t, errors.Join(err, harness.Equal(string(after), string(before))))

	wantOutput(t, developer, "kubeconfig --service-account shop-dev/default --file "+developer.Kubeconfig, 2, "file exists")

	helm(t, developer, "install", "storefront", chart, "--namespace", "shop-dev")
	harness.WantDenied(t, developer.Create(t.Context(), shopPod("shop-dev", "elsewhere.example/web:1")), "elsewhere.example")
	harness.Eventually(t, func() error {
		output, err := proxied(t, developer).Tenure(t, "status")
		return errors.Join(err, harness.Contains(output, "Recent refusals:", "elsewhere.example"))
	})
	output = developer.MustShell(t, t.TempDir(), strings.Join(harness.CodeBlocks(harness.DocsPage(t, "first-day.md"), "sh"), ""))
	t.Log(output)
	harness.WantContains(t, words(output), "It is now the current context", "Tenant shop (class shops): you are a member",
		"shop-dev edit, view active shop-prod view active", "Rules only in shop-prod:", "shop-dev web-", "shop-prod web-", "storefront shop-dev",
		"Allowed: devi can create deployments.apps in shop-dev", "Not allowed: devi cannot create deployments.apps in shop-prod",
		"a role of yours allows it in shop-dev", "User: system:serviceaccount:shop-dev:ci")
	harness.WantLacks(t, output, "kube-system", "partial", "may or may not")
}

func words(text string) string { return strings.Join(strings.Fields(text), " ") }

// wantOutput runs a command, and wants its exit status and parts of its output.
func wantOutput(t *testing.T, user *harness.User, command string, status int, parts ...string) string {
	t.Helper()
	output, err := user.Tenure(t, strings.Fields(command)...)
	if exit, failed := errors.AsType[*exec.ExitError](err); failed && exit.ExitCode() != status || !failed && status != 0 {
		t.Errorf("tenure %s: got %v, want the status %d:\n%s", command, err, status, output)
	}
	harness.WantContains(t, words(output), parts...)
	return output
}

func (s shop) testCommands(t *testing.T) {
	owner, tester := proxied(t, s.owner), proxied(t, s.tester)
	for _, user := range []*harness.User{owner, cluster.ClusterAdmin} {
		harness.WantLacks(t, wantOutput(t, user, "usage shop", 0, "namespaces 2 4", "shop-everywhere pods"), "partial")
		wantOutput(t, user, "spec shop", 0, "# TenantClass/shops spec.template.owners owners:", "# Tenant/shop spec.className", "shop-owners")
	}
	wantOutput(t, proxied(t, s.stranger), "usage shop", 2, "not among those")
	wantOutput(t, tester, "spec shop", 2, `you own no Tenant "shop"`)
	wantOutput(t, tester, "spec absent", 2, `you own no Tenant "absent"`)
	wantOutput(t, s.owner, "spec shop", 2, "`tenure kubeconfig`")
	wantOutput(t, s.owner, "status", 2, "`tenure kubeconfig`")
	wantOutput(t, tester, "status -o json", 0, `"user": "tess"`, `"partial": false`)
	wantOutput(t, tester, "kubeconfig --service-account shop-dev/deployer", 2, "forbidden")
	harness.WantLacks(t, wantOutput(t, owner, "doctor", 2, "You may not read the installation"), "No manager")
}

func (s shop) testExplain(t *testing.T) {
	owner, tester := proxied(t, s.owner), proxied(t, s.tester)
	want := func(user *harness.User, question string, status int, parts ...string) {
		t.Helper()
		harness.WantLacks(t, wantOutput(t, user, "explain "+question, status, parts...), "may or may not", "partial")
	}
	want(tester, "list pods", 0, "Allowed, filtered", "allows it: shop-dev")
	want(tester, "list secrets", 1, "an empty list")
	want(tester, "get namespace shop-dev", 0)
	want(tester, "get namespace shop-prod", 1)
	want(tester, "get pods --tenant shop", 0, "in shop-dev")
	want(tester, "get /healthz", 0)
	want(s.tester, "list pods", 1, "`tenure kubeconfig`")
	want(cluster.ClusterAdmin, "delete nodes", 0)
	want(owner, "create namespaces", 0, "a dry run is admitted")
	want(owner, "delete serviceaccount deployer -n shop-dev", 0, "a dry run is admitted")
	harness.Must(t, cluster.Refresh(t, &corev1.ServiceAccount{ObjectMeta: harness.NamedIn("shop-dev", "deployer")}))

	tenant := &v1beta2.Tenant{ObjectMeta: harness.Named("shop")}
	cluster.EditTenant(t, tenant, func() { tenant.Spec.Cordoned = true })
	cluster.AwaitLabel(t, &corev1.Namespace{ObjectMeta: harness.Named("shop-dev")}, v1beta2.CordonedLabel, "true")
	want(owner, "create pods -n shop-dev", 1, "the Tenant is cordoned")
	want(owner, "create namespaces", 1, "a dry run is refused", "cordoned")
	want(owner, "create pods/exec -n shop-dev", 0)
}

func TestAnEmptyListSaysThatTheCallerIsInNoTenant(t *testing.T) {
	t.Parallel()
	user := proxied(t, cluster.TenantUser(t))
	for _, list := range []client.ObjectList{&corev1.NamespaceList{}, &corev1.PodList{}} {
		harness.Must(t, user.List(t.Context(), list))
		harness.WantWarned(t, user, fmt.Sprintf("%q is in no Tenant", user.Subject.Name))
	}
	cluster.CreateTenant(t, user.Subject)
	harness.Eventually(t, func() error {
		return errors.Join(user.List(t.Context(), &corev1.PodList{}), harness.Equal(len(user.TakeWarnings()), 0))
	})
}

func TestAnOwnerWhoIsNoTenantUserIsToldWhatToAdd(t *testing.T) {
	t.Parallel()
	const advice = "spec.users of the CapsuleConfiguration"
	user := proxied(t, cluster.User(t, harness.UniqueName("guest")))
	err := user.Create(t.Context(), harness.NewNamespace(nil))
	harness.WantEqual(t, apierrors.IsForbidden(err), true)
	harness.WantLacks(t, err.Error(), advice)

	cluster.CreateTenant(t, user.Subject)
	harness.Eventually(t, func() error { return harness.Failed(user.Create(t.Context(), harness.NewNamespace(nil)), advice) })
	output, _ := user.KubectlApply(t,
		"apiVersion: v1\nkind: Namespace\nmetadata: {name: guest-applied}", "--server-side")
	harness.WantContains(t, output, "Forbidden", advice)
	wantOutput(t, user, "status", 0, advice)
}
