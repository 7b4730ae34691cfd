package classic

import (
	"fmt"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/tenure-project/tenure/internal/core/policy"
)

func hostnames(s source) policy.Checks {
	if s.IngressOptions == nil || s.IngressOptions.AllowedHostnames == nil {
		return nil
	}
	path := specPath.Child("ingressOptions", "allowedHostnames")
	allowed := s.AllowList(path, s.IngressOptions.AllowedHostnames)
	accepted := fmt.Sprintf("%s allows %s", path, allowed)

	return policy.Checks{policy.Validating(func(_ *policy.Request, ingress *networkingv1.Ingress, outcome *policy.Outcome) {
		for _, host := range policy.HostsOf(ingress) {
			if host.Text == "" {
				outcome.Deny("IngressHostnameEmpty", host, "is required; "+accepted)
			} else if !allowed.Allows(host.Text) {
				outcome.Deny("IngressHostnameNotValid", host, fmt.Sprintf("%q is not allowed; %s", host.Text, accepted))
			}
		}
		// Existing manifests rely on these two being admitted.
		if len(ingress.Spec.Rules) == 0 {
			outcome.Warn("", "the Ingress has no rule, so it may receive any host, although "+accepted)
		}
		for i, tls := range ingress.Spec.TLS {
			for _, host := range policy.ValuesOf(fmt.Sprintf("spec.tls[%d].hosts", i), tls.Hosts) {
				if !allowed.Allows(host.Text) {
					outcome.Warn(host.Field, fmt.Sprintf("%q would not be allowed in a rule; %s", host.Text, accepted))
				}
			}
		}
	})}
}

// wildcards holds even for a Tenant without ingressOptions.
func wildcards(s source) policy.Checks {
	if s.IngressOptions != nil && s.IngressOptions.AllowWildcardHostnames {
		return nil
	}
	return policy.Checks{policy.Each("WildcardDenied", policy.HostsOf, func(_ *policy.Request, host string) string {
		if !strings.HasPrefix(host, "*") {
			return ""
		}
		return fmt.Sprintf("%q is a wildcard, which needs spec.ingressOptions.allowWildcardHostnames; name each host", host)
	})}
}
