package classic

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

func serviceTypes(s source) policy.Checks {
	if s.ServiceOptions == nil || s.ServiceOptions.AllowedServices == nil {
		return nil
	}
	declared := s.ServiceOptions.AllowedServices
	allowed := []string{string(corev1.ServiceTypeClusterIP)}
	for kind, on := range map[corev1.ServiceType]*bool{
		corev1.ServiceTypeNodePort: declared.NodePort, corev1.ServiceTypeExternalName: declared.ExternalName,
		corev1.ServiceTypeLoadBalancer: declared.LoadBalancer,
	} {
		if ptr.Deref(on, true) {
			allowed = append(allowed, string(kind))
		}
	}
	slices.Sort(allowed)
	return policy.Checks{policy.Validating(func(_ *policy.Request, service *corev1.Service, outcome *policy.Outcome) {
		if kind := string(service.Spec.Type); kind != "" && !slices.Contains(allowed, kind) {
			outcome.Deny("Forbidden"+kind, policy.Value{Field: "spec.type", Text: kind},
				fmt.Sprintf("%q is not allowed; spec.serviceOptions.allowedServices allows %s", kind, policy.Enumerate(allowed)))
		}
	})}
}

// chosenNodePorts covers a LoadBalancer, which gets node ports whether or not it names them.
func chosenNodePorts(s source) policy.Checks {
	if s.ServiceOptions == nil || s.ServiceOptions.AllowedServices == nil || ptr.Deref(s.ServiceOptions.AllowedServices.NodePort, true) {
		return nil
	}
	return policy.Checks{{Kinds: policy.KindsOf[*corev1.Service](), ValidateSubmitted: func(r *policy.Request, outcome *policy.Outcome) {
		service := r.New.(*corev1.Service)
		if service.Spec.Type != corev1.ServiceTypeLoadBalancer {
			return
		}
		var stored []policy.Value
		if old, updated := r.Old.(*corev1.Service); updated {
			stored = nodePortsOf(old)
		}
		for _, port := range nodePortsOf(service) {
			if !slices.ContainsFunc(stored, func(had policy.Value) bool { return had.Text == port.Text }) {
				outcome.Deny("ForbiddenNodePort", port,
					port.Text+" may not be chosen, since spec.serviceOptions.allowedServices has nodePort: false; leave it out")
			}
		}
	}}}
}

func nodePortsOf(service *corev1.Service) (ports []policy.Value) {
	add := func(path string, port int32) {
		if port > 0 {
			ports = append(ports, policy.Value{Field: path, Text: strconv.Itoa(int(port))})
		}
	}
	for i, port := range service.Spec.Ports {
		add(fmt.Sprintf("spec.ports[%d].nodePort", i), port.NodePort)
	}
	add("spec.healthCheckNodePort", service.Spec.HealthCheckNodePort)
	return ports
}

const externalIPReason = "ForbiddenExternalServiceIP"

func externalIPsOf(service *corev1.Service) []policy.Value {
	return policy.ValuesOf("spec.externalIPs", service.Spec.ExternalIPs)
}

func externalIPs(s source) policy.Checks {
	if s.ServiceOptions == nil || s.ServiceOptions.ExternalIPs == nil {
		return nil
	}
	path := specPath.Child("serviceOptions", "externalIPs", "allowed")
	var networks []netip.Prefix
	var spelled []string
	for i, entry := range s.ServiceOptions.ExternalIPs.Allowed {
		network := policy.ParseNetwork(entry)
		if !network.IsValid() {
			s.Warn(path.Index(i), fmt.Sprintf("allows nothing: %q is neither an address nor a CIDR range", entry))
			continue
		}
		networks, spelled = append(networks, network), append(spelled, entry)
	}

	return policy.Checks{policy.Each(externalIPReason, externalIPsOf, func(_ *policy.Request, text string) string {
		// An address that does not parse is in no network.
		address, _ := netip.ParseAddr(text)
		if slices.ContainsFunc(networks, func(network netip.Prefix) bool { return network.Contains(address.Unmap()) }) {
			return ""
		}
		return fmt.Sprintf("%q is not allowed; %s has %s", text, path, policy.Enumerate(spelled))
	})}
}

func serviceMetadata(s source) policy.Checks {
	if s.ServiceOptions == nil {
		return nil
	}
	added := ptr.Deref(s.ServiceOptions.AdditionalMetadata, v1beta2.Metadata{})

	forbid := func(reason, field, option string, list *v1beta2.DenyList, own policy.OwnKeys, added map[string]string,
		get func(*corev1.Service) map[string]string,
	) policy.Check {
		path := specPath.Child("serviceOptions", option)
		forbidden := s.DenyList(path, list)
		return policy.Validating(func(r *policy.Request, service *corev1.Service, outcome *policy.Outcome) {
			values := own.Without(r, get(service))
			for _, key := range slices.Sorted(maps.Keys(values)) {
				if wanted, isAdded := added[key]; forbidden.Forbids(key) && (!isAdded || wanted != values[key]) {
					outcome.Deny(reason, policy.Value{Field: "metadata." + field + "[" + key + "]", Text: key + "=" + values[key]},
						fmt.Sprintf("may not be set to %q; %s allows any key but %s", values[key], path, forbidden))
				}
			}
		})
	}
	return append(additionalMetadata[*corev1.Service](added),
		forbid("ForbiddenAnnotation", "annotations", "forbiddenAnnotations", s.ServiceOptions.ForbiddenAnnotations,
			policy.OwnAnnotations, added.Annotations, (*corev1.Service).GetAnnotations),
		forbid("ForbiddenLabel", "labels", "forbiddenLabels", s.ServiceOptions.ForbiddenLabels,
			policy.OwnLabels, added.Labels, (*corev1.Service).GetLabels),
	)
}
