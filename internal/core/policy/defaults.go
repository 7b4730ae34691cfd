package policy

import (
	"cmp"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podresources "k8s.io/component-helpers/resource"
	"k8s.io/utils/ptr"
)

// PendingNodePort stands for a node port that the API server has yet to pick. The validating webhook never sees it,
// since the server rejects a negative port first.
const PendingNodePort = -1

// Default fills in what the API server would before admission, as far as checks read it. It is for a manifest or a
// template, which the server has not seen.
func Default(object metav1.Object) {
	switch object := object.(type) {
	case *corev1.Pod:
		defaultPod(object)
		defaultPodRequests(object)
	case *corev1.Service:
		defaultService(&object.Spec)
	}
}

// AllocatesNodePorts reports whether the API server gives each port of a Service a node port.
func AllocatesNodePorts(spec *corev1.ServiceSpec) bool {
	return spec.Type == corev1.ServiceTypeNodePort ||
		spec.Type == corev1.ServiceTypeLoadBalancer && ptr.Deref(spec.AllocateLoadBalancerNodePorts, true)
}

func defaultService(spec *corev1.ServiceSpec) {
	spec.Type = cmp.Or(spec.Type, corev1.ServiceTypeClusterIP)
	if AllocatesNodePorts(spec) {
		for i := range spec.Ports {
			spec.Ports[i].NodePort = cmp.Or(spec.Ports[i].NodePort, PendingNodePort)
		}
	}
}

// defaultPodRequests gives a Pod that has limits of its own the requests of its containers, or else those limits.
func defaultPodRequests(pod *corev1.Pod) {
	own := pod.Spec.Resources
	if own == nil || len(own.Limits) == 0 {
		return
	}
	requests := corev1.ResourceList{}
	ofContainers := podresources.AggregateContainerRequests(pod, podresources.PodResourcesOptions{})
	for _, layer := range []corev1.ResourceList{own.Limits, ofContainers, own.Requests} {
		for name, amount := range layer {
			if podresources.IsSupportedPodLevelResource(name) {
				requests[name] = amount.DeepCopy()
			}
		}
	}
	own.Requests = requests
}

func defaultPod(pod *corev1.Pod) {
	pod.Spec.SchedulerName = cmp.Or(pod.Spec.SchedulerName, corev1.DefaultSchedulerName)
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			container := &containers[i]
			container.ImagePullPolicy = cmp.Or(container.ImagePullPolicy, defaultPullPolicy(container.Image))
			if requests := container.Resources.Limits.DeepCopy(); len(requests) > 0 {
				maps.Copy(requests, container.Resources.Requests)
				container.Resources.Requests = requests
			}
		}
	}
	for _, volume := range pod.Spec.Volumes {
		if image := volume.Image; image != nil {
			image.PullPolicy = cmp.Or(image.PullPolicy, defaultPullPolicy(image.Reference))
		}
	}
}

func defaultPullPolicy(image string) corev1.PullPolicy {
	name, _, pinned := strings.Cut(image, "@")
	if _, tag, tagged := strings.Cut(name[strings.LastIndex(name, "/")+1:], ":"); tag == "latest" || (!tagged && !pinned) {
		return corev1.PullAlways
	}
	return corev1.PullIfNotPresent
}
