package classic

import (
	"fmt"
	"slices"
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
		for _, host := range slices.Concat(policy.HostsOf(ingress), policy.TLSHostsOf(ingress)) {
			switch {
			case host.Text == "":
			case allowed.Allows(host.Text):
				outcome.AllowedHostnames = append(outcome.AllowedHostnames, host.Text)
			default:
				outcome.Deny("IngressHostnameNotValid", host, fmt.Sprintf("%q is not allowed; %s", host.Text, accepted))
			}
		}
		if slices.Contains(s.IngressOptions.AllowedHostnames.Allowed, anyHost) {
			return
		}
		for _, path := range policy.CatchAllsOf(ingress) {
			detail := "is required; "
			if path == "spec.defaultBackend" {
				detail = "would answer for any host, so give the backend a rule; "
			}
			outcome.Deny("IngressHostnameEmpty", policy.Value{Field: path}, detail+accepted)
		}
	})}
}

// anyHost, among the allowed hostnames, admits an Ingress that answers for hosts that it does not name.
const anyHost = "*"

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
