package rules

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

var serviceTypes = &ruleField{
	noun: "Service type", reason: "ForbiddenServiceType", kinds: policy.KindsOf[*corev1.Service](),
	entries: func(_ *policy.Compiler, _ *field.Path, enforce *v1beta2.Enforcement) []entry {
		return exactEntries(servicesOf(enforce).Types)
	},
	validate: onServices(func(spec *corev1.ServiceSpec, p evaluator) {
		p.decide(policy.Value{Field: "spec.type", Text: string(cmp.Or(spec.Type, corev1.ServiceTypeClusterIP))})
	}),
}

var externalNames = &ruleField{
	noun: "external name", reason: "ForbiddenExternalName", kinds: policy.KindsOf[*corev1.Service](),
	entries: func(c *policy.Compiler, path *field.Path, enforce *v1beta2.Enforcement) []entry {
		listed := ptr.Deref(servicesOf(enforce).ExternalNames, v1beta2.ExternalNameRules{}).Hostnames
		return matcherListEntries(c, path.Child("services", "externalNames", "hostnames"), listed, enforce.Action)
	},
	validate: onServices(func(spec *corev1.ServiceSpec, p evaluator) {
		if spec.Type == corev1.ServiceTypeExternalName {
			p.decide(policy.Value{Field: "spec.externalName", Text: spec.ExternalName})
		}
	}),
}

func onServices(validate func(*corev1.ServiceSpec, evaluator)) func(*policy.Request, evaluator) {
	return func(request *policy.Request, p evaluator) {
		if service, is := request.New.(*corev1.Service); is && request.Subresource == "" {
			validate(&service.Spec, p)
		}
	}
}

func servicesOf(enforce *v1beta2.Enforcement) v1beta2.ServiceRules {
	return ptr.Deref(enforce.Services, v1beta2.ServiceRules{})
}
