package access_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/tenure-project/tenure/api/capsule/v1beta1"
	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

func TestEachRightEndsAtItsTime(t *testing.T) {
	end, carl := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), tenancy.Caller{Name: "carl"}
	spell := strings.NewReplacer("END", "expiresAt: "+end.Format(time.RFC3339), "CARL", "kind: User, name: carl",
		"NODES", `apiGroups: [""], resources: [nodes], selector: {matchLabels: {a: b}}`)
	read := access.Request{Verb: "get", Resource: corev1.Resource("pods")}
	for name, c := range map[string]struct {
		tenant, owner, setting, global string
		role                           bool
	}{
		"an owner":              {tenant: "owners: [{CARL, clusterRoles: [view], END}]", role: true},
		"an additional binding": {tenant: "additionalRoleBindings: [{clusterRoleName: view, subjects: [{CARL}], END}]", role: true},
		"a rule's binding":      {tenant: "rules: [{permissions: {bindings: [{clusterRoleName: view, subjects: [{CARL}], END}]}}]", role: true},
		"a TenantOwner":         {owner: "CARL, clusterRoles: [view], END", role: true},
		"an owner's grant":      {tenant: "owners: [{CARL, clusterResources: [{NODES, END}]}]"},
		"a delegation":          {tenant: "owners: [{kind: User, name: ann, clusterResources: [{NODES}]}]", setting: "subjects: [{CARL, clusterResources: [{NODES}], END}]"},
		"a global rule":         {global: "rules: [{subjects: [{CARL}], clusterResources: [{NODES}], END}]"},
		"a global entry":        {global: "rules: [{subjects: [{CARL}], clusterResources: [{NODES, END}]}]"},
	} {
		t.Run(name, func(t *testing.T) {
			m := access.NewModel(tenancy.NewModel(""), access.Settings{})
			m.DeriveGrants()
			m.SetTime(end.Add(-time.Second))
			m.SetTenant(withSpec[v1beta2.Tenant](t, spell.Replace(c.tenant)))
			namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop"}}
			m.Tenant("shop").SetMembership(&namespace.ObjectMeta)
			m.SetNamespace(namespace)
			m.SetTenantOwner(withSpec[v1beta2.TenantOwner](t, spell.Replace(c.owner)))
			m.SetProxySetting(withSpec[v1beta1.ProxySetting](t, spell.Replace(c.setting)))
			m.SetGlobalSettings(withSpec[v1beta1.GlobalProxySettings](t, spell.Replace(c.global)))
			m.SetClusterRole(&rbacv1.ClusterRole{
				ObjectMeta: metav1.ObjectMeta{Name: "view"}, Rules: []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"get"}}},
			})
			// No manager removes these.
			for _, binding := range m.RoleBindingsIn(m.Tenant("shop"), "shop") {
				binding.Namespace = "shop"
				m.SetRoleBinding(binding)
			}
			holds := func() bool {
				if c.role {
					if m.IsMember(carl) == m.Expired(carl, "shop", read) {
						t.Errorf("at %s, membership and the RoleBinding disagree", m.Now())
					}
					return m.GivesRole("shop", tenancy.Account("carl"), "view")
				}
				view, _ := m.ClusterView(carl, access.Nodes.WithVersion("v1"), access.List)
				return !view.Empty()
			}
			if !holds() || len(m.Expiries()) != 1 || !m.NextChange().Equal(end) {
				t.Fatalf("before its time, held is %v, the expiries are %v, and the next change is at %s", holds(), m.Expiries(), m.NextChange())
			}
			revision := m.RightsRevisionOf(carl)
			m.SetTime(end)
			if holds() || len(m.Expiries()) > 0 || m.RightsRevisionOf(carl) == revision || m.Classify(carl) != tenancy.Outsider {
				t.Error("it outlasts its time, or nobody is told")
			}
			m.SetTime(end.Add(-time.Hour))
			if !holds() {
				t.Error("it does not hold at an earlier time")
			}
		})
	}
}

func withSpec[T any](t *testing.T, spec string) *T {
	t.Helper()
	object := new(T)
	text := fmt.Sprintf("{metadata: {name: shop, namespace: shop, uid: shop, labels: {%s: shop}}, spec: {%s}}", v1beta2.TenantObjectLabel, spec)
	if err := yaml.UnmarshalStrict([]byte(text), object); err != nil {
		t.Fatal(err)
	}
	return object
}
