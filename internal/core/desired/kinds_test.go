package desired_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/tenure-project/tenure/internal/core/desired"
)

func TestRepair(t *testing.T) {
	const managed = "projectcapsule.dev/managed-by: controller"
	quota := func(text string) desired.Object { return parse[corev1.ResourceQuota](t, text) }
	binding := func(text string) desired.Object { return parse[rbacv1.RoleBinding](t, text) }
	for name, c := range map[string]struct {
		kind                     *desired.Kind
		stored, wanted, repaired desired.Object
		complete                 bool
	}{
		"other writers keep their metadata": {
			desired.ResourceQuota,
			quota(`metadata: {labels: {` + managed + `, theirs: a}, annotations: {theirs: a}, finalizers: [a/b], ownerReferences: [{name: theirs}]}`),
			quota(`metadata: {labels: {` + managed + `, new: a}}`),
			quota(`metadata: {labels: {` + managed + `, new: a, theirs: a}, annotations: {theirs: a}, finalizers: [a/b], ownerReferences: [{name: theirs}]}`), true,
		},
		"what Tenure had set goes": {
			desired.RoleBinding,
			binding(`metadata: {labels: {` + managed + `, old: a}, annotations: {old: a, tenure-project.github.io/managed-keys: '{"labels":["old"],"annotations":["old"]}'}}`),
			binding(`metadata: {labels: {` + managed + `}}`), binding(`metadata: {labels: {` + managed + `}, annotations: {}}`), true,
		},
		"one that is taken over keeps its identity and status, and nothing that could hold or delete it": {
			desired.ResourceQuota,
			quota(`{metadata: {uid: u, annotations: {}, finalizers: [a/b], ownerReferences: [{name: hers}]}, spec: {hard: {pods: 9}}, status: {used: {pods: 1}}}`),
			quota(`{metadata: {labels: {new: a}, ownerReferences: [{name: oil}]}, spec: {hard: {cpu: 2}}}`),
			quota(`{metadata: {uid: u, labels: {new: a}, annotations: {}, ownerReferences: [{name: oil}]}, spec: {hard: {cpu: 2}}, status: {used: {pods: 1}}}`), true,
		},
		"scopes can be reordered": {
			desired.ResourceQuota, quota(`spec: {scopes: [A, B]}`), quota(`spec: {scopes: [B, A]}`), quota(`spec: {scopes: [B, A]}`), true,
		},
		"scopes cannot be changed": {
			desired.ResourceQuota, quota(`spec: {hard: {pods: 1}}`), quota(`spec: {scopes: [A]}`), quota(`spec: {hard: {pods: 1}}`), false,
		},
		"subjects can be changed": {
			desired.RoleBinding, binding(`subjects: [{name: eve}]`), binding(`subjects: [{name: ann}]`), binding(`subjects: [{name: ann}]`), true,
		},
		"the wrong role reaches nobody": {
			desired.RoleBinding, binding(`{roleRef: {name: admin}, subjects: [{name: eve}]}`),
			binding(`{roleRef: {name: view}, subjects: [{name: ann}]}`), binding(`roleRef: {name: admin}`), false,
		},
	} {
		t.Run(name, func(t *testing.T) {
			before := desired.Copy(c.stored)
			repaired, complete := c.kind.Repair(c.stored, c.wanted)
			equal(t, repaired, c.repaired)
			equal(t, complete, c.complete)
			equal(t, c.stored, before)
		})
	}
}

func TestWhoKeepsAStoredBinding(t *testing.T) {
	binding := func(name, role, subjects string) *rbacv1.RoleBinding {
		return parse[rbacv1.RoleBinding](t, `{metadata: {namespace: web, name: `+name+`}, roleRef: {name: `+role+`}, subjects: [`+subjects+`]}`)
	}
	const ann, own, foreign = `{kind: User, name: ann},`, `{kind: ServiceAccount, namespace: web, name: a},`, `{kind: ServiceAccount, namespace: ci, name: a},`
	stored := binding("b", "admin", ann+own+foreign)
	for _, c := range []struct {
		wanted *rbacv1.RoleBinding
		kept   string
	}{
		{stored, ann + own + foreign}, {binding("b", "admin", ann), ann}, {binding("renamed", "admin", own), own}, {binding("b", "view", ann), ""},
	} {
		kept := desired.StillBound(stored, map[string]*rbacv1.RoleBinding{c.wanted.Name: c.wanted})
		equal(t, kept, binding("b", "admin", c.kept).Subjects)
	}
	equal(t, desired.OwnAccounts(stored), binding("b", "admin", own).Subjects)
}
