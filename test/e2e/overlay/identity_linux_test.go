package overlay_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	tenure "github.com/tenure-project/tenure/api/tenure/v1alpha1"
	"github.com/tenure-project/tenure/internal/netbird/management"
	"github.com/tenure-project/tenure/test/harness"
)

func (n *network) clients(t *testing.T) kubernetes.Interface {
	t.Helper()
	clients, err := kubernetes.NewForConfig(n.config())
	harness.Must(t, err)
	return clients
}

func (n *network) whoAmI(t *testing.T, name string, groups ...string) error {
	t.Helper()
	review, err := n.clients(t).AuthenticationV1().SelfSubjectReviews().Create(t.Context(), &authenticationv1.SelfSubjectReview{},
		metav1.CreateOptions{})
	if err != nil {
		return err
	}
	return harness.Equal(review.Status.UserInfo, authenticationv1.UserInfo{Username: name, Groups: append(groups, "system:authenticated")})
}

func (n *network) allow(t *testing.T, rule rbacv1.PolicyRule) {
	t.Helper()
	name := harness.Named(harness.UniqueName("overlay"))
	harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), &rbacv1.ClusterRole{ObjectMeta: name, Rules: []rbacv1.PolicyRule{rule}}))
	harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: name, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: name.Name},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: "netbird:" + n.user.ID}},
	}))
}

func TestAPeerSeesItsTenantWithTheStockKubeconfig(t *testing.T) {
	n := newNetwork(t)
	cluster.Configure(t, func(spec *v1beta2.CapsuleConfigurationSpec) { spec.Users = append(spec.Users, n.team) })
	cluster.CreateTenant(t, n.team)
	neighbour := cluster.TenantUser(t)
	cluster.CreateTenant(t, neighbour.Subject)
	hidden := neighbour.CreateNamespace(t, "theirs")

	own := harness.UniqueName("ours")
	if output, err := n.kubectl(t, "create", "namespace", own); err != nil {
		t.Fatal(output, err)
	}
	output, err := n.kubectl(t, "get", "namespaces", "--output=name")
	harness.Must(t, err)
	harness.Must(t, harness.Equal(output, "namespace/"+own+"\n"))
	harness.Must(t, n.get(t, "/api/v1/namespaces/"+hidden.Name+"/secrets", nil, http.StatusForbidden))
	harness.Must(t, n.whoAmI(t, "netbird:"+n.user.ID, n.team.Name))
}

func TestTheStockClientCanDiscoverTheProxy(t *testing.T) {
	t.Parallel()
	n := newNetwork(t)
	response, err := n.laptop.client(laptopAddress).Get(n.config().Host + "/version")
	harness.Must(t, err)
	defer response.Body.Close()
	var version map[string]string
	if err := json.NewDecoder(response.Body).Decode(&version); err != nil || version["gitVersion"] == "" {
		t.Errorf("want only strings, with a gitVersion; got %v: %v", version, err)
	}
}

func TestNothingButTheAddressIdentifiesAPeer(t *testing.T) {
	t.Parallel()
	n := newNetwork(t, "--netbird-allowed-origins", "https://dashboard.example")
	deniedAs := `User \"netbird:` + n.user.ID + `\" cannot`
	account := cluster.ServiceAccount(t, metav1.NamespaceDefault, harness.UniqueName("account"))
	for name, value := range map[string]string{
		"Authorization": "Bearer " + account.Config.BearerToken, "X-Forwarded-For": proxyAddress.String(), "X-Remote-User": "admin",
		"Origin": "https://dashboard.example", "Sec-Fetch-Site": "none",
	} {
		harness.Must(t, n.get(t, "/api/v1/namespaces/kube-system/secrets", http.Header{name: {value}}, http.StatusForbidden, deniedAs))
	}
	for name, value := range map[string]string{"Origin": "https://elsewhere.example", "Sec-Fetch-Site": "cross-site"} {
		harness.Must(t, n.get(t, "/version", http.Header{name: {value}}, http.StatusForbidden, "web page"))
	}

	if output, err := n.kubectl(t, "auth", "whoami", "--as=bob"); err == nil {
		t.Errorf("impersonation needed no right: %s", output)
	}
	n.allow(t, rbacv1.PolicyRule{
		Verbs: []string{"impersonate"}, APIGroups: []string{""}, Resources: []string{"users"}, ResourceNames: []string{"bob"},
	})
	harness.Eventually(t, func() error {
		output, _ := n.kubectl(t, "auth", "whoami", "--as=bob", "--output=jsonpath={.status.userInfo.username}")
		return harness.Equal(output, "bob")
	})
}

