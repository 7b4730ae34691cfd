package admit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	psa "k8s.io/pod-security-admission/api"

	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

func mutateNamespace(a *admission) {
	var submitted corev1.Namespace
	if a.read(&submitted, a.NewJSON) == nil {
		return
	}
	a.noteAssigner()
	resources, asked := a.cluster.Served(), a.New.Labels[psa.EnforceLevelLabel]
	a.state.Read(func(m *model.Model) {
		switch {
		case a.Old != nil:
			m.MutateNamespaceUpdate(a.caller, a.Old, a.New, a.Time)
		case submitted.Name != "" && m.RetainRestored(a.caller, &submitted, a.Time):
			*a.New = submitted.ObjectMeta
		default:
			// The API server generates names only after mutation, and the Tenant's metadata may contain the name.
			submitted.Name = cmp.Or(submitted.Name, a.GeneratedName)
			if m.MutateNamespaceCreate(a.caller, &submitted.ObjectMeta) {
				*a.New = submitted.ObjectMeta
			} else {
				a.New.Annotations = submitted.Annotations
			}
		}
		// This puts the namespace under its budgets from its first moment.
		if m.Budgets.NeedsLabel(a.New, resources) {
			metav1.SetMetaDataLabel(a.New, v1beta2.BudgetedLabel, "true")
		}
	})
	if level := a.New.Labels[psa.EnforceLevelLabel]; a.Old == nil && asked != "" && level != asked {
		a.result.Warnings = append(a.result.Warnings, policy.Warning{Field: "metadata.labels[" + psa.EnforceLevelLabel + "]", Detail: fmt.Sprintf(
			"is set to %q; for another level, change spec.isolation.podSecurity or the namespace metadata of the Tenant", level)})
	}
}

// noteAssigner makes an administrator of whoever may update all Tenants, and so could make itself the owner of any.
func (a *admission) noteAssigner() {
	if a.New != nil && a.Assumed == tenancy.Outsider &&
		model.Ask(a.state, func(m *model.Model) bool { return m.NeedsAdministrator(a.caller, a.Old, a.New) }) {
		a.caller.AssignsNamespaces = a.cluster.Allows(a.User,
			authorizationv1.ResourceAttributes{Verb: "update", Group: v1beta2.GroupVersion.Group, Resource: "tenants"})
	}
}

func validateNamespace(a *admission) {
	a.noteAssigner()
	a.ask(func(m *model.Model, caller tenancy.Caller) (verdict tenancy.Verdict) {
		switch {
		case a.New == nil:
			return m.ValidateNamespaceDelete(caller, a.Old)
		case a.Old == nil:
			verdict = m.ValidateNamespaceCreate(caller, a.New)
		default:
			verdict = m.ValidateNamespaceUpdate(caller, a.Subresource, a.Old, a.New)
		}
		if verdict.Tenant != nil && !verdict.Concealed && m.Confines(caller) && !verdict.Tenant.Allows(v1beta2.AllowSelectorLabels) {
			verdict.Violations = append(verdict.Violations, a.crossings(m, verdict.Tenant)...)
		}
		return verdict
	})
	switch {
	case a.New == nil:
		a.result.HoldsName = a.Old.DeletionTimestamp == nil && !a.DryRun
	case a.Old == nil:
		a.validateName()
	default:
		a.validateBudgetedLabel()
	}
	if joined := tenancy.ReferenceOf(a.New); a.New != nil && a.result.Tenant != nil && joined != tenancy.ReferenceOf(a.Old) {
		a.result.notices = append(a.result.notices, Event{
			Type: corev1.EventTypeNormal, Action: "Mutated", Reason: "TenantAssigned",
			Note: "The namespace was assigned to the Tenant " + joined.Name,
		})
	}
}

// crossings denies the labels by which a confined caller would leave a budget or a pool, or join one of others.
func (a *admission) crossings(m *model.Model, tenant *tenancy.Tenant) (violations []policy.Violation) {
	if a.Old != nil && maps.Equal(a.Old.Labels, a.New.Labels) {
		return nil
	}
	for _, crossing := range m.Budgets.Crossings(m.LabelsWithoutCaller(a.caller, tenant, a.Old, a.New), a.New.Labels) {
		for _, key := range crossing.Keys {
			detail := "would take the namespace out of a %s, so only an administrator may change it"
			if crossing.Joins || a.Old == nil {
				if crossing.WithinTenant || m.Offers(a.caller, tenant, a.New, key) {
					continue
				}
				detail = "decides on a %s that other Tenants share, and the Tenant does not offer this value; leave it out"
			}
			violations = append(violations, policy.Violation{
				Reason: tenancy.ReasonForbiddenLabel, Field: "metadata.labels[" + key + "]", Detail: fmt.Sprintf(detail, crossing.Kind),
			})
		}
	}
	return slices.Compact(violations)
}

// validateName denies a new member the names that would bring it something of others.
func (a *admission) validateName() {
	name, tenant := a.New.Name, a.result.Tenant
	if tenant == nil {
		return
	}
	why := model.Ask(a.state, func(m *model.Model) string {
		if !m.Confines(a.caller) {
			return ""
		}
		return m.WhyReserved(tenant, name)
	})
	advice := "choose another name, or ask an administrator to create it"
	if why == "" {
		why, advice = a.cluster.Hold(name).WhyHeld(tenant, a.Time), "choose another name, or wait"
	}
	if why == "" {
		return
	}
	// Installers create their namespace each time, and go on if the API server says that it exists.
	stored := a.cluster.Namespace(name)
	if stored == nil || stored.DeletionTimestamp != nil || stored.Labels[v1beta2.TenantLabel] != tenant.Name {
		a.result.Violations = append(a.result.Violations, policy.Violation{
			Reason: tenancy.ReasonReservedName, Field: "metadata.name", Detail: fmt.Sprintf("%q is reserved: %s; %s", name, why, advice),
		})
	}
}

// validateBudgetedLabel is for subresources, which meet no mutating webhook.
func (a *admission) validateBudgetedLabel() {
	resources := a.cluster.Served()
	if a.Old.Labels[v1beta2.BudgetedLabel] == "true" && a.New.Labels[v1beta2.BudgetedLabel] != "true" &&
		model.Ask(a.state, func(m *model.Model) bool { return m.Budgets.NeedsLabel(a.New, resources) }) {
		a.deny("metadata.labels["+v1beta2.BudgetedLabel+"]", `must stay "true", since a shared budget depends on it`)
	}
}

func validateNode(a *admission) {
	if a.Old != nil && a.New != nil {
		a.add(model.Ask(a.state, func(m *model.Model) tenancy.Verdict { return m.ValidateNode(a.caller, a.Old, a.New) }))
	}
}
