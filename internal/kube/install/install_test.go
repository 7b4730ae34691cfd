package install

import (
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/tenure-project/tenure/internal/core/temporary"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

func TestRBACBindsOnlyTheChosenAccountsToItsOwnRoles(t *testing.T) {
	objects, err := RBAC(Identity{Namespace: "123", ServiceAccount: "true"})
	if err != nil {
		t.Fatal(err)
	}
	bound := map[string]string{}
	for _, object := range objects {
		if binding, ok := object.(*rbacv1.ClusterRoleBinding); ok {
			for _, subject := range binding.Subjects {
				bound[binding.RoleRef.Name] += subject.Namespace + "/" + subject.Name
			}
		}
	}
	if len(bound) != 4 || bound["tenure-access-requests"] != "/"+temporary.Parties || bound["tenure-replicator"] != "/"+tenancy.Replicator ||
		bound["tenure-manager"] != "123/true" || bound["tenure-proxy"] != "123/true-proxy" {
		t.Errorf("cluster-wide bindings are %v", bound)
	}
}

func TestBadIdentityIsNamed(t *testing.T) {
	for want, identity := range map[string]Identity{
		`namespace "Tenure"`:    {Namespace: "Tenure", ServiceAccount: "tenure"},
		`service account "a b"`: {Namespace: "tenure", ServiceAccount: "a b"},
		`-proxy"`:               {Namespace: "tenure", ServiceAccount: strings.Repeat("a", 250)},
	} {
		if err := identity.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %s", err, want)
		}
	}
}
