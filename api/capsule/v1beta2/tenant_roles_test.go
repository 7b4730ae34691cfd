package v1beta2_test

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	rbacv1 "k8s.io/api/rbac/v1"
	"pgregory.net/rapid"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

type (
	holders     = map[string][]rbacv1.Subject
	rolesByName = map[string]v1beta2.TenantSubjectRoles
)

var (
	alice       = rbacv1.Subject{Kind: "User", Name: "alice"}
	bob         = rbacv1.Subject{Kind: "User", Name: "bob"}
	aliceGroup  = rbacv1.Subject{Kind: "Group", Name: "alice"}
	ciRobot     = rbacv1.Subject{Kind: "ServiceAccount", Namespace: "ci", Name: "robot"}
	qaRobot     = rbacv1.Subject{Kind: "ServiceAccount", Namespace: "qa", Name: "robot"}
	localRobot  = rbacv1.Subject{Kind: "ServiceAccount", Name: "robot"}
	ciUsername  = rbacv1.Subject{Kind: "ServiceAccount", Name: "system:serviceaccount:ci:robot"}
	aliceInRBAC = rbacv1.Subject{Kind: "User", Name: "alice", APIGroup: rbacv1.GroupName}
)

func owner(subject rbacv1.Subject, roles ...string) v1beta2.OwnerSpec {
	return v1beta2.OwnerSpec{Owner: v1beta2.Owner{Subject: v1beta2.Subject{Kind: v1beta2.OwnerKind(subject.Kind), Name: subject.Name}, ClusterRoles: roles}}
}

func binding(role string, subjects ...rbacv1.Subject) v1beta2.AdditionalRoleBinding {
	return v1beta2.AdditionalRoleBinding{ClusterRoleName: role, Subjects: subjects}
}

func TestWhoHoldsWhichRole(t *testing.T) {
	type (
		owners   = []v1beta2.OwnerSpec
		bindings = []v1beta2.AdditionalRoleBinding
		// roles is keyed by kind, then by name.
		roles = map[string]map[string][]string
	)
	for name, c := range map[string]struct {
		owners   owners
		bindings bindings
		ignore   []v1beta2.OwnerKind
		holders  holders
		roles    roles
	}{
		"nobody":                 {holders: holders{}},
		"an owner without roles": {owners: owners{owner(alice)}, holders: holders{}},
		"owners come first, in order of first appearance": {
			owners: owners{owner(bob, "view", "admin")}, bindings: bindings{binding("edit", bob), binding("view", alice)},
			holders: holders{"view": {bob, alice}, "admin": {bob}, "edit": {bob}},
			roles:   roles{"User": {"bob": {"view", "admin", "edit"}, "alice": {"view"}}},
		},
		"repeats, adjacent or not": {
			owners:   owners{owner(alice, "view", "view", "edit", "view"), owner(bob, "view"), owner(alice, "edit")},
			bindings: bindings{binding("view", alice, alice, bob, alice)},
			holders:  holders{"view": {alice, bob}, "edit": {alice}},
			roles:    roles{"User": {"alice": {"view", "edit"}, "bob": {"view"}}},
		},
		"the API group is dropped and makes no second subject": {
			bindings: bindings{binding("view", aliceInRBAC, alice)},
			holders:  holders{"view": {alice}}, roles: roles{"User": {"alice": {"view"}}},
		},
		"a user and a group of one name": {
			owners:  owners{owner(alice, "view"), owner(aliceGroup, "view")},
			holders: holders{"view": {alice, aliceGroup}}, roles: roles{"User": {"alice": {"view"}}, "Group": {"alice": {"view"}}},
		},
		"ignored kinds, from both sources": {
			owners: owners{owner(aliceGroup, "admin"), owner(alice, "view")}, bindings: bindings{binding("view", ciRobot, aliceGroup)},
			ignore:  []v1beta2.OwnerKind{v1beta2.GroupOwner, v1beta2.ServiceAccountOwner},
			holders: holders{"view": {alice}}, roles: roles{"User": {"alice": {"view"}}},
		},
		"accounts of one name in different namespaces": {
			bindings: bindings{binding("view", ciRobot, qaRobot, localRobot)},
			holders:  holders{"view": {ciRobot, qaRobot, localRobot}},
			roles:    roles{"ServiceAccount": {ciUsername.Name: {"view"}, "system:serviceaccount:qa:robot": {"view"}, "robot": {"view"}}},
		},
		"an account first spelled as a username": {
			owners: owners{owner(ciUsername, "view")}, bindings: bindings{binding("view", ciRobot), binding("edit", ciRobot)},
			holders: holders{"view": {ciUsername}, "edit": {ciUsername}}, roles: roles{"ServiceAccount": {ciUsername.Name: {"view", "edit"}}},
		},
		"an account first spelled with its namespace": {
			bindings: bindings{binding("view", ciRobot, ciUsername), binding("edit", ciUsername)},
			holders:  holders{"view": {ciRobot}, "edit": {ciRobot}}, roles: roles{"ServiceAccount": {ciUsername.Name: {"view", "edit"}}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			tenant := v1beta2.Tenant{Spec: v1beta2.TenantSpec{Owners: c.owners, AdditionalRoleBindings: c.bindings}}
			if diff := cmp.Diff(c.holders, tenant.GetSubjectsByClusterRoles(c.ignore)); diff != "" {
				t.Errorf("subjects by role (-want +got):\n%s", diff)
			}
			want := map[string]rolesByName{}
			for kind, names := range c.roles {
				want[kind] = rolesByName{}
				for name, held := range names {
					want[kind][name] = v1beta2.TenantSubjectRoles{Kind: kind, Name: name, ClusterRoles: held}
				}
			}
			if diff := cmp.Diff(want, tenant.GetClusterRolesBySubject(c.ignore)); diff != "" {
				t.Errorf("roles by subject (-want +got):\n%s", diff)
			}
		})
	}
}

