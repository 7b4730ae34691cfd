package admit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenure-project/tenure/api/capsule/v1beta1"
	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	tenure "github.com/tenure-project/tenure/api/tenure/v1alpha1"
	"github.com/tenure-project/tenure/internal/core/class"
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
	classes := model.Ask(a.state, (*model.Model).TenantClasses)
	if old != nil {
		old = class.Of(old, classes).Tenant
	}
	validateRuleQuotas(a, old, class.Of(updated, classes).Tenant)
	if old != nil || a.Sketch {
		return
	}
	// Until its class exists, nobody knows its owners.
	if tenant := tenancy.CompileTenant(updated, classes...); tenant.Err == nil {
		if withheld := model.Ask(a.state, func(m *model.Model) []string { return m.Withheld(tenant) }); len(withheld) > 0 {
			a.result.Warnings = append(a.result.Warnings, policy.Warning{Detail: tenancy.WhyWithheld(withheld)})
		}
	}
}

// validateClass keeps a class from leaving the Tenants that it serves, and from breaking them.
func validateClass(a *admission, old, updated *tenure.TenantClass) {
	servedBy := func(object *tenure.TenantClass) []*tenancy.Tenant {
		return model.Ask(a.state, func(m *model.Model) []*tenancy.Tenant { return m.TenantsOf(object) })
	}
	if old != nil && (updated == nil || old.Spec.Default && !updated.Spec.Default) {
		left := slices.DeleteFunc(servedBy(old), func(tenant *tenancy.Tenant) bool {
			return updated != nil && class.Serves(updated, tenant.Stored())
		})
		// The model may still have a Tenant that was deleted a moment ago.
		names := slices.DeleteFunc(a.cluster.Tenants(), func(name string) bool {
			return !slices.ContainsFunc(left, func(tenant *tenancy.Tenant) bool { return tenant.Name == name })
		})
		if len(names) > 0 && updated == nil {
			a.deny("", "the TenantClass %q is in use by %s; give them another class first", old.Name, policy.Enumerate(names))
		} else if len(names) > 0 {
			a.deny("spec.default", "%s would lose all that the class gives; set their spec.className first", policy.Enumerate(names))
		}
	}
	if updated == nil || a.Sketch || old != nil && equality.Semantic.DeepEqual(old.Spec, updated.Spec) {
		return
	}
	for _, before := range servedBy(updated) {
		if before.Err != nil {
			continue
		}
		after := tenancy.CompileTenant(before.Stored(), updated)
		if problems := after.NewSince(before.Findings); after.Err != nil || len(problems) > 0 {
			cause := cmp.Or(after.Err, error(after.AsWritten(tenancy.Findings{Problems: problems}, true).Problems.ToAggregate()))
			a.reject(field.Forbidden(field.NewPath("spec", "template"), fmt.Sprintf("would break the Tenant %q: %v", before.Name, cause)))
			return
		}
	}
}

// The names of two definitions.
const (
	TenantCRD = "tenants.capsule.clastix.io"
	ClassCRD  = "tenantclasses.tenure-project.github.io"
)

// validateDefinition keeps the deletion of a CRD from deleting every Tenant or class, which no other webhook would be asked about.
func validateDefinition(a *admission) {
	if a.New != nil || a.Old.DeletionTimestamp != nil {
		return
	}
	if a.Old.Name == ClassCRD {
		for _, class := range model.Ask(a.state, (*model.Model).TenantClasses) {
			validateClass(a, class, nil)
		}
	}
	if a.Old.Name != TenantCRD {
		return
	}
	if names := a.cluster.Tenants(); len(names) > 0 {
		a.deny("", "deleting this CRD would delete %d Tenant(s): %s; delete them first", len(names), policy.Enumerate(names))
	}
}
