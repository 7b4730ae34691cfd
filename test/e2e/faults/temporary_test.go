package faults

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"k8s.io/client-go/rest"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	tenure "github.com/tenure-project/tenure/api/tenure/v1alpha1"
	"github.com/tenure-project/tenure/test/harness"
)

// openSession returns once kubectl has printed a first line. wait returns the rest, when kubectl has failed.
func openSession(t *testing.T, user *harness.User, webSocket bool, args ...string) (wait func() string) {
	t.Helper()
	command := user.KubectlCommand(t, args...)
	command.Env = append(command.Env, fmt.Sprint("KUBECTL_REMOTE_COMMAND_WEBSOCKETS=", webSocket))
	pipe, err := command.StdoutPipe()
	harness.Must(t, err)
	_, err = command.StdinPipe()
	harness.Must(t, err)
	command.Stderr = command.Stdout
	harness.Must(t, command.Start())
	stuck := time.AfterFunc(2*time.Minute, func() { _ = command.Process.Kill() })
	output := bufio.NewReader(pipe)
	first, _ := output.ReadString('\n')
	harness.WantEqual(t, first, "running\n")
	return func() string {
		rest, _ := io.ReadAll(output)
		if err := command.Wait(); !stuck.Stop() || err == nil {
			t.Errorf("kubectl %v ended with %v", args, err)
		}
		return string(rest)
	}
}

func TestAccessEndsOnTimeWhileNoManagerRuns(t *testing.T) {
	const granted = 15 * time.Second
	team, ann, carl := cluster.NewTeam(t), cluster.User(t, harness.UniqueName("ann")), cluster.User(t, harness.UniqueName("carl"))
	namespace := team.Namespace.Name
	policy := &tenure.AccessPolicy{ObjectMeta: harness.Named(namespace), Spec: tenure.AccessPolicySpec{
		TenantSelector: &metav1.LabelSelector{}, ClusterRoles: []string{"admin"}, MaxDuration: metav1.Duration{Duration: time.Hour},
		Requesters: []v1beta2.Subject{ann.Subject}, Approvers: []v1beta2.Subject{team.Owner.Subject},
	}}
	cluster.Create(t, policy)
	pod := cluster.RunPod(t, namespace, harness.Container{
		Run: func(_ []string, streams harness.Streams) int {
			_, _ = fmt.Fprintln(streams.Out, "running")
			_, _ = io.Copy(io.Discard, streams.In)
			return 0
		},
		Log: func(ctx context.Context, log io.Writer) {
			_, _ = fmt.Fprintln(log, "running")
			<-ctx.Done()
		},
	})
	first, second, contractor := ann.Via(t, cluster.Proxies[0]), ann.Via(t, cluster.Proxies[1]), carl.Via(t, cluster.Proxies[1])
	robot := cluster.ServiceAccount(t, namespace, "robot")
	cluster.Bind(t, namespace, robot.Subject, "view")
	disguised := contractor.With(t, func(config *rest.Config) { config.Impersonate.UserName = robot.Subject.Name })
	// client-go would tidy this path.
	dotted := func(user *harness.User) string {
		httpClient, err := rest.HTTPClientFor(user.Config)
		harness.Must(t, err)
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet,
			user.Config.Host+"/api/v1/namespaces/"+namespace+"/pods/"+pod.Name+"/log/.", nil)
		harness.Must(t, err)
		response, err := httpClient.Do(request)
		harness.Must(t, err)
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return string(body)
	}
	listPods := func(user *harness.User) error {
		_, err := user.Clientset.CoreV1().Pods(namespace).List(t.Context(), metav1.ListOptions{})
		return err
	}

	name, err := first.Tenure(t, "request", "create", policy.Name, "-n", namespace, "--for", "1h", "--reason", "an outage", "-o", "name")
	harness.Must(t, err)
	harness.Must(t, harness.Failed(listPods(first), "forbidden"))
	_, err = team.Owner.Via(t, cluster.Proxies[1]).Tenure(t, "request", "approve", strings.TrimSpace(name), "--for", granted.String())
	harness.Must(t, err)
	cluster.EditTenant(t, team.Tenant, func() {
		team.Tenant.Spec.AdditionalRoleBindings = []v1beta2.AdditionalRoleBinding{{
			ClusterRoleName: "edit", Subjects: []rbacv1.Subject{harness.RBACSubject(carl.Subject)}, ExpiresAt: new(metav1.NewTime(time.Now().Add(granted))),
		}}
	})
	harness.Eventually(t, func() error { return listPods(contractor) })
	harness.Must(t, listPods(disguised))
	harness.WantContains(t, dotted(first), "lends nothing for a path")
	harness.Must(t, harness.Failed(listPods(ann), "forbidden"))
	harness.Must(t, cluster.Refresh(t, team.Tenant))
	harness.WantEqual(t, len(team.Tenant.Status.Expirations), 1)

	exec := []string{"exec", "-n", namespace, "--stdin", pod.Name, "--", "sh"}
	sessions := []func() string{
		openSession(t, first, true, exec...), openSession(t, second, false, exec...), openSession(t, contractor, true, exec...),
		openSession(t, first, true, "logs", "-f", "-n", namespace, pod.Name),
	}
	bindings := func() (roles []string) {
		var list rbacv1.RoleBindingList
		harness.Must(t, cluster.ClusterAdmin.List(t.Context(), &list, client.InNamespace(namespace)))
		for _, binding := range list.Items {
			if name := binding.Subjects[0].Name; name == carl.Subject.Name || strings.HasPrefix(name, "system:tenure:access:") {
				roles = append(roles, binding.RoleRef.Name)
			}
		}
		return roles
	}
	cluster.RestartManagers(t, func() {
		for _, wait := range sessions {
			harness.WantContains(t, wait(), "the temporary access behind it has ended")
		}
		harness.WantEqual(t, bindings(), []string{"edit", "admin"})
		for _, user := range []*harness.User{first, second} {
			harness.Must(t, harness.Failed(listPods(user), "forbidden"))
		}
		harness.Must(t, harness.Failed(listPods(contractor), "has expired"))
		harness.Must(t, harness.Failed(listPods(disguised), "cannot impersonate"))
		harness.WantContains(t, dotted(contractor), "has expired")
	})
	request := &tenure.AccessRequest{ObjectMeta: harness.Named(strings.TrimSpace(name))}
	harness.AwaitValue(t, &cluster, request, func() tenure.State { return request.Status.State }, tenure.Expired)
	harness.Eventually(t, func() error { return harness.Equal(bindings(), nil) })
}
