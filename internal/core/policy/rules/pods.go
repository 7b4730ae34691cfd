package rules

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

var schedulers = &ruleField{
	noun: "scheduler", reason: "ForbiddenScheduler", kinds: policy.KindsOf[*corev1.Pod](),
	entries: func(c *policy.Compiler, path *field.Path, enforce *v1beta2.Enforcement) []entry {
		return matcherListEntries(c, path.Child("workloads", "schedulers"), workloadsOf(enforce).Schedulers, enforce.Action)
	},
	validate: onPods(func(pod *corev1.Pod, p evaluator) {
		p.decide(policy.Value{Field: "spec.schedulerName", Text: pod.Spec.SchedulerName})
	}),
}

func onPods(validate func(*corev1.Pod, evaluator)) func(*policy.Request, evaluator) {
	return func(request *policy.Request, p evaluator) {
		if pod, is := request.New.(*corev1.Pod); is && (request.Subresource == "" || request.Subresource == "ephemeralcontainers") {
			validate(pod, p)
		}
	}
}

func workloadsOf(enforce *v1beta2.Enforcement) v1beta2.WorkloadRules {
	return ptr.Deref(enforce.Workloads, v1beta2.WorkloadRules{})
}

func coversTarget(enforce *v1beta2.Enforcement, target string) bool {
	targets := workloadsOf(enforce).Targets
	return len(targets) == 0 || slices.Contains(targets, v1beta2.WorkloadTarget(target))
}
