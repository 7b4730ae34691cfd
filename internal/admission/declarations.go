package admission

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/tenure-project/tenure/api/capsule/v1beta1"
	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/access"
	"github.com/tenure-project/tenure/internal/events"
	"github.com/tenure-project/tenure/internal/tenancy"
)

// validateDeclaration checks Tenure's own kinds, and admits any other.
func (w *Webhooks) validateDeclaration(req *request) (admission.Response, error) {
	switch req.resource() {
	case tenants:
		return w.validateTenant(req)
	case tenantOwners:
		return review(req, tenancy.CheckTenantOwner)
	case configurations:
		return review(req, func(config *v1beta2.CapsuleConfiguration) tenancy.Findings {
			return tenancy.CompileConfiguration(config).Findings
		})
	case proxySettings:
		return review(req, func(setting *v1beta1.ProxySetting) tenancy.Findings {
			return tenancy.Findings{Warnings: access.Warnings(access.SettingDeclarations(setting))}
		})
	case globalProxySettings:
		return review(req, func(settings *v1beta1.GlobalProxySettings) tenancy.Findings {
			return tenancy.Findings{Warnings: access.Warnings(access.GlobalDeclarations(settings))}
		})
	}
	return admission.Allowed(""), nil
}

func (w *Webhooks) validateTenant(req *request) (admission.Response, error) {
	old, updated, err := decodeBoth[v1beta2.Tenant](req)
	if err != nil {
		return admission.Response{}, err
	}
	if updated == nil && old != nil && old.Spec.PreventDeletion {
		return admission.Denied(fmt.Sprintf("tenant %q: spec.preventDeletion is true; set it to false before deleting the Tenant", old.Name)), nil
	}

	response := judge(req, old, updated, func(tenant *v1beta2.Tenant) tenancy.Findings {
		findings := tenancy.CompileTenant(tenant).Findings
		findings.Warnings = append(findings.Warnings, access.Warnings(access.TenantDeclarations(tenant.Name, &tenant.Spec))...)
		return findings
	})
	if response.Allowed && old != nil && updated != nil && old.Spec.Cordoned != updated.Spec.Cordoned {
		event := events.Event{
			Type: corev1.EventTypeNormal, Reason: tenancy.ReasonCordoned, Tenant: tenancy.CompileTenant(updated),
			Action: "UnCordoned", Note: "The Tenant was uncordoned",
		}
		if updated.Spec.Cordoned {
			event.Action, event.Note = "Cordoned", "The Tenant was cordoned"
		}
		w.record(req, event)
	}
	return response, nil
}

func review[T any](req *request, check func(*T) tenancy.Findings) (admission.Response, error) {
	old, updated, err := decodeBoth[T](req)
	if err != nil {
		return admission.Response{}, err
	}
	return judge(req, old, updated, check), nil
}

// judge refuses the problems that a write introduces.
func judge[T any](req *request, old, updated *T, check func(*T) tenancy.Findings) admission.Response {
	if updated == nil {
		return admission.Allowed("")
	}
	var earlier tenancy.Findings
	if old != nil {
		earlier = check(old)
	}
	findings := check(updated)
	response := admission.Allowed("")
	if problems := findings.NewSince(earlier); len(problems) > 0 {
		response = admission.Denied(fmt.Sprintf("%s %q is invalid: %v", req.Kind.Kind, req.updated.Name, problems.ToAggregate()))
	}
	return response.WithWarnings(findings.Warnings...)
}
