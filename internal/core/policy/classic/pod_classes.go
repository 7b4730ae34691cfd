package classic

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/internal/core/policy"
)

func priorityClasses(s source) policy.Checks {
	class := s.classes[policy.PriorityClasses]
	if class == nil {
		return nil
	}
	named := func(pod *corev1.Pod) []policy.Value {
		return ifSet("spec.priorityClassName", pod.Spec.PriorityClassName)
	}
	const reason = "ForbiddenPriorityClass"
	if class.Default() == "" {
		return onCreate(policy.Each(reason, named, class.WhyDenied))
	}
	return onCreate(
		policy.Mutating(func(r *policy.Request, pod *corev1.Pod) {
			if wanted := r.Cluster.PriorityClass(class.Default()); wanted != nil && takesDefaultPriority(r, pod) {
				pod.Spec.PriorityClassName, pod.Spec.Priority = wanted.Name, ptr.To(wanted.Value)
				pod.Spec.PreemptionPolicy = wanted.PreemptionPolicy
			}
		}),
		policy.Validating(func(r *policy.Request, pod *corev1.Pod, outcome *policy.Outcome) {
			if takesDefaultPriority(r, pod) && r.Cluster.PriorityClass(class.Default()) == nil {
				outcome.Deny(reason, policy.Value{Field: "spec.priorityClassName", Text: pod.Spec.PriorityClassName},
					fmt.Sprintf("the Tenant's default class %q does not exist; name another that is allowed, or ask an administrator",
						class.Default()))
			}
		}),
		policy.Each(reason, named, class.WhyDenied),
	)
}

// takesDefaultPriority cannot tell the cluster's default from a choice of it, since Kubernetes fills it in first.
func takesDefaultPriority(r *policy.Request, pod *corev1.Pod) bool {
	if pod.Spec.PriorityClassName == "" {
		return true
	}
	named := r.Cluster.PriorityClass(pod.Spec.PriorityClassName)
	return named != nil && named.GlobalDefault
}

func runtimeClasses(s source) policy.Checks {
	class := s.classes[policy.RuntimeClasses]
	if class == nil {
		return nil
	}
	named := func(pod *corev1.Pod) []policy.Value {
		return ifSet("spec.runtimeClassName", ptr.Deref(pod.Spec.RuntimeClassName, ""))
	}
	allowed := policy.Each("ForbiddenRuntimeClass", named, class.WhyDenied)
	if class.Default() == "" {
		return onCreate(allowed)
	}
	return onCreate(
		policy.Mutating(func(_ *policy.Request, pod *corev1.Pod) {
			if len(named(pod)) == 0 {
				pod.Spec.RuntimeClassName = ptr.To(class.Default())
			}
		}),
		allowed,
	)
}