func drawTenant(t *rapid.T) *v1beta2.Tenant {
	roles := rapid.SampledFrom([]string{"admin", "edit", "view"})
	owners := rapid.SampledFrom([]rbacv1.Subject{alice, bob, aliceGroup, ciUsername})
	subjects := rapid.SampledFrom([]rbacv1.Subject{alice, aliceInRBAC, bob, aliceGroup, ciRobot, qaRobot, localRobot, ciUsername})
	tenant := &v1beta2.Tenant{}
	for _, subject := range rapid.SliceOfN(owners, 0, 4).Draw(t, "owners") {
		tenant.Spec.Owners = append(tenant.Spec.Owners, owner(subject, rapid.SliceOfN(roles, 0, 4).Draw(t, "roles")...))
	}
	for _, role := range rapid.SliceOfN(roles, 0, 4).Draw(t, "bound roles") {
		tenant.Spec.AdditionalRoleBindings = append(tenant.Spec.AdditionalRoleBindings, binding(role, rapid.SliceOfN(subjects, 1, 4).Draw(t, "subjects")...))
	}
	return tenant
}

type holding struct{ kind, name, role string }

func holdingOf(subject rbacv1.Subject, role string) holding {
	if subject.Namespace != "" {
		subject.Name = "system:serviceaccount:" + subject.Namespace + ":" + subject.Name
	}
	return holding{subject.Kind, subject.Name, role}
}

func declaredHoldings(tenant *v1beta2.Tenant, ignore []v1beta2.OwnerKind) map[holding]int {
	declared := map[holding]int{}
	declare := func(held holding) {
		if !slices.Contains(ignore, v1beta2.OwnerKind(held.kind)) {
			declared[held] = 1
		}
	}
	for _, owner := range tenant.Spec.Owners {
		for _, role := range owner.ClusterRoles {
			declare(holding{string(owner.Kind), owner.Name, role})
		}
	}
	for _, binding := range tenant.Spec.AdditionalRoleBindings {
		for _, subject := range binding.Subjects {
			declare(holdingOf(subject, binding.ClusterRoleName))
		}
	}
	return declared
}

func TestEachMapIsTheInverseOfTheOther(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tenant := drawTenant(t)
		kinds := rapid.SampledFrom([]v1beta2.OwnerKind{v1beta2.UserOwner, v1beta2.GroupOwner, v1beta2.ServiceAccountOwner})
		ignore := rapid.SliceOfN(kinds, 0, 2).Draw(t, "ignore")

		byRole, bySubject := map[holding]int{}, map[holding]int{}
		for role, subjects := range tenant.GetSubjectsByClusterRoles(ignore) {
			for _, subject := range subjects {
				byRole[holdingOf(subject, role)]++
			}
		}
		for kind, names := range tenant.GetClusterRolesBySubject(ignore) {
			for name, held := range names {
				for _, role := range held.ClusterRoles {
					bySubject[holding{kind, name, role}]++
				}
			}
		}
		if diff := cmp.Diff(byRole, bySubject); diff != "" {
			t.Fatalf("the maps disagree (-by role +by subject):\n%s", diff)
		}
		if diff := cmp.Diff(declaredHoldings(tenant, ignore), byRole); diff != "" {
			t.Fatalf("each declared pair should appear once (-want +got):\n%s", diff)
		}
	})
}

func TestTheTenantIsNeitherChangedNorAliased(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tenant := drawTenant(t)
		before := tenant.DeepCopy()
		for _, subjects := range tenant.GetSubjectsByClusterRoles(nil) {
			clear(subjects[:cap(subjects)])
		}
		for _, names := range tenant.GetClusterRolesBySubject(nil) {
			for _, held := range names {
				clear(held.ClusterRoles[:cap(held.ClusterRoles)])
			}
		}
		if diff := cmp.Diff(before, tenant); diff != "" {
			t.Fatalf("the Tenant changed:\n%s", diff)
		}
	})
}
