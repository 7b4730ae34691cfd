package policy

import (
	"fmt"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
)

// This file finds the hostnames in an Ingress.

// aliasAnnotations give an Ingress further hostnames, under the controllers that read them.
var aliasAnnotations = []string{"nginx.ingress.kubernetes.io/server-alias", "haproxy-ingress.github.io/server-alias"}

// HostsOf returns the host of each rule of an Ingress, and then its aliases.
func HostsOf(ingress *networkingv1.Ingress) (hosts []Value) {
	for i, rule := range ingress.Spec.Rules {
		hosts = append(hosts, Value{Field: fmt.Sprintf("spec.rules[%d].host", i), Text: rule.Host})
	}
	for _, key := range aliasAnnotations {
		for alias := range strings.FieldsSeq(strings.ReplaceAll(ingress.Annotations[key], ",", " ")) {
			hosts = append(hosts, Value{Field: "metadata.annotations[" + key + "]", Text: alias})
		}
	}
	return hosts
}

// TLSHostsOf returns the hosts of an Ingress's certificates.
func TLSHostsOf(ingress *networkingv1.Ingress) (hosts []Value) {
	for i, tls := range ingress.Spec.TLS {
		hosts = append(hosts, ValuesOf(fmt.Sprintf("spec.tls[%d].hosts", i), tls.Hosts)...)
	}
	return hosts
}

// CatchAllsOf returns the fields by which an Ingress answers for hosts that it does not name.
func CatchAllsOf(ingress *networkingv1.Ingress) (fields []string) {
	for i, rule := range ingress.Spec.Rules {
		if rule.Host == "" {
			fields = append(fields, fmt.Sprintf("spec.rules[%d].host", i))
		}
	}
	for i, tls := range ingress.Spec.TLS {
		if len(tls.Hosts) == 0 && tls.SecretName != "" {
			fields = append(fields, fmt.Sprintf("spec.tls[%d].hosts", i))
		}
	}
	if ingress.Spec.DefaultBackend != nil {
		fields = append(fields, "spec.defaultBackend")
	}
	return fields
}