func TestTheAccountDecidesWhoMayCall(t *testing.T) {
	t.Parallel()
	n := newNetwork(t, "--netbird-prefix=", "--netbird-username=email", "--netbird-setup-key-groups=g-runners")
	team := n.peer.Groups[0]
	n.peer.Groups = append(n.peer.Groups, management.GroupRef{ID: "g-masters", Name: "system:masters"},
		management.GroupRef{ID: "g-new", Name: "new"})
	n.account.SetPeer(n.peer)
	harness.Eventually(t, func() error { return n.whoAmI(t, n.user.Email, "new", team.Name) })

	n.peer.UserID, n.peer.Groups = "", []management.GroupRef{team}
	n.account.SetPeer(n.peer)
	harness.Eventually(t, func() error { return n.get(t, "/version", nil, http.StatusForbidden, `"kind":"Status"`, "setup key") })
	n.peer.Groups = []management.GroupRef{{ID: "g-runners", Name: "runners"}}
	n.account.SetPeer(n.peer)
	harness.Eventually(t, func() error { return n.whoAmI(t, "netbird:peer:laptop", "runners") })

	n.account.RemovePeer(n.peer.ID)
	harness.Eventually(t, func() error { return n.get(t, "/version", nil, http.StatusUnauthorized, `"kind":"Status"`) })
	n.account.Fail(http.StatusTooManyRequests)
	harness.Eventually(t, func() error { return n.get(t, "/version", nil, http.StatusServiceUnavailable, `"kind":"Status"`) })
}

func TestABlockedUserLosesOpenStreams(t *testing.T) {
	t.Parallel()
	n := newNetwork(t)
	n.allow(t, rbacv1.PolicyRule{
		Verbs: []string{"get", "watch", "create"}, APIGroups: []string{""},
		Resources: []string{"configmaps", "pods", "pods/log", "pods/exec"},
	})
	cluster.CreateTenant(t, v1beta2.Subject{Kind: v1beta2.UserOwner, Name: "netbird:" + n.user.ID})
	executing := make(chan struct{})
	pod := cluster.RunPod(t, metav1.NamespaceDefault, harness.Container{
		Log: func(ctx context.Context, log io.Writer) {
			_, _ = io.WriteString(log, "started\n")
			<-ctx.Done()
		},
		Run: func([]string, harness.Streams) int {
			close(executing)
			<-t.Context().Done()
			return 0
		},
	})

	streams := []string{
		"/api/v1/namespaces?watch=1", "/api/v1/namespaces/default/configmaps?watch=1",
		"/api/v1/namespaces/default/pods/" + pod.Name + "/log?follow=1",
	}
	ended := make(chan string, len(streams)+1)
	for _, path := range streams {
		var response *http.Response
		harness.Eventually(t, func() (err error) {
			response, err = n.laptop.client(laptopAddress).Get(n.config().Host + path) //nolint:bodyclose // Closed below.
			if err != nil {
				return err
			}
			answer := response
			t.Cleanup(func() { answer.Body.Close() })
			return harness.Equal(response.StatusCode, http.StatusOK)
		})
		go func() {
			_, _ = io.Copy(io.Discard, response.Body)
			ended <- path
		}()
	}
	go func() {
		output, _ := n.kubectl(t, "exec", pod.Name, "--", "sleep")
		ended <- "exec: " + output
	}()
	select {
	case <-executing:
	case early := <-ended:
		t.Fatal("ended early:", early)
	}

	harness.Consistently(t, func() error { return harness.Equal(len(ended), 0) })

	n.user.IsBlocked = true
	n.account.SetUser(n.user)
	harness.Eventually(t, func() error { return harness.Equal(len(ended), cap(ended)) })
	harness.Must(t, n.get(t, "/version", nil, http.StatusForbidden, "blocked"))
}

func TestAPeerGetsTemporaryAccess(t *testing.T) {
	t.Parallel()
	n, team := newNetwork(t), cluster.NewTeam(t)
	name := team.Namespace.Name
	cluster.Create(t, &tenure.AccessPolicy{ObjectMeta: harness.Named(name), Spec: tenure.AccessPolicySpec{
		TenantSelector: &metav1.LabelSelector{}, ClusterRoles: []string{"view"}, Requesters: []v1beta2.Subject{n.team}, WaiveApproval: true,
		MaxDuration: metav1.Duration{Duration: time.Hour},
	}})
	pods := "/api/v1/namespaces/" + name + "/pods"
	harness.Must(t, n.get(t, pods, nil, http.StatusForbidden))
	request := fmt.Sprintf(`{"apiVersion": %q, "kind": "AccessRequest", "metadata": {"name": %[2]q},
		"spec": {"policy": %[2]q, "namespace": %[2]q, "duration": "1h", "reason": "an outage"}}`, tenure.GroupVersion, name)
	harness.Eventually(t, func() error {
		return n.clients(t).Discovery().RESTClient().Post().AbsPath("/apis", tenure.GroupVersion.String(), "accessrequests").
			SetHeader("Content-Type", "application/json").Body([]byte(request)).Do(t.Context()).Error()
	})
	harness.Eventually(t, func() error { return n.get(t, pods, nil, http.StatusOK) })
	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), &tenure.AccessRequest{ObjectMeta: harness.Named(name)}))
	harness.Eventually(t, func() error { return n.get(t, pods, nil, http.StatusForbidden) })
}
