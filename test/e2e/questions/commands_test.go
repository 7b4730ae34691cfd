package questions_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	tenure "github.com/tenure-project/tenure/api/tenure/v1alpha1"
	"github.com/tenure-project/tenure/internal/cli/query"
	"github.com/tenure-project/tenure/test/harness"
	"github.com/tenure-project/tenure/test/scenario"
)

// answer has the fields of every command's JSON.
type answer struct {
	query.Explanation
	query.Difference
	Permits           []query.Permit
	Partial           bool
	Gaps, Assumptions []string
}

// run runs the real binary and returns its output, with the standard error after it.
func run(t *testing.T, user *harness.User, stdin string, args ...string) (output string, status int) {
	t.Helper()
	command := exec.CommandContext(t.Context(), cluster.Binary(), append(args, "--kubeconfig", user.Kubeconfig)...)
	var stderr strings.Builder
	command.Stdin, command.Stderr = strings.NewReader(stdin), &stderr
	stdout, err := command.Output()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		harness.Must(t, err)
	}
	return string(stdout) + stderr.String(), command.ProcessState.ExitCode()
}

func ask(t *testing.T, user *harness.User, stdin string, wantStatus int, args ...string) (a answer) {
	t.Helper()
	output, status := run(t, user, stdin, append(args, "-o", "json")...)
	if err := json.Unmarshal([]byte(output), &a); err != nil || status != wantStatus {
		t.Fatalf("tenure %s: status %d, want %d: %v\n%s", args, status, wantStatus, err, output)
	}
	return a
}

// team is a Tenant with two namespaces. In the first, a RoleBinding lets an account of the second read Secrets.
type team struct {
	owner, account *harness.User
	tenant         *v1beta2.Tenant
	first, second  string
	role           *rbacv1.ClusterRole
	hidden         *storagev1.StorageClass
}

func newTeam(t *testing.T) (m team) {
	t.Helper()
	m.owner = cluster.TenantUser(t)
	m.tenant = cluster.CreateTenant(t, m.owner.Subject)
	proxied := m.owner.Via(t, cluster.Proxies[0])
	m.first, m.second = proxied.CreateNamespace(t, "first").Name, proxied.CreateNamespace(t, "second").Name
	m.account = cluster.ServiceAccount(t, m.second, "backup")
	m.role = &rbacv1.ClusterRole{ObjectMeta: harness.Named(harness.UniqueName("secrets"))}
	m.role.Rules = []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"secrets"}, Verbs: []string{"get"}}}
	m.hidden = &storagev1.StorageClass{ObjectMeta: harness.Named(harness.UniqueName("class")), Provisioner: "example.com/none"}
	cluster.Create(t, m.role, m.hidden,
		&corev1.Secret{ObjectMeta: harness.NamedIn(m.first, "db")}, &corev1.Secret{ObjectMeta: harness.NamedIn(m.second, "db")},
		&rbacv1.RoleBinding{
			ObjectMeta: harness.NamedIn(m.first, "backup"), Subjects: []rbacv1.Subject{harness.RBACSubject(m.account.Subject)},
			RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: m.role.Name},
		})
	return m
}

func permitsOf(a answer, subject v1beta2.Subject) []query.Permit {
	return slices.DeleteFunc(a.Permits, func(permit query.Permit) bool { return permit.Subject != subject })
}

func TestWhoCanListsARoleBindingOnlyForItsNamespace(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	read := func(namespace string) error {
		return m.account.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: "db"}, &corev1.Secret{})
	}
	harness.Eventually(t, func() error { return read(m.first) })
	harness.Must(t, harness.Contains(fmt.Sprint(read(m.second)), "forbidden"))

	a := ask(t, cluster.ClusterAdmin, "", 0, "who-can", "get", "secrets", "--tenant", m.tenant.Name)
	harness.Must(t, harness.Equal(a.Partial, false))
	harness.Must(t, harness.Equal(permitsOf(a, m.account.Subject), []query.Permit{{
		Subject: m.account.Subject, Access: query.Full, Namespace: m.first, Via: "rbac",
		Through: "RoleBinding/" + m.first + "/backup gives ClusterRole/" + m.role.Name,
	}}))
	ask(t, cluster.ClusterAdmin, "", 0, "explain", "--as", m.account.Subject.Name, "get", "secrets", "-n", m.first)
	refused := ask(t, cluster.ClusterAdmin, "", 1, "explain", "--as", m.account.Subject.Name, "get", "secrets", "-n", m.second)
	harness.Must(t, harness.Equal(refused.NearestMiss, "it is allowed in "+m.first))
}

