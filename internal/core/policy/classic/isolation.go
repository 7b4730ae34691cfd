package classic

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

// Nodes is the resource that a node selector picks from.
var Nodes = corev1.Resource("nodes")

// Isolating returns the checks that hold only in a Tenant's isolated namespaces.
func Isolating(spec *v1beta2.TenantSpec) policy.Checks {
	return slices.Concat(nodeSelector(spec.NodeSelector), noExternalIPs(spec))
}

// Excepts reports whether a Tenant's spec.isolation lifts a restriction.
func Excepts(spec *v1beta2.TenantSpec, exception v1beta2.IsolationException) bool {
	return spec.Isolation != nil && slices.Contains(spec.Isolation.Allow, exception)
}

func noExternalIPs(spec *v1beta2.TenantSpec) policy.Checks {
	if Excepts(spec, v1beta2.AllowExternalIPs) || spec.ServiceOptions != nil && spec.ServiceOptions.ExternalIPs != nil {
		return nil
	}
	check := policy.Each(externalIPReason, externalIPsOf, func(_ *policy.Request, address string) string {
		return fmt.Sprintf("%q would take the cluster's traffic to that address; it needs an allow rule, spec.serviceOptions.externalIPs, "+
			"or %s in spec.isolation.allow", address, v1beta2.AllowExternalIPs)
	})
	check.Fallback = true
	return policy.Checks{check}
}

func nodeSelector(wanted labels.Set) policy.Checks {
	const reason = "ForbiddenNodeSelector"
	if len(wanted) == 0 {
		return nil
	}
	return onCreate(
		policy.Mutating(func(_ *policy.Request, pod *corev1.Pod) {
			pod.Spec.NodeSelector = labels.Merge(wanted, pod.Spec.NodeSelector)
		}),
		policy.Validating(func(r *policy.Request, pod *corev1.Pod, outcome *policy.Outcome) {
			for _, key := range slices.Sorted(maps.Keys(wanted)) {
				if value, set := pod.Spec.NodeSelector[key]; !set || value != wanted[key] {
					outcome.Deny(reason, policy.Value{Field: "spec.nodeSelector[" + key + "]", Text: value},
						fmt.Sprintf("is %q, but the Tenant's spec.nodeSelector requires %q", value, wanted[key]))
				}
			}
			name := pod.Spec.NodeName
			if name == "" {
				return
			}
			// An absent node gets the same message, so that it reveals nothing.
			if node := r.Cluster.Metadata(Nodes, name); node == nil || !wanted.AsSelectorPreValidated().Matches(labels.Set(node.Labels)) {
				outcome.Deny(reason, policy.Value{Field: "spec.nodeName", Text: name},
					fmt.Sprintf("%q is not among the nodes with %s, which the Tenant's spec.nodeSelector requires", name, wanted))
			}
		}),
	)
}
