package isolation

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// AssessedKinds are those whose objects Assess needs, in the order in which it is best to name them.
var AssessedKinds = []schema.GroupVersionKind{
	appsv1.SchemeGroupVersion.WithKind("Deployment"), appsv1.SchemeGroupVersion.WithKind("StatefulSet"),
	appsv1.SchemeGroupVersion.WithKind("DaemonSet"), batchv1.SchemeGroupVersion.WithKind("CronJob"),
	batchv1.SchemeGroupVersion.WithKind("Job"), appsv1.SchemeGroupVersion.WithKind("ReplicaSet"),
	corev1.SchemeGroupVersion.WithKind("ReplicationController"), corev1.SchemeGroupVersion.WithKind("PodTemplate"),
	corev1.SchemeGroupVersion.WithKind("Pod"), corev1.SchemeGroupVersion.WithKind("Service"),
}

// Assessment finds what would break if a member namespace were isolated. It stays valid after the model changes.
type Assessment struct {
	tenant string
	checks policy.Checks
	// podCreator names a ServiceAccount that may create Pods, whose next ones nobody can know, or is "".
	podCreator string
}

// NewAssessment begins that of a member namespace.
func NewAssessment(m *access.Model, tenant *tenancy.Tenant, name string) Assessment {
	isolated := m.Namespace(name).DeepCopy()
	m.Isolate(tenant, isolated)
	// The Tenant's policies hold already, so all that counts of them is what they allow.
	policies, _ := m.ChecksIn(name)
	exceptions := policy.Validating(func(r *policy.Request, _ *corev1.Service, outcome *policy.Outcome) {
		outcome.Allowed = policies.Validate(r).Allowed
	})
	checks := slices.Concat(tenant.IsolatingChecks, Builtin(isolated, ""), policy.Checks{exceptions})
	return Assessment{tenant: tenant.Name, checks: checks, podCreator: podCreator(m, name)}
}

// maxCause keeps the causes of several namespaces within one condition.
const maxCause = 350

// Obstacle returns the first reason not to isolate the namespace, or "". list returns its objects of a kind.
func (a Assessment) Obstacle(cluster policy.Cluster, list func(schema.GroupVersionKind) ([]metav1.Object, error)) (string, error) {
	for _, kind := range AssessedKinds {
		objects, err := list(kind)
		if err != nil {
			return "", err
		}
		for _, object := range objects {
			if violations := a.violations(cluster, kind, object); len(violations) > 0 {
				return fmt.Sprintf("%.*s", maxCause, fmt.Sprintf("the %s %q has %s", kind.Kind, object.GetName(), violations[0])), nil
			}
		}
	}
	return a.podCreator, nil
}

// violations are those of creating the object, or its Pods, again.
func (a Assessment) violations(cluster policy.Cluster, kind schema.GroupVersionKind, object metav1.Object) []policy.Violation {
	if template, is := object.(*corev1.PodTemplate); is {
		kind, object = policy.PodKind.WithVersion("v1"), &corev1.Pod{ObjectMeta: template.Template.ObjectMeta, Spec: template.Template.Spec}
	}
	request := &policy.Request{Kind: kind, New: policy.NewObject(kind.GroupKind()), Tenant: a.tenant, Cluster: cluster}
	encoded, err := json.Marshal(object)
	if err := errors.Join(err, json.Unmarshal(encoded, request.New)); err != nil {
		return []policy.Violation{{Detail: "a field that cannot be read: " + err.Error()}}
	}
	if pod, is := request.New.(*corev1.Pod); is && pod.Spec.NodeName != "" && finished(pod) {
		// Its node may be long gone.
		pod.Spec.NodeName = ""
	}
	a.checks.Mutate(request)
	return append(a.checks.Validate(request).Violations, a.checks.ValidatePodTemplate(request)...)
}

func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// podCreator looks at the namespace's own accounts wherever they are bound, and at other accounts that were bound in it by hand.
func podCreator(m *access.Model, namespace string) string {
	subjects := []v1beta2.Subject{
		{Kind: v1beta2.GroupOwner, Name: serviceaccount.AllServiceAccountsGroup}, {Kind: v1beta2.GroupOwner, Name: user.AllAuthenticated},
	}
	everyone := slices.Clone(subjects)
	subjects = append(subjects, m.BoundSubjectsOf(namespace)...)
	for _, binding := range slices.Concat(m.BindingsOf(subjects...), m.BindingsInside(namespace)) {
		home, general := tenancy.HomeOf(binding.Subject), slices.Contains(everyone, binding.Subject)
		concerned := home == namespace || general && (binding.Namespace == "" || binding.Namespace == namespace) ||
			home != "" && !strings.HasPrefix(binding.Name, tenancy.BindingPrefix)
		if concerned && createsPods(m, binding.Role) {
			return fmt.Sprintf("the %s %q may create Pods by the role %q, and nobody can know what those will need",
				binding.Subject.Kind, binding.Subject.Name, binding.Role.Name)
		}
	}
	return ""
}

func createsPods(m *access.Model, role types.NamespacedName) bool {
	allows := func(resource schema.GroupResource) bool {
		return m.RoleAllows(role, access.Request{Verb: "create", Resource: resource})
	}
	for kind, workload := range policy.WorkloadKinds {
		if allows(schema.GroupResource{Group: kind.Group, Resource: workload.Resource}) {
			return true
		}
	}
	return allows(corev1.Resource("pods"))
}
