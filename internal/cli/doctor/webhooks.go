package doctor

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	registration "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/install"
)

const (
	mutatingKind   = "MutatingWebhookConfiguration"
	validatingKind = "ValidatingWebhookConfiguration"
)

func checkWebhooks(e *checker) string {
	_, listed := known(e, "list the webhook configurations", e.Webhooks)
	own := e.ownWebhooks()
	guarded := true
	for _, kind := range []string{mutatingKind, validatingKind} {
		if listed && !slices.ContainsFunc(own, func(configuration WebhookConfiguration) bool { return configuration.Kind == kind }) {
			e.report(Problem, WebhooksMissing, "No "+kind+" has Tenure's webhooks", "The manager publishes them. "+e.readLog())
			guarded = false
		}
	}
	if guarded {
		guarded = e.checkProbe()
	}
	e.checkProvisionerBinding(guarded)
	if len(own) == 0 {
		return ""
	}
	e.checkConversion(own[len(own)-1].Webhooks[0].Address)
	return "The webhooks answer at " + endpoint(own[0].Webhooks[0].Address)
}

// checkProbe returns false if the webhooks admitted the probe. Webhooks that do not answer fail closed, and so still guard.
func (e *checker) checkProbe() (guarded bool) {
	switch err := e.Probe; {
	case err == nil:
	case errors.Is(err, install.ErrUnguarded):
		e.report(Problem, WebhooksIneffective, "The webhooks do not guard namespaces: "+err.Error(),
			"The manager repairs them. "+e.readLog())
		return false
	case strings.Contains(err.Error(), install.WebhookSuffix):
		fix := e.readLog() + ". The API server must reach its webhook port through any firewall or NetworkPolicy"
		if e.uninstalled() {
			fix = "If Tenure was removed, run `tenure deactivate`. Otherwise: " + e.reinstall()
		}
		e.report(Problem, WebhooksSilent, "The webhooks do not answer, so writes to namespaces and Tenants are refused: "+err.Error(), fix)
	default:
		known(e, "try the webhooks with a dry run", Fact[struct{}]{Err: err})
	}
	return true
}

func (e *checker) checkProvisionerBinding(guarded bool) {
	bindings, ok := known(e, "list ClusterRoleBindings", e.Bindings)
	if !ok {
		return
	}
	i := slices.IndexFunc(bindings, func(binding rbacv1.ClusterRoleBinding) bool {
		return binding.Labels[v1beta2.CreatedByLabel] == tenancy.CreatedByRBAC && binding.Name != tenancy.EditorRole
	})
	if i < 0 && guarded {
		e.report(Problem, BindingMissing, "There is no provisioner binding, so tenant users cannot create namespaces",
			"The manager makes it once the webhooks answer. "+e.readLog())
	}
	// Until a takeover is complete, Capsule's webhooks guard them.
	if guarded || len(e.rivalWebhooks()) > 0 {
		return
	}
	for _, binding := range bindings {
		if binding.Labels[v1beta2.CreatedByLabel] == tenancy.CreatedByRBAC && len(binding.Subjects) > 0 {
			e.report(Problem, UnguardedBinding,
				fmt.Sprintf("The ClusterRoleBinding %s gives tenant users rights on all namespaces, and no webhook confines them", binding.Name),
				"Delete it now; the manager makes it again once the webhooks answer: kubectl delete clusterrolebinding "+binding.Name)
		}
	}
}

// checkConversion checks that the Tenant CRD's conversion webhook has the address and CA of the admission webhooks.
func (e *checker) checkConversion(webhooks registration.WebhookClientConfig) {
	crds, _ := known(e, "read the CRDs", e.CRDs)
	crd := crds[install.TenantCRD]
	if crd == nil || len(crd.Spec.Versions) < 2 {
		return
	}
	fix := "The manager sets it. " + e.readLog()
	if crd.Spec.Conversion == nil || crd.Spec.Conversion.Webhook == nil || crd.Spec.Conversion.Webhook.ClientConfig == nil {
		e.report(Problem, ConversionAstray, "The Tenant CRD has no conversion webhook, so v1beta1 cannot be used", fix)
		return
	}
	declared := crd.Spec.Conversion.Webhook.ClientConfig
	address := registration.WebhookClientConfig{URL: declared.URL}
	if service := declared.Service; service != nil {
		address.Service = &registration.ServiceReference{Namespace: service.Namespace, Name: service.Name, Port: service.Port}
	}
	switch {
	case endpoint(address) != endpoint(webhooks):
		e.report(Problem, ConversionAstray,
			fmt.Sprintf("The Tenant CRD has its versions converted at %s, and not by the manager", endpoint(address)), fix)
	case !slices.Equal(declared.CABundle, webhooks.CABundle):
		e.report(Problem, ConversionAstray, "The Tenant CRD trusts another authority than the webhook configurations do", fix)
	}
}

func endpoint(address registration.WebhookClientConfig) string { return location(address).Host }

func location(address registration.WebhookClientConfig) *url.URL {
	if service := address.Service; service != nil {
		return &url.URL{Host: fmt.Sprintf("%s.%s.svc:%d", service.Name, service.Namespace, ptr.Deref(service.Port, 443))}
	}
	if parsed, err := url.Parse(ptr.Deref(address.URL, "")); err == nil {
		return parsed
	}
	return &url.URL{}
}
