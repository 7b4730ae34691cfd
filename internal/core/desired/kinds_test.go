package desired_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/tenure-project/tenure/internal/core/desired"
)

func TestRepair(t *testing.T) {
	quota := func(text string) desired.Object { return parse[corev1.ResourceQuota](t, text) }
	binding := func(text string) desired.Object { return parse[rbacv1.RoleBinding](t, text) }
	for name, c := range map[string]struct {
		kind                     *desired.Kind
		stored, wanted, repaired desired.Object
		complete                 bool
	}{
		"identity and status stay, and the rest is replaced": {
			desired.ResourceQuota,
			quota(`{metadata: {uid: u, labels: {old: a}, annotations: {old: a}, finalizers: [a/b]}, spec: {hard: {pods: 9}}, status: {used: {pods: 1}}}`),
			quota(`{metadata: {labels: {new: a}, ownerReferences: [{name: oil}]}, spec: {hard: {cpu: 2}}}`),
			quota(`{metadata: {uid: u, labels: {new: a}, ownerReferences: [{name: oil}]}, spec: {hard: {cpu: 2}}, status: {used: {pods: 1}}}`), true,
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
