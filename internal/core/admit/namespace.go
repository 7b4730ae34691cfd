package admit

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

func mutateNamespace(a *admission) {
	var submitted corev1.Namespace
	if a.read(&submitted, a.NewJSON) == nil {
		return
	}
	resources := a.cluster.Served()
	a.state.Read(func(m *model.Model) {
		switch {
		case a.Old != nil:
			m.MutateNamespaceUpdate(a.caller, a.Old, a.New)
		case m.RetainRestored(a.caller, &submitted):
			*a.New = submitted.ObjectMeta
		default:
			// The API server generates names only after mutation, and the Tenant's metadata may contain the name.
			submitted.Name = cmp.Or(submitted.Name, a.GeneratedName)
			if m.MutateNamespaceCreate(a.caller, &submitted.ObjectMeta) {
				*a.New = submitted.ObjectMeta
			}
		}
		// This puts the namespace under its budgets from its first moment.
		if m.Budgets.NeedsLabel(a.New, resources) {
			metav1.SetMetaDataLabel(a.New, v1beta2.BudgetedLabel, "true")
		}
	})
}

func validateNamespace(a *admission) {
	resources := a.cluster.Served()
	a.state.Read(func(m *model.Model) {
		switch {
		case a.Old == nil:
			a.add(m.ValidateNamespaceCreate(a.caller, a.New))
		case a.New == nil:
			a.add(m.ValidateNamespaceDelete(a.caller, a.Old))
		default:
			a.add(m.ValidateNamespaceUpdate(a.caller, a.Subresource, a.Old, a.New))
			// Only a subresource gets this far without the label, since it meets no mutating webhook.
			if a.Old.Labels[v1beta2.BudgetedLabel] == "true" && a.New.Labels[v1beta2.BudgetedLabel] != "true" &&
				m.Budgets.NeedsLabel(a.New, resources) {
				a.deny("metadata.labels["+v1beta2.BudgetedLabel+"]", `must stay "true", since a shared budget depends on it`)
			}
		}
	})
	if joined := tenancy.ReferenceOf(a.New); a.New != nil && a.result.Tenant != nil && joined != tenancy.ReferenceOf(a.Old) {
		a.result.notices = append(a.result.notices, Event{
			Type: corev1.EventTypeNormal, Action: "Mutated", Reason: "TenantAssigned",
			Note: "The namespace was assigned to the Tenant " + joined.Name,
		})
	}
}

func validateNode(a *admission) {
	if a.Old != nil && a.New != nil {
		a.add(model.Ask(a.state, func(m *model.Model) tenancy.Verdict { return m.ValidateNode(a.caller, a.Old, a.New) }))
	}
}
