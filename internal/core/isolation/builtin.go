// Package isolation has the part of a Tenant's isolation that the API server enforces by itself, with no call to a webhook, and
// finds out whether a namespace that is in use can be isolated. It is pure: no client and no I/O.
package isolation

import (
	"cmp"
	"fmt"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	registration "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	psa "k8s.io/pod-security-admission/api"
	psapolicy "k8s.io/pod-security-admission/policy"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

// PolicyName is that of the ValidatingAdmissionPolicy on priority classes, and of its binding.
const PolicyName = "tenure-system-priority-classes"

// ProbePrefix is the generateName of a Namespace that the policy denies, so that a dry run shows that it is in force.
const ProbePrefix = "tenure-policy-probe-"

const priorityDetail = "a system-* priority class preempts other Tenants and the platform; it needs spec.priorityClasses, or " +
	string(v1beta2.AllowSystemPriorityClasses) + " in spec.isolation.allow"

// podValidation is what the policy asks of a Pod.
var podValidation = registration.Validation{
	Expression: "!has(object.spec.priorityClassName) || !object.spec.priorityClassName.startsWith('system-')",
	MessageExpression: fmt.Sprintf(`'tenant "' + namespaceObject.metadata.labels['%s'] + '": spec.priorityClassName: "' + `+
		`object.spec.priorityClassName + '" is not allowed: %s'`, v1beta2.TenantLabel, priorityDetail),
	Message: priorityDetail, Reason: new(metav1.StatusReasonForbidden),
}

// Policies returns the ValidatingAdmissionPolicies, with the API server's defaults spelled out so that the stored ones compare equal.
func Policies() []registration.ValidatingAdmissionPolicy {
	return []registration.ValidatingAdmissionPolicy{
		{ObjectMeta: metav1.ObjectMeta{Name: "tenure-owner-references"}, Spec: ownersPolicy()},
		{ObjectMeta: metav1.ObjectMeta{Name: PolicyName}, Spec: priorityPolicy()},
	}
}

// ownersPolicy keeps whoever may only update an object from giving it an owner, and so having the garbage collector delete it.
func ownersPolicy() registration.ValidatingAdmissionPolicySpec {
	selected := inNamespaces(&metav1.LabelSelector{
		MatchExpressions: []metav1.LabelSelectorRequirement{{Key: v1beta2.TenantLabel, Operator: metav1.LabelSelectorOpExists}},
	})
	selected.ResourceRules = []registration.NamedRuleWithOperations{{RuleWithOperations: registration.RuleWithOperations{
		Operations: []registration.OperationType{registration.Update},
		Rule: registration.Rule{
			APIGroups: []string{"*"}, APIVersions: []string{"*"}, Resources: []string{"*"}, Scope: new(registration.NamespacedScope),
		},
	}}}
	// An authorizer check takes over a third of an expression's budget, so there is room for only two.
	const inEveryNamespace = "authorizer.group(request.resource.group).resource(request.resource.resource)"
	return registration.ValidatingAdmissionPolicySpec{
		MatchConstraints: selected, FailurePolicy: new(registration.Fail),
		MatchConditions: onlyIf("has(object.metadata.ownerReferences) && !(has(oldObject.metadata.ownerReferences) && " +
			"object.metadata.ownerReferences.all(r, oldObject.metadata.ownerReferences.exists(o, " +
			"o.uid == r.uid && o.name == r.name && o.kind == r.kind)))"),
		Validations: []registration.Validation{{
			Expression: "authorizer.requestResource.check('delete').allowed() || " + inEveryNamespace + ".check('patch').allowed()",
			Message:    "metadata.ownerReferences: the garbage collector deletes an object with its owner, so only who may delete it may add one",
			Reason:     new(metav1.StatusReasonForbidden),
		}},
	}
}

func priorityPolicy() registration.ValidatingAdmissionPolicySpec {
	selected := inNamespaces(&metav1.LabelSelector{MatchLabels: map[string]string{v1beta2.SystemPriorityLabel: v1beta2.SystemPriorityDenied}})
	selected.ResourceRules = []registration.NamedRuleWithOperations{{RuleWithOperations: registration.RuleWithOperations{
		Operations: []registration.OperationType{registration.Create},
		Rule: registration.Rule{
			APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods", "namespaces"}, Scope: new(registration.AllScopes),
		},
	}}}
	pods := podValidation
	pods.Expression = "request.kind.kind != 'Pod' || " + strings.ReplaceAll(pods.Expression, "object.", "dyn(object).")
	pods.MessageExpression = strings.ReplaceAll(pods.MessageExpression, " object.", " dyn(object).")
	return registration.ValidatingAdmissionPolicySpec{
		MatchConstraints: selected, FailurePolicy: new(registration.Fail),
		MatchConditions: onlyIf("request.kind.kind != 'Pod' || !(" + pods.Expression + ")"),
		Validations: []registration.Validation{pods, {
			Expression: fmt.Sprintf("!has(object.metadata.generateName) || object.metadata.generateName != '%s'", ProbePrefix),
			Message:    "the policy is in force", Reason: new(metav1.StatusReasonForbidden),
		}},
	}
}

// onlyIf spares most writes the validations, for which the API server converts the object three more times.
func onlyIf(expression string) []registration.MatchCondition {
	return []registration.MatchCondition{{Name: "may-be-denied", Expression: expression}}
}

// BindingOf returns the binding that puts one of the Policies in force.
func BindingOf(name string) registration.ValidatingAdmissionPolicyBindingSpec {
	return registration.ValidatingAdmissionPolicyBindingSpec{
		PolicyName: name, ValidationActions: []registration.ValidationAction{registration.Deny},
	}
}

func inNamespaces(selector *metav1.LabelSelector) *registration.MatchResources {
	return &registration.MatchResources{
		NamespaceSelector: selector, ObjectSelector: &metav1.LabelSelector{}, MatchPolicy: new(registration.Equivalent),
	}
}

// Builtin returns checks that deny what the API server does in a namespace: by Pod Security, and by the policy on priority classes.
func Builtin(namespace *metav1.ObjectMeta, clusterLevel v1beta2.PodSecurityLevel) policy.Checks {
	fallback := psa.LevelVersion{Level: psa.Level(cmp.Or(clusterLevel, v1beta2.PodSecurityPrivileged)), Version: psa.LatestVersion()}
	// Kubernetes, too, goes on with a strict reading of an invalid label.
	levels, _ := psa.PolicyToEvaluate(namespace.Labels, psa.Policy{Enforce: fallback})
	check := policy.Validating(func(_ *policy.Request, pod *corev1.Pod, outcome *policy.Outcome) {
		for _, result := range podSecurity().EvaluatePod(levels.Enforce, &pod.ObjectMeta, &pod.Spec) {
			if !result.Allowed {
				outcome.Deny("", policy.Value{Field: "spec", Text: result.ForbiddenReason}, fmt.Sprintf(
					"violates PodSecurity %q: %s (%s)", levels.Enforce, result.ForbiddenReason, result.ForbiddenDetail))
			}
		}
		if namespace.Labels[v1beta2.SystemPriorityLabel] == v1beta2.SystemPriorityDenied && !satisfiesPolicy(pod) {
			name := pod.Spec.PriorityClassName
			outcome.Deny("", policy.Value{Field: "spec.priorityClassName", Text: name}, fmt.Sprintf("%q is not allowed: %s", name, priorityDetail))
		}
	})
	check.CreateOnly = true
	return policy.Checks{check}
}

var podSecurity = sync.OnceValue(func() psapolicy.Evaluator {
	evaluator, err := psapolicy.NewEvaluator(psapolicy.DefaultChecks(), nil)
	utilruntime.Must(err)
	return evaluator
})

var podProgram = sync.OnceValue(func() cel.Program {
	environment, err := cel.NewEnv(cel.Variable("object", cel.DynType))
	utilruntime.Must(err)
	compiled, issues := environment.Compile(podValidation.Expression)
	utilruntime.Must(issues.Err())
	program, err := environment.Program(compiled)
	utilruntime.Must(err)
	return program
})

// satisfiesPolicy evaluates the expression that the API server does. As there, an error denies.
func satisfiesPolicy(pod *corev1.Pod) bool {
	object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(pod)
	if err != nil {
		return false
	}
	result, _, err := podProgram().Eval(map[string]any{"object": object})
	return err == nil && result.Value() == true
}
