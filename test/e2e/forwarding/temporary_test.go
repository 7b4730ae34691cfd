package forwarding

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	tenure "github.com/tenure-project/tenure/api/tenure/v1alpha1"
	"github.com/tenure-project/tenure/test/harness"
)

func mustKubectl(t *testing.T, user *harness.User, args ...string) string {
	t.Helper()
	output, err := user.Kubectl(t, args...)
	harness.Must(t, err)
	return output
}

func wantRefused(t *testing.T, user *harness.User, why string, args ...string) {
	t.Helper()
	output, err := user.Kubectl(t, args...)
	if err == nil || !strings.Contains(output+err.Error(), why) {
		t.Errorf("kubectl %v: got %q and %v, want %q", args, output, err, why)
	}
}

func TestTheManualsTemporaryAccess(t *testing.T) {
	t.Parallel()
	admin, dir := cluster.ClusterAdmin, t.TempDir()
	// Another test has the manual's Tenant.
	rename := strings.NewReplacer("shop-prod", "till-prod")
	blocks := func(page string) []string { return harness.CodeBlocks(rename.Replace(harness.DocsPage(t, page)), "sh") }
	hour, reference, readers := blocks("one-hour.md"), blocks("temporary-access.md"), blocks("secret-readers.md")
	admin.MustShell(t, dir, hour[0])
	tenant := &v1beta2.Tenant{ObjectMeta: harness.Labelled("till", map[string]string{"tier": "product"})}
	tenant.Spec.Namespaces = []v1beta2.TenantNamespace{{Name: "till-prod", Labels: map[string]string{"env": "prod"}}, {Name: "till-dev"}}
	cluster.Create(t, tenant)
	cluster.AwaitTenant(t, tenant, "till-dev", "till-prod")
	cluster.Create(t, &corev1.Secret{ObjectMeta: harness.NamedIn("till-prod", "db"), StringData: map[string]string{"password": "hunter2"}})
	direct := cluster.User(t, "oona", "on-call", "till-owners")
	oona, owner := proxied(t, direct), proxied(t, cluster.User(t, "otto", "till-owners"))
	stranger := proxied(t, cluster.User(t, "sam", "bank-owners"))

	name := regexp.MustCompile(`prod-admin-\w+`).FindString(oona.MustShell(t, dir, hour[1]))
	with := "REQUEST=" + name + "\n"
	decide := func(decision string) []string {
		return []string{"patch", "accessrequest", name, "--type", "merge", "-p", decision}
	}
	const approval = `{"spec": {"decision": "Approved"}}`
	wantRefused(t, oona, "their own request", decide(approval)...)
	wantRefused(t, oona, "cannot change", decide(`{"spec": {"duration": "4h"}}`)...)
	wantRefused(t, owner, "never widen", decide(`{"spec": {"decision": "Approved", "approvedDuration": "2h"}}`)...)
	wantRefused(t, stranger, "not found", decide(approval)...)
	wantRefused(t, admin, "only the policy's approvers", decide(approval)...)
	wantRefused(t, proxied(t, admin), "while impersonating", append(decide(approval), "--as", "otto", "--as-group", "till-owners")...)
	mustKubectl(t, oona, decide(`{"status": {"state": "Active", "approved": {"by": "otto", "at": "2020-01-01T00:00:00Z"}, "expiresAt": "2999-01-01T00:00:00Z"}}`)...)
	wantRefused(t, oona, "forbidden", "get", "secrets", "-n", "till-prod")
	harness.WantLacks(t, mustKubectl(t, stranger, "get", "accessrequests,accesspolicies"), "prod-admin")

	harness.WantContains(t, owner.MustShell(t, dir, with+hour[2]), "by oona", "checkout fails", "pods/exec", "is Active: oona holds admin in till-prod")
	harness.Eventually(t, func() error { return oona.Sees(t, "till-prod") })
	harness.WantContains(t, oona.MustShell(t, dir, hour[3]), "db")
	harness.WantContains(t, oona.MustShell(t, dir, "tenure status; tenure explain list secrets"), "admin in till-prod, by the request "+name, "allows it: till-prod")
	harness.WantContains(t, mustKubectl(t, oona, "get", "secrets", "-A", "-o", "yaml"), "aHVudGVyMg==")
	harness.WantContains(t, mustKubectl(t, oona, "auth", "can-i", "delete", "pods", "-n", "till-prod"), "yes")
	wantRefused(t, oona, "no", "auth", "can-i", "create", "rolebindings", "-n", "till-prod")
	wantRefused(t, oona, "forbidden", "get", "secrets", "-n", "till-dev")
	wantRefused(t, direct, "forbidden", "get", "secrets", "-n", "till-prod")
	wantRefused(t, oona, "only your own rights count", "create", "rolebinding", "keep", "--clusterrole=admin", "--user=oona", "-n", "till-prod")
	wantRefused(t, oona, "only your own rights count", "create", "token", "default", "-n", "till-prod")
	secrets := []string{"get", "--raw", "/api/v1/namespaces/till-prod/secrets"}
	wantRefused(t, oona, "cannot impersonate", append(secrets, "--as", "system:serviceaccount:till-prod:default")...)
	wantRefused(t, proxied(t, admin), "forbidden", append(secrets, "--as", "oona", "--as-group", "on-call")...)
	request := &tenure.AccessRequest{ObjectMeta: harness.Named(name)}
	harness.Must(t, cluster.Refresh(t, request))
	group := "system:tenure:access:" + string(request.UID)
	wantRefused(t, proxied(t, cluster.User(t, "mallory", group)), "reserved to the proxy", secrets...)
	wantRefused(t, proxied(t, admin), "reserved to the proxy", append(secrets, "--as", "x", "--as-group", group)...)

	harness.Must(t, os.WriteFile(filepath.Join(dir, "proxy.log"), []byte(cluster.Proxies[0].Log(t)), 0o600))
	events := admin.MustShell(t, dir, readers[1])
	harness.WantContains(t, events, `"username":"oona"`, `"on-call"`, `/access-request":"`+name, `/namespaces":"till-prod"`, `"sourceIPs":["127.0.0.1"]`)
	harness.WantLacks(t, cluster.Proxies[0].Log(t), "hunter2", "aHVudGVyMg")
	harness.WantContains(t, admin.MustShell(t, dir, readers[2]), "AccessRequest/"+name, "on request")

	harness.WantContains(t, oona.MustShell(t, dir, with+hour[4]), "is Withdrawn")
	wantRefused(t, oona, "forbidden", secrets...)

	oona.MustShell(t, dir, reference[0])
	owner.MustShell(t, dir, reference[1])
	harness.Eventually(t, func() error { return oona.Sees(t, "till-prod") })
	mustKubectl(t, admin, "patch", "accesspolicy", "prod-admin", "--type", "merge", "-p", `{"spec": {"clusterRoles": ["view"]}}`)
	request = &tenure.AccessRequest{ObjectMeta: harness.Named("checkout-outage")}
	harness.AwaitValue(t, &cluster, request, func() tenure.State { return request.Status.State }, tenure.Voided)
	wantRefused(t, oona, "forbidden", secrets...)
	mustKubectl(t, admin, "patch", "accesspolicy", "prod-admin", "--type", "merge", "-p", `{"spec": {"retention": "1s"}}`)
	cluster.AwaitGone(t, request)
}

