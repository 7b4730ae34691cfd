package admit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta1"
	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/conversion"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/core/validation"
)

func mutateTenant(a *admission) {
	tenancy.LabelTenant(a.New)
	if tenancy.Replaces(a.Old, a.New) {
		for key, count := range a.Old.Annotations {
			if strings.HasPrefix(key, v1beta2.UsedCountAnnotationPrefix) {
				metav1.SetMetaDataAnnotation(a.New, key, count)
			}
		}
	}
	if a.SentVersion == v1beta1.GroupVersion.Version {
		typed(restoreTenant)(a)
	}
}

// restoreTenant puts back what an update through v1beta1 dropped.
func restoreTenant(a *admission, stored, submitted *v1beta2.Tenant) {
	restored := submitted
	if stored != nil {
		var err error
		restored, err = conversion.Restore(submitted, stored)
		if err != nil {
			a.deny("", "Tenant %q: %v", stored.Name, err)
			return
		}
		// The API server would fill in the UID too, but only after conversion has taken the Tenant for a new one.
		a.New.Annotations, a.New.UID = restored.Annotations, cmp.Or(a.New.UID, stored.UID)
	}
	// Even where it changes nothing, a patch makes the API server convert the Tenant back. That fills in the
	// preserved fields, which the CRD asks for as proof, and by which an edited annotation advances the generation.
	a.patch("add", "/spec", restored.Spec)
	for i, owner := range restored.Spec.Owners {
		if !slices.Equal(owner.ClusterRoles, submitted.Spec.Owners[i].ClusterRoles) {
			a.result.Warnings = append(a.result.Warnings, policy.Warning{Field: fmt.Sprintf("spec.owners[%d]", i), Detail: fmt.Sprintf(
				"owners have moved, so the annotation of this position was not applied; %s has the roles %q", owner.Subject, owner.ClusterRoles)})
		}
	}
}

func validateTenant(a *admission, old, updated *v1beta2.Tenant) {
	switch {
	case updated == nil:
		a.add(model.Ask(a.state, func(m *model.Model) tenancy.Verdict {
			verdict, settled := m.ValidateTenantDelete(old)
			a.result.Unsettled = !settled
			return verdict
		}))
		return
	case old == nil && a.SentVersion == v1beta1.GroupVersion.Version:
		// The API server does not apply the schema of v1beta2 here. An update cannot change the fields that only that covers.
		_, problems, err := validation.AdmitConverted(updated)
		if err != nil {
			a.err = err
			return
		}
		a.reject(problems...)
	case old != nil && old.Spec.Cordoned != updated.Spec.Cordoned:
		event := Event{Type: corev1.EventTypeNormal, Reason: tenancy.ReasonCordoned, Action: "UnCordoned", Note: "The Tenant was uncordoned"}
		if updated.Spec.Cordoned {
			event.Action, event.Note = "Cordoned", "The Tenant was cordoned"
		}
		a.result.Tenant, a.result.notices = tenancy.CompileTenant(updated), append(a.result.notices, event)
	}
	validateRuleQuotas(a, old, updated)
	if old == nil && !a.Sketch {
		tenant := tenancy.CompileTenant(updated)
		if withheld := model.Ask(a.state, func(m *model.Model) []string { return m.Withheld(tenant) }); len(withheld) > 0 {
			a.result.Warnings = append(a.result.Warnings, policy.Warning{Detail: tenancy.WhyWithheld(withheld)})
		}
	}
}

// TenantCRD is the name of the Tenant kind's definition.
const TenantCRD = "tenants.capsule.clastix.io"

// validateDefinition keeps the deletion of the CRD from deleting every Tenant, which no other webhook would be asked about.
func validateDefinition(a *admission) {
	if a.New != nil || a.Old.Name != TenantCRD || a.Old.DeletionTimestamp != nil {
		return
	}
	if names := a.cluster.Tenants(); len(names) > 0 {
		a.deny("", "deleting this CRD would delete %d Tenant(s): %s; delete them first", len(names), policy.Enumerate(names))
	}
}