func TestAnswerIsPartialIfTheUserCannotReadEverything(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	for way, user := range map[string]*harness.User{"directly": m.owner, "through the proxy": m.owner.Via(t, cluster.Proxies[0])} {
		t.Run(way, func(t *testing.T) {
			a := ask(t, user, "", 0, "who-can", "get", "secrets", "-n", m.first)
			harness.Must(t, harness.Equal(a.Partial, true))
			harness.Must(t, harness.Contains(strings.Join(a.Gaps, "\n"), "you may not list all", " rolebindings.", " clusterroles.", " tenants."))
			permits := permitsOf(a, m.account.Subject)
			if len(permits) != 1 || permits[0].Access != query.Unknown {
				t.Errorf("want the binding, with a role that is unknown; got %+v", permits)
			}
			harness.WantEqual(t, ask(t, user, "", 1, "explain", "--as", "nobody", "get", "secrets", "-n", m.first).Access, query.Unknown)
			output, _ := run(t, user, "", "access", "-o", "html")
			harness.Must(t, harness.Contains(output, ">This answer is partial<", "\nThis answer is partial: "))
		})
	}
}

// newAuditor returns a user who can list, through the proxy, all that the commands read but NetBird's kinds.
func newAuditor(t *testing.T) *harness.User {
	t.Helper()
	auditor := cluster.TenantUser(t)
	cluster.GrantClusterWide(t, auditor.Subject, rbacv1.PolicyRule{
		APIGroups: []string{"", "apps", "batch", "networking.k8s.io", rbacv1.GroupName, v1beta2.GroupVersion.Group, tenure.GroupVersion.Group},
		Resources: []string{"*"}, Verbs: []string{"list"},
	})
	proxied := auditor.Via(t, cluster.Proxies[0])
	harness.Eventually(t, func() error { return harness.Equal(ask(t, proxied, "", 0, "who-can", "get", "secrets").Gaps, nil) })
	return proxied
}

func TestDiffSaysThatNetBirdCouldNotBeRead(t *testing.T) {
	t.Parallel()
	manifests := scenario.Manifests(t, &corev1.Namespace{ObjectMeta: harness.Named(metav1.NamespaceDefault)})
	a := ask(t, newAuditor(t), manifests, 0, "diff", "-f", "-")
	harness.WantEqual(t, a.Gaps, nil)
	harness.WantContains(t, strings.Join(a.Assumptions, "\n"), "what is said of NetBird may be incomplete")
	harness.WantEqual(t, ask(t, cluster.ClusterAdmin, manifests, 0, "diff", "-f", "-").Assumptions, nil)
}

func TestAnObjectThatTheProxyHidesIsNotCalledAbsent(t *testing.T) {
	t.Parallel()
	m, proxied := newTeam(t), newAuditor(t)
	question := []string{"explain", "--as", m.owner.Subject.Name, "get", "storageclass"}
	hidden := ask(t, proxied, "", 1, append(question, m.hidden.Name)...)
	harness.Must(t, harness.Equal(hidden.Gaps, []string{"you may not read the StorageClass " + m.hidden.Name}))
	absent := ask(t, cluster.ClusterAdmin, "", 1, append(question, "absent")...)
	harness.Must(t, harness.Equal(absent.Partial, false))
	harness.Must(t, harness.Contains(strings.Join(absent.Reasons, "\n"), "there is no such object"))
}