func TestTheManualsContractor(t *testing.T) {
	t.Parallel()
	page, admin := harness.DocsPage(t, "contractor.md"), cluster.ClusterAdmin
	_, err := admin.KubectlApply(t, harness.CodeBlocks(page, "yaml")[0])
	harness.Must(t, err)
	carl := proxied(t, cluster.User(t, "carl"))
	harness.Eventually(t, func() error { return carl.Sees(t, "atlas-dev") })
	today, after, _ := strings.Cut(harness.CodeBlocks(page, "sh")[0], "\n")
	harness.WantContains(t, admin.MustShell(t, t.TempDir(), today), "the role edit", "2099-03-31T18:00:00Z")
	harness.WantLacks(t, admin.MustShell(t, t.TempDir(), after), "atlas")

	bindings := func() string { return mustKubectl(t, admin, "get", "rolebindings", "-n", "atlas-dev", "-o", "wide") }
	harness.Eventually(t, func() error { return harness.Contains(bindings(), "carl") })
	soon := time.Now().Add(3 * time.Second).UTC().Format(time.RFC3339)
	mustKubectl(t, admin, "patch", "tenant", "atlas", "--type", "json", "-p",
		`[{"op": "replace", "path": "/spec/additionalRoleBindings/0/expiresAt", "value": "`+soon+`"}]`)
	harness.Eventually(t, func() error { return harness.Lacks(bindings(), "carl") })
}

