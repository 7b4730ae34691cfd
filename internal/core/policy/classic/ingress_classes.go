package classic

import (
	"cmp"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/internal/core/policy"
)

const ingressClassAnnotation = "kubernetes.io/ingress.class"

// ingressClassesOf returns the field and then the annotation. Controllers differ in which they read.
func ingressClassesOf(ingress *networkingv1.Ingress) []policy.Value {
	return append(ifSet("spec.ingressClassName", ptr.Deref(ingress.Spec.IngressClassName, "")),
		ifSet("metadata.annotations["+ingressClassAnnotation+"]", ingress.Annotations[ingressClassAnnotation])...)
}

func ingressClasses(s source) policy.Checks {
	class := s.classes[policy.IngressClasses]
	if class == nil {
		return nil
	}
	return policy.Checks{
		policy.Mutating(func(r *policy.Request, ingress *networkingv1.Ingress) {
			var current string
			if named := ingressClassesOf(ingress); len(named) > 0 {
				current = named[0].Text
			}
			if class.Default() == "" ||
				(current != "" && !class.IsClusterDefault(r, current, networkingv1.AnnotationIsDefaultIngressClass)) {
				return
			}
			annotation, annotated := ingress.Annotations[ingressClassAnnotation]
			if annotated && (annotation == current || annotation == "") {
				ingress.Annotations[ingressClassAnnotation] = class.Default()
			}
			if !annotated || ingress.Spec.IngressClassName != nil {
				ingress.Spec.IngressClassName = ptr.To(class.Default())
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

func gatewayClasses(s source) policy.Checks {
	class := s.classes[policy.GatewayClasses]
	if class == nil {
		return nil
	}
	kind := schema.GroupKind{Group: policy.GatewayGroup, Kind: "Gateway"}
	named := func(gateway *policy.Routing) []policy.Value {
		return []policy.Value{{Field: "spec.gatewayClassName", Text: gateway.Spec.GatewayClassName}}
	}
	return policy.Checks{
		policy.Mutating(func(_ *policy.Request, gateway *policy.Routing) {
			gateway.Spec.GatewayClassName = cmp.Or(gateway.Spec.GatewayClassName, class.Default())
		}).For(kind),
		policy.Each("ForbiddenGatewayClass", named, class.WhyDenied).For(kind),
	}
}
