package forwarding

import (
	"net/http"
	"strconv"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/tenure-project/tenure/test/harness"
)

const (
	asUser  = "Impersonate-User"
	asGroup = "Impersonate-Group"
	asUID   = "Impersonate-Uid"
	asScope = "Impersonate-Extra-Scope"
)

func mayImpersonate(group, resource string, names ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{
		Verbs: []string{"impersonate"}, APIGroups: []string{group}, Resources: []string{resource}, ResourceNames: names,
	}
}

// impersonators returns a user with a certificate and one with a token, who hold the rules everywhere.
func impersonators(t *testing.T, rules ...rbacv1.PolicyRule) map[string]*harness.User {
	t.Helper()
	name := harness.UniqueName("impersonator")
	users := map[string]*harness.User{"certificate": cluster.TenantUser(t), "token": cluster.ServiceAccount(t, "default", name)}
	binding := &rbacv1.ClusterRoleBinding{ObjectMeta: harness.Named(name), RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: name}}
	for _, user := range users {
		binding.Subjects = append(binding.Subjects, rbacv1.Subject{Kind: rbacv1.UserKind, Name: user.Subject.Name})
	}
	harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), &rbacv1.ClusterRole{ObjectMeta: harness.Named(name), Rules: rules}))
	harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), binding))
	users["token"].AwaitAccess(t, authorizationv1.ResourceAttributes{
		Verb: "impersonate", Resource: rules[0].Resources[0], Name: rules[0].ResourceNames[0],
	})
	return users
}

func TestImpersonation(t *testing.T) {
	t.Parallel()
	const builder = "system:serviceaccount:default:builder"
	for credential, direct := range impersonators(t,
		mayImpersonate("", "users", "erin", "system:serviceaccount:default:listed-as-a-user"),
		mayImpersonate("", "groups", "testers"),
		mayImpersonate("", "serviceaccounts", "builder"),
		mayImpersonate(authenticationv1.GroupName, "uids", "1234"),
		mayImpersonate(authenticationv1.GroupName, "userextras/scope", "read"),
	) {
		sender := proxied(t, direct)
		for name, test := range map[string]struct {
			header http.Header
			want   authenticationv1.UserInfo
		}{
			"a user": {http.Header{asUser: {"erin"}}, authenticationv1.UserInfo{Username: "erin", Groups: []string{authenticated}}},
			"every attribute": {
				http.Header{asUser: {"erin"}, asGroup: {"testers"}, asUID: {"1234"}, asScope: {"read"}},
				authenticationv1.UserInfo{
					Username: "erin", UID: "1234", Groups: []string{authenticated, "testers"},
					Extra: map[string]authenticationv1.ExtraValue{"scope": {"read"}},
				},
			},
			"a ServiceAccount, with its standard groups": {
				http.Header{asUser: {builder}},
				authenticationv1.UserInfo{
					Username: builder, Groups: []string{authenticated, "system:serviceaccounts", "system:serviceaccounts:default"},
				},
			},
			"a ServiceAccount, with the groups named": {
				http.Header{asUser: {builder}, asGroup: {"testers"}},
				authenticationv1.UserInfo{Username: builder, Groups: []string{authenticated, "testers"}},
			},
		} {
			t.Run(credential+" may become "+name, func(t *testing.T) {
				harness.WantEqual(t, whoAmI(test.header).as(t, sender).identity(t), test.want)
				harness.WantEqual(t, whoAmI(test.header).as(t, direct).identity(t), test.want)
			})
		}
		for rejected, header := range map[string]http.Header{
			"users":            {asUser: {"frank"}},
			"serviceaccounts":  {asUser: {"system:serviceaccount:default:listed-as-a-user"}},
			"groups":           {asUser: {"erin"}, asGroup: {"testers", "system:masters"}},
			"uids":             {asUser: {"erin"}, asUID: {"0"}},
			"userextras/scope": {asUser: {"erin"}, asScope: {"read", "write"}},
			"userextras/other": {asUser: {"erin"}, "Impersonate-Extra-Other": {"read"}},
		} {
			t.Run(credential+" is rejected other "+rejected, func(t *testing.T) {
				harness.WantContains(t, wantRejected(t, sender, header, http.StatusForbidden).Message, direct.Subject.Name,
					"cannot impersonate", rejected)
			})
		}
		for header, value := range map[string]string{asGroup: "testers", asUID: "1234", asScope: "read"} {
			t.Run(credential+" needs a user with "+header, func(t *testing.T) {
				wantRejected(t, sender, http.Header{header: {value}}, http.StatusBadRequest)
			})
		}
	}
}

