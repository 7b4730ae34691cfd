package policy

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
)

// WorkloadKind is a kind that has a Pod template.
type WorkloadKind struct {
	Resource string
	// controller is the ServiceAccount that creates its Pods.
	controller string
}

// WorkloadKinds are the built-in ones.
var WorkloadKinds = map[schema.GroupKind]WorkloadKind{
	{Kind: "ReplicationController"}:      {"replicationcontrollers", "replication-controller"},
	{Group: "apps", Kind: "Deployment"}:  {"deployments", "replicaset-controller"},
	{Group: "apps", Kind: "ReplicaSet"}:  {"replicasets", "replicaset-controller"},
	{Group: "apps", Kind: "StatefulSet"}: {"statefulsets", "statefulset-controller"},
	{Group: "apps", Kind: "DaemonSet"}:   {"daemonsets", "daemon-set-controller"},
	{Group: "batch", Kind: "Job"}:        {"jobs", "job-controller"},
	{Group: "batch", Kind: "CronJob"}:    {"cronjobs", "job-controller"},
}

// Workload is what is read of any of the WorkloadKinds.
type Workload struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		Template    *corev1.PodTemplateSpec `json:"template,omitempty"`
		JobTemplate struct {
			Spec struct {
				Template *corev1.PodTemplateSpec `json:"template,omitempty"`
			} `json:"spec,omitzero"`
		} `json:"jobTemplate,omitzero"`
	} `json:"spec,omitzero"`
}

// Controller returns the username of whoever creates the kind's Pods.
func (k WorkloadKind) Controller() string {
	return serviceaccount.MakeUsername(metav1.NamespaceSystem, k.controller)
}

// Pod returns one that the workload would create, or nil, with the path of its template.
func (w *Workload) Pod() (_ *corev1.Pod, path string) {
	template, path := w.Spec.Template, "spec.template."
	if template == nil {
		template, path = w.Spec.JobTemplate.Spec.Template, "spec.jobTemplate.spec.template."
	}
	if template == nil {
		return nil, ""
	}
	template = template.DeepCopy()
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Namespace = w.Namespace
	Default(pod)
	return pod, path
}

// ValidatePodTemplate returns what the Pods of a workload would be denied for, by the fields of its template.
// It cannot know what other webhooks, a LimitRange or the cluster's default priority will add.
func (cs Checks) ValidatePodTemplate(r *Request) []Violation {
	workload, is := r.New.(*Workload)
	if !is {
		return nil
	}
	pod, path := workload.Pod()
	if pod == nil {
		return nil
	}
	creation := &Request{Kind: PodKind.WithVersion("v1"), New: pod, Tenant: r.Tenant, Cluster: r.Cluster, Requester: Requester{
		Name:   WorkloadKinds[r.Kind.GroupKind()].Controller(),
		Groups: append(serviceaccount.MakeGroupNames(metav1.NamespaceSystem), user.AllAuthenticated),
	}}
	cs.Mutate(creation)
	violations := cs.Validate(creation).Violations
	for i := range violations {
		violations[i].Field = strings.TrimSuffix(path+violations[i].Field, ".")
	}
	return violations
}