func TestSessionsEndWithTheirRightOrCredential(t *testing.T) {
	t.Parallel()
	team := cluster.NewTeam(t)
	pod := cluster.RunPod(t, team.Namespace.Name, harness.Container{Run: func(_ []string, streams harness.Streams) int {
		_, _ = fmt.Fprintln(streams.Out, "running")
		_, _ = io.Copy(io.Discard, streams.In)
		return 0
	}})
	open := func(user *harness.User, args ...string) <-chan string {
		command := route{proxied(t, user), team.Namespace.Name, true}.kubectl(t, args...)
		_, err := command.StdinPipe()
		harness.Must(t, err)
		lines := start(t, command)
		await(t, lines)
		return lines
	}
	rest := func(lines <-chan string) (all string) {
		for line := await(t, lines); line != ""; line = await(t, lines) {
			all += line
		}
		return all
	}
	exec := []string{"exec", "--stdin", pod.Name, "--", "sh"}
	user := cluster.User(t, harness.UniqueName("dev"))
	binding := cluster.Bind(t, team.Namespace.Name, user.Subject, "edit")
	cluster.GrantClusterWide(t, user.Subject, rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"pods", "pods/exec"}, Verbs: []string{"get"}})
	account, _ := newAccount(t, team, "edit")
	bound, tunnel, byToken := open(user, exec...), open(user, "port-forward", "--address=127.0.0.1", pod.Name, ":80"), open(account, exec...)
	kept := open(team.Owner, exec...)

	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), binding))
	_, name, _ := strings.Cut(strings.TrimPrefix(account.Subject.Name, "system:serviceaccount:"), ":")
	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), &corev1.ServiceAccount{ObjectMeta: harness.NamedIn(team.Namespace.Name, name)}))
	harness.WantContains(t, rest(bound), "the right behind it has ended")
	harness.WantContains(t, rest(tunnel), "lost connection")
	harness.WantContains(t, rest(byToken), "the credential is no longer valid")
	harness.WantEqual(t, len(kept), 0)
}

func TestAuditPolicyAndBackEnds(t *testing.T) {
	t.Parallel()
	received := make(chan auditv1.Event, 100)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var batch auditv1.EventList
		_ = json.NewDecoder(r.Body).Decode(&batch)
		for _, event := range batch.Items {
			received <- event
		}
	}))
	t.Cleanup(receiver.Close)
	dir := t.TempDir()
	file := func(name, content string) string {
		harness.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
		return filepath.Join(dir, name)
	}
	log := file("audit.log", "")
	proxy := cluster.StartProxy(t, "--audit-log-path", log,
		"--audit-policy-file", file("policy", "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: RequestResponse, resources: [{resources: [secrets]}]}]"),
		"--audit-webhook-config-file", file("receiver", "clusters: [{name: a, cluster: {server: '"+receiver.URL+"'}}]\n"+
			"contexts: [{name: a, context: {cluster: a}}]\ncurrent-context: a"))
	team := cluster.NewTeam(t)
	account, _ := newAccount(t, team, "edit")
	user := account.Via(t, proxy)
	_, err := user.Clientset.CoreV1().Namespaces().List(t.Context(), metav1.ListOptions{})
	harness.Must(t, err)
	harness.Must(t, user.Create(t.Context(), &corev1.Secret{ObjectMeta: team.Named("db"), StringData: map[string]string{"password": "hunter2"}}))

	event := await(t, received)
	harness.WantEqual(t, fmt.Sprint(event.Level, " ", event.Verb, " ", event.ObjectRef.Resource, " ", event.ResponseStatus.Code), "Metadata create secrets 201")
	written, err := os.ReadFile(log)
	harness.Must(t, err)
	harness.WantContains(t, string(written), string(event.AuditID))
	harness.Eventually(t, func() error {
		return harness.Equal(slices.ContainsFunc(cluster.AuditLog(t), func(upstream auditv1.Event) bool { return upstream.AuditID == event.AuditID }), true)
	})
	harness.WantLacks(t, string(written), "hunter2", "aHVudGVyMg", account.Config.BearerToken, `"verb":"list"`)
	harness.WantContains(t, cluster.FailToStartProxy(t, "--audit-log-path="), "would leave no record")
}
