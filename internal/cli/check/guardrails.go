package check

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/tenure-project/tenure/internal/cli/manifests"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// Finder returns the metadata of a cluster-scoped object. If that is nil, certain says that there is no such object.
type Finder func(resource schema.GroupResource, name string) (object *metav1.ObjectMeta, certain bool)

// lookups is the policy.Cluster of a rehearsal. An object that cannot be looked up is taken to exist, without labels.
type lookups struct {
	find       Finder
	priorities []*schedulingv1.PriorityClass
	// assumed holds the names of such objects.
	assumed []string
}

func (l *lookups) Class(resource schema.GroupResource, name string) *metav1.ObjectMeta {
	object, certain := l.find(resource, name)
	if object == nil && !certain {
		l.assumed = append(l.assumed, name)
		return &metav1.ObjectMeta{Name: name}
	}
	return object
}

func (l *lookups) PriorityClass(name string) *schedulingv1.PriorityClass {
	if i := slices.IndexFunc(l.priorities, func(class *schedulingv1.PriorityClass) bool { return class.Name == name }); i >= 0 {
		return l.priorities[i]
	}
	if object, certain := l.find(policy.PriorityClasses, name); object == nil && certain {
		return nil
	}
	return &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: name}}
}

func (l *lookups) Volume(name string) *corev1.PersistentVolume {
	if object := l.Class(schema.GroupResource{Resource: "persistentvolumes"}, name); object != nil {
		return &corev1.PersistentVolume{ObjectMeta: *object}
	}
	return nil
}

// guard creates an object in a namespace, as far as the Tenant's checks go. It returns what they
// would refuse, in a Pod template too, and findings for what they only warn of or cannot decide.
func (r *rehearsal) guard(document manifests.Document, namespace string, caller tenancy.Caller) (violations []policy.Violation, findings []Finding) {
	kind := document.Object.GetObjectKind().GroupVersionKind()
	object := policy.NewObject(kind.GroupKind())
	if err := json.Unmarshal(document.JSON, object); err != nil {
		return nil, []Finding{refusal(Schema, "", err.Error())}
	}
	object.SetNamespace(namespace)
	if pod, isPod := object.(*corev1.Pod); isPod {
		policy.DefaultPod(pod)
	}

	checks, tenant := r.model.ChecksIn(namespace)
	cluster := &lookups{find: r.target.Find, priorities: r.priorities}
	request := &policy.Request{Kind: kind, New: object, Requester: r.model.RequesterOf(caller, tenant), Cluster: cluster}
	checks.Mutate(request)
	cluster.assumed = nil
	outcome := checks.Validate(request)

	for _, violation := range append(outcome.Violations, checks.Foresee(request)...) {
		if !slices.Contains(cluster.assumed, violation.Value) {
			violations = append(violations, violation)
			continue
		}
		findings = append(findings, warning(TenantRules, violation.Field, fmt.Sprintf(
			"%q could not be looked up, and unless its labels say otherwise, tenant %q refuses this: %s", violation.Value, tenant.Name, violation.Detail)))
	}
	for _, found := range outcome.Warnings {
		findings = append(findings, warning(TenantRules, found.Field, found.Detail))
	}
	for _, audit := range outcome.Audits {
		findings = append(findings, warning(TenantRules, audit.Field, fmt.Sprintf("tenant %q admits this, and records an event: %s", tenant.Name, audit.Detail)))
	}
	return violations, findings
}
