package tenancy_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

func TestAnEntryDoesNotUndoAMoveToATenantThatIsYetToCome(t *testing.T) {
	model, oil := usualModel(), tenant("oil", subjectOf(alice))
	oil.Spec.Namespaces = []v1beta2.TenantNamespace{{Name: "web"}, {Name: "new"}}
	model.SetTenant(oil)
	old := memberOf("web", "oil")
	model.Maintain(model.Tenant("oil"), old, nil)
	moved, verdict := update(model, admin, "", old, labelled(old, v1beta2.TenantLabel+"=coal"))
	expectVerdict(t, "the move", "", verdict)
	model.SetNamespace(&corev1.Namespace{ObjectMeta: *moved})
	lacking := model.LackingNamespaces(model.Tenant("oil"))
	expectEqual(t, "absent, inherited and taken", [3]int{1, 0, 1}, [3]int{len(lacking.Absent), len(lacking.Inherited), len(lacking.Taken)})
}
