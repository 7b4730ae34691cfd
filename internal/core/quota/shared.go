package quota

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// Shared is a limit that the ResourceQuotas of several namespaces draw on together.
type Shared struct {
	// Limits and Used have the same keys.
	Limits, Used corev1.ResourceList
}

// Share sums what the namespaces use of each limited resource.
func Share(limits corev1.ResourceList, usages ...corev1.ResourceList) Shared {
	shared := Shared{Limits: limits, Used: corev1.ResourceList{}}
	for name, limit := range limits {
		// The limit's format spells a total the same way, whatever order it is summed in.
		total := resource.Quantity{}
		for _, usage := range usages {
			total.Add(usage[name])
		}
		total.Format = limit.Format
		shared.Used[name] = total
	}
	return shared
}

// Available returns what is left of each limit, which is never negative.
func (s Shared) Available() corev1.ResourceList { return s.Hard(nil) }

// Hard returns the limits of a namespace with that usage: what it has, and all that is left.
func (s Shared) Hard(usage corev1.ResourceList) corev1.ResourceList {
	hard := corev1.ResourceList{}
	for name, limit := range s.Limits {
		allowance := limit.DeepCopy()
		allowance.Sub(s.Used[name])
		if allowance.Sign() < 0 {
			allowance = resource.Quantity{}
		}
		allowance.Add(usage[name])
		allowance.Format = limit.Format
		hard[name] = allowance
	}
	return hard
}
