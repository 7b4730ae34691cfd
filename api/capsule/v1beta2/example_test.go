package v1beta2_test

import (
	"fmt"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

func ExampleTenant_GetSubjectsByClusterRoles() {
	tenant := v1beta2.Tenant{Spec: v1beta2.TenantSpec{
		Owners: []v1beta2.OwnerSpec{
			{Owner: v1beta2.Owner{Subject: v1beta2.Subject{Kind: v1beta2.UserOwner, Name: "alice"}, ClusterRoles: []string{"admin", "view"}}},
		},
		AdditionalRoleBindings: []v1beta2.AdditionalRoleBinding{{
			ClusterRoleName: "view",
			Subjects:        []rbacv1.Subject{{Kind: "Group", Name: "auditors"}, {Kind: "User", Name: "alice"}, {Kind: "User", Name: "bob"}},
		}},
	}}

	holders := tenant.GetSubjectsByClusterRoles([]v1beta2.OwnerKind{v1beta2.GroupOwner})
	for _, subject := range holders["view"] {
		fmt.Println(subject.Kind, subject.Name)
	}
	// Output:
	// User alice
	// User bob
}

func ExampleTenant_GetClusterRolesBySubject() {
	tenant := v1beta2.Tenant{Spec: v1beta2.TenantSpec{
		Owners: []v1beta2.OwnerSpec{{Owner: v1beta2.Owner{
			Subject:      v1beta2.Subject{Kind: v1beta2.ServiceAccountOwner, Name: "system:serviceaccount:ci:robot"},
			ClusterRoles: []string{"edit"},
		}}},
		AdditionalRoleBindings: []v1beta2.AdditionalRoleBinding{{
			ClusterRoleName: "view",
			Subjects: []rbacv1.Subject{
				{Kind: "ServiceAccount", Namespace: "ci", Name: "robot"},
				{Kind: "ServiceAccount", Namespace: "qa", Name: "robot"},
			},
		}},
	}}

	accounts := tenant.GetClusterRolesBySubject(nil)["ServiceAccount"]
	fmt.Println(accounts["system:serviceaccount:ci:robot"].ClusterRoles)
	fmt.Println(accounts["system:serviceaccount:qa:robot"].ClusterRoles)
	// Output:
	// [edit view]
	// [view]
}
