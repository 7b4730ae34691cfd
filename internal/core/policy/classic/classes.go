package classic

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/internal/core/policy"
)

func priorityClasses(class *policy.Class) policy.Checks {
	named := func(pod *corev1.Pod) []policy.Value {
		return ifSet("spec.priorityClassName", pod.Spec.PriorityClassName)
	}
	const reason = "ForbiddenPriorityClass"
	if class.Default == "" {
		return onCreate(policy.Each(reason, named, class.WhyDenied))
	}
	return onCreate(
		policy.Mutating(func(r *policy.Request, pod *corev1.Pod) {
			if wanted := r.Cluster.PriorityClass(class.Default); wanted != nil && takesDefaultPriority(r, pod) {
				pod.Spec.PriorityClassName, pod.Spec.Priority = wanted.Name, new(wanted.Value)
				pod.Spec.PreemptionPolicy = wanted.PreemptionPolicy
			}
		}),
		policy.Validating(func(r *policy.Request, pod *corev1.Pod, outcome *policy.Outcome) {
			if takesDefaultPriority(r, pod) && r.Cluster.PriorityClass(class.Default) == nil {
				outcome.Deny(reason, policy.Value{Field: "spec.priorityClassName", Text: pod.Spec.PriorityClassName},
					fmt.Sprintf("the Tenant's default class %q does not exist; name another that is allowed, or ask an administrator",
						class.Default))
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

func runtimeClasses(class *policy.Class) policy.Checks {
	named := func(pod *corev1.Pod) []policy.Value {
		return ifSet("spec.runtimeClassName", ptr.Deref(pod.Spec.RuntimeClassName, ""))
	}
	allowed := policy.Each("ForbiddenRuntimeClass", named, class.WhyDenied)
	if class.Default == "" {
		return onCreate(allowed)
	}
	return onCreate(
		policy.Mutating(func(_ *policy.Request, pod *corev1.Pod) {
			if len(named(pod)) == 0 {
				pod.Spec.RuntimeClassName = new(class.Default)
			}
		}),
		allowed,
	)
}

const ingressClassAnnotation = "kubernetes.io/ingress.class"

// ingressClassesOf returns the field and then the annotation. Controllers differ in which they read.
func ingressClassesOf(ingress *networkingv1.Ingress) []policy.Value {
	return append(ifSet("spec.ingressClassName", ptr.Deref(ingress.Spec.IngressClassName, "")),
		ifSet("metadata.annotations["+ingressClassAnnotation+"]", ingress.Annotations[ingressClassAnnotation])...)
}

func ingressClasses(class *policy.Class) policy.Checks {
	return policy.Checks{
		policy.Mutating(func(r *policy.Request, ingress *networkingv1.Ingress) {
			var current string
			if named := ingressClassesOf(ingress); len(named) > 0 {
				current = named[0].Text
			}
			if class.Default == "" ||
				(current != "" && !class.IsClusterDefault(r, current, networkingv1.AnnotationIsDefaultIngressClass)) {
				return
			}
			annotation, annotated := ingress.Annotations[ingressClassAnnotation]
			if annotated && (annotation == current || annotation == "") {
				ingress.Annotations[ingressClassAnnotation] = class.Default
			}
			if !annotated || ingress.Spec.IngressClassName != nil {
				ingress.Spec.IngressClassName = new(class.Default)
			}
		}),
		policy.Validating(func(_ *policy.Request, ingress *networkingv1.Ingress, outcome *policy.Outcome) {
			if len(ingressClassesOf(ingress)) == 0 {
				outcome.Deny("MissingIngressClass", policy.Value{Field: "spec.ingressClassName"}, "is required; "+class.Accepted())
			}
		}),
		policy.Each("ForbiddenIngressClass", ingressClassesOf, class.WhyDenied),
	}
}

func gatewayClasses(class *policy.Class) policy.Checks {
	kind := schema.GroupKind{Group: policy.GatewayGroup, Kind: "Gateway"}
	named := func(gateway *policy.Routing) []policy.Value {
		return []policy.Value{{Field: "spec.gatewayClassName", Text: gateway.Spec.GatewayClassName}}
	}
	return policy.Checks{
		policy.Mutating(func(_ *policy.Request, gateway *policy.Routing) {
			gateway.Spec.GatewayClassName = cmp.Or(gateway.Spec.GatewayClassName, class.Default)
		}).For(kind),
		policy.Each("ForbiddenGatewayClass", named, class.WhyDenied).For(kind),
	}
}

func deviceClasses(class *policy.Class) policy.Checks {
	return onCreate(policy.Each("ForbiddenDeviceClass", deviceClassesOf, class.WhyDenied))
}

func deviceClassesOf(claim *policy.DeviceClaim) (values []policy.Value) {
	spec, path := claim.Spec.Devices, "spec"
	if template := claim.Spec.Spec.Devices; len(template.Requests) > 0 {
		spec, path = template, "spec.spec"
	}
	for i, request := range spec.Requests {
		at := fmt.Sprintf("%s.devices.requests[%d].", path, i)
		values = append(values, ifSet(at+"deviceClassName", request.DeviceClassName)...)
		values = append(values, ifSet(at+"exactly.deviceClassName", request.Exactly.DeviceClassName)...)
		for j, alternative := range request.FirstAvailable {
			values = append(values, ifSet(fmt.Sprintf("%sfirstAvailable[%d].deviceClassName", at, j), alternative.DeviceClassName)...)
		}
	}
	return values
}