func TestDiffAgainstTheClusterShowsWhatApplyingDoes(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	cluster.EditTenant(t, m.tenant, func() { m.tenant.Spec.Cordoned = true })
	write := func(user *harness.User) error {
		return user.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: harness.NamedIn(m.first, "new")}, client.DryRunAll)
	}
	harness.Eventually(t, func() error { return harness.Denied(write(m.owner), "cordoned") })
	declared := &v1beta2.Tenant{ObjectMeta: harness.Named(m.tenant.Name), Spec: m.tenant.Spec}
	// The manifest of a namespace need not repeat the label that admission gave it.
	namespace := &corev1.Namespace{ObjectMeta: harness.Named(m.first)}
	ask(t, cluster.ClusterAdmin, scenario.Manifests(t, declared, namespace), 0, "diff", "-f", "-")

	newcomer := cluster.User(t, harness.UniqueName("newcomer"))
	declared.Spec.Cordoned = false
	declared.Spec.AdditionalRoleBindings = []v1beta2.AdditionalRoleBinding{
		{ClusterRoleName: "edit", Subjects: []rbacv1.Subject{harness.RBACSubject(newcomer.Subject)}},
	}
	changed := scenario.Manifests(t, declared)
	source := "Tenant/" + declared.Name
	uncordoned := query.Fact{Tenant: declared.Name, Kind: "cordon", Access: "writes by tenant users, which a cordon stops"}
	bound := query.Fact{Subject: newcomer.Subject, Tenant: declared.Name, Kind: "role", Access: "ClusterRole/edit"}
	harness.WantEqual(t, ask(t, cluster.ClusterAdmin, changed, 1, "diff", "-f", "-").Difference, query.Difference{Added: []query.Change{
		{Fact: uncordoned, Source: source + " spec.cordoned"},
		{Fact: bound, Source: source + " spec.additionalRoleBindings[0]"},
	}})

	harness.Must(t, harness.Contains(fmt.Sprint(write(newcomer)), "forbidden"))
	cluster.EditTenant(t, m.tenant, func() { m.tenant.Spec = declared.Spec })
	harness.Eventually(t, func() error { return errors.Join(write(newcomer), write(m.owner)) })
	ask(t, cluster.ClusterAdmin, changed, 0, "diff", "-f", "-")
}

func TestKubectlRunsThePlugin(t *testing.T) {
	t.Parallel()
	owner := cluster.TenantUser(t)
	tenant := cluster.CreateTenant(t, owner.Subject)
	plugins := t.TempDir()
	harness.Must(t, os.Symlink(cluster.Binary(), filepath.Join(plugins, "kubectl-tenure")))
	kubectl := func(wantStatus int, args ...string) string {
		command := cluster.ClusterAdmin.KubectlCommand(t, append([]string{"tenure"}, args...)...)
		command.Env = append(command.Env, "PATH="+plugins)
		output, err := command.CombinedOutput()
		if command.ProcessState.ExitCode() != wantStatus {
			t.Fatalf("kubectl tenure %s: %v, want status %d\n%s", args, err, wantStatus, output)
		}
		return string(output)
	}
	harness.WantContains(t, kubectl(0, "access", tenant.Name, "-o", "csv"), tenant.Name+",User,"+owner.Subject.Name+",admin,,owner,")
	harness.Must(t, harness.Contains(kubectl(1, "explain", "--as", owner.Subject.Name, "delete", "tenant", tenant.Name), "Not allowed"))
	harness.Must(t, harness.Contains(kubectl(2, "who-can", "get", "unicorns"), `the cluster serves no resource "unicorns"`))
	harness.Must(t, harness.Contains(kubectl(0, "diff", "--help"), "kubectl tenure diff (OLD NEW"))
}

func TestCheckCountsTheNamespacesThatTheClusterHas(t *testing.T) {
	t.Parallel()
	m := cluster.NewTeam(t, harness.WithSpec("namespaceOptions: {quota: 2}"))
	check := func(names ...string) (output string, status int) {
		var namespaces []client.Object
		for _, name := range names {
			namespaces = append(namespaces, &corev1.Namespace{ObjectMeta: harness.Named(name)})
		}
		return run(t, cluster.ClusterAdmin, scenario.Manifests(t, namespaces...), "check", "-f", "-", "--tenant", m.Tenant.Name)
	}
	_, status := check(m.Namespace.Name, "second")
	harness.WantEqual(t, status, 0)
	output, status := check("second", "third")
	harness.WantEqual(t, status, 1)
	harness.WantContains(t, output, "refused: Namespace third", "spec.namespaceOptions.quota", "1 refusal")
}