func TestImpersonatedIdentityReplacesTheSenders(t *testing.T) {
	t.Parallel()
	team := cluster.NewTeam(t)
	group := harness.UniqueName("owners")
	cluster.EditTenant(t, team.Tenant, func() { team.Tenant.Spec.Owners[0].Subject = harness.Group(group) })
	direct := cluster.TenantUser(t, group)
	direct.AwaitAccess(t, listConfigMaps(team.Namespace.Name))
	owner, account := proxied(t, direct), "--as=system:serviceaccount:"+team.Namespace.Name+":default"

	for sender, want := range map[string]string{"--as=": "yes\n", account: "no\n"} {
		output, _ := owner.Kubectl(t, "auth", "can-i", "list", "secrets", "--namespace", team.Namespace.Name, sender)
		harness.WantEqual(t, output, want)
	}

	view := get("/api/v1/namespaces", http.Header{asUser: {"erin"}, asGroup: {harness.UsersGroup, group}})
	harness.Eventually(t, func() error {
		var names []string
		for _, namespace := range decode[corev1.NamespaceList](t,
			view.as(t, proxied(t, cluster.ClusterAdmin)).want(t, http.StatusOK)).Items {
			names = append(names, namespace.Name)
		}
		return harness.Equal(names, []string{team.Namespace.Name})
	})
}

func TestImpersonatedGroupsAreFiltered(t *testing.T) {
	t.Parallel()
	proxy := cluster.StartProxy(t, "--impersonation-group-regexp=team-", "--ignored-impersonation-group=secret",
		"--ignored-impersonation-group=-old$")

	for credential, direct := range impersonators(t, mayImpersonate("", "users", "erin"),
		mayImpersonate("", "groups", "team-a", "sub-team-b", "testers")) {
		sender := direct.Via(t, proxy)
		t.Run(credential+" loses dropped groups, permitted or not", func(t *testing.T) {
			header := http.Header{
				asUser: {"erin"}, asGroup: {"team-a", "testers", "system:masters", "team-secret-c", "team-d-old", "sub-team-b"},
			}
			harness.WantEqual(t, whoAmI(header).as(t, sender).identity(t).Groups, []string{"sub-team-b", authenticated, "team-a"})
		})
		t.Run(credential+" still needs the right to the rest", func(t *testing.T) {
			wantRejected(t, sender, http.Header{asUser: {"erin"}, asGroup: {"team-e"}}, http.StatusForbidden)
		})
		t.Run(credential+" keeps its own groups", func(t *testing.T) {
			harness.WantEqual(t, whoAmI(nil).as(t, sender).identity(t), whoAmI(nil).as(t, direct).identity(t))
		})
	}
}

func TestSkipImpersonationReview(t *testing.T) {
	t.Parallel()
	const gate = "SkipImpersonationReview"
	proxy := cluster.StartProxy(t, "--feature-gates="+gate+"=true")
	harness.WantContains(t, proxy.Log(t), gate)
	harness.WantEqual(t, strings.Contains(cluster.Proxies[0].Log(t), gate), false)

	header := http.Header{asUser: {"erin"}, asGroup: {"testers"}}
	for _, sender := range []*harness.User{cluster.TenantUser(t), cluster.ServiceAccount(t, "default", harness.UniqueName("robot"))} {
		harness.WantEqual(t, whoAmI(header).as(t, sender.Via(t, proxy)).identity(t),
			authenticationv1.UserInfo{Username: "erin", Groups: []string{authenticated, "testers"}})
		wantRejected(t, proxied(t, sender), header, http.StatusForbidden)
	}
	wantRejected(t, anonymous(t, proxy), header, http.StatusUnauthorized)
}

// Before Kubernetes 1.36 the API server refuses all of these, and so must the proxy.
func TestConstrainedImpersonationIsAnsweredAsByTheAPIServer(t *testing.T) {
	t.Parallel()
	version, err := cluster.ClusterAdmin.Clientset.Discovery().ServerVersion()
	harness.Must(t, err)
	allowed := http.StatusForbidden
	if minor, _ := strconv.Atoi(version.Minor); minor >= 36 {
		allowed = http.StatusOK
	}
	team := cluster.NewTeam(t)
	for _, direct := range impersonators(t, mayImpersonate("", "users", "nobody"),
		rbacv1.PolicyRule{
			Verbs: []string{"impersonate:user-info"}, APIGroups: []string{authenticationv1.GroupName}, Resources: []string{"users"},
			ResourceNames: []string{team.Owner.Subject.Name},
		},
		rbacv1.PolicyRule{Verbs: []string{"impersonate-on:user-info:list"}, APIGroups: []string{""}, Resources: []string{"configmaps"}},
	) {
		for _, sender := range []*harness.User{direct, proxied(t, direct)} {
			asOwner := http.Header{asUser: {team.Owner.Subject.Name}}
			get(configMapsPath(team), asOwner).as(t, sender).want(t, allowed)
			get("/api/v1/namespaces/"+team.Namespace.Name+"/secrets", asOwner).as(t, sender).wantStatus(t, http.StatusForbidden)
			get(configMapsPath(team), http.Header{asUser: {"administrator"}}).as(t, sender).wantStatus(t, http.StatusForbidden)
		}
	}
}
