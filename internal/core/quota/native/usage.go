// Package native measures an object as Kubernetes' own ResourceQuota does. It is pure: no client and no I/O.
package native

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiquota "k8s.io/apiserver/pkg/quota/v1"
	podresource "k8s.io/component-helpers/resource"
	"k8s.io/utils/ptr"
)

const (
	countPrefix  = "count/"
	limitsPrefix = "limits."
	classInfix   = ".storageclass.storage.k8s.io/"
)

// The resources whose usage depends on their content. Objects of any other are only counted.
var (
	Pods     = schema.GroupResource{Resource: "pods"}
	Services = schema.GroupResource{Resource: "services"}
	Claims   = schema.GroupResource{Resource: "persistentvolumeclaims"}
)

// ReadsContent reports whether Usage needs more than an object's metadata, and so whether an update can change it.
func ReadsContent(of schema.GroupResource) bool { return of == Pods || of == Services || of == Claims }

// UsedBy returns the one resource whose objects take from a limit of that name.
func UsedBy(name corev1.ResourceName) (_ schema.GroupResource, known bool) {
	switch name {
	case corev1.ResourcePods, corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage:
		return Pods, true
	case corev1.ResourceServices, corev1.ResourceServicesLoadBalancers, corev1.ResourceServicesNodePorts:
		return Services, true
	case corev1.ResourcePersistentVolumeClaims, corev1.ResourceRequestsStorage:
		return Claims, true
	case corev1.ResourceConfigMaps, corev1.ResourceSecrets, corev1.ResourceQuotas, corev1.ResourceReplicationControllers:
		return schema.GroupResource{Resource: string(name)}, true
	}
	switch text := string(name); {
	case strings.HasPrefix(text, countPrefix):
		counted := schema.ParseGroupResource(strings.TrimPrefix(text, countPrefix))
		return counted, counted.Resource != "" && !strings.ContainsAny(counted.String(), "*/")
	case strings.Contains(text, classInfix):
		return Claims, true
	default:
		return Pods, apiquota.ContainsPrefix([]string{corev1.DefaultResourceRequestsPrefix, limitsPrefix, corev1.ResourceHugePagesPrefix}, name)
	}
}

// Usage returns all that an object takes, under every name that a limit can have.
func Usage(of schema.GroupResource, object metav1.Object, now time.Time) corev1.ResourceList {
	usage := corev1.ResourceList{corev1.ResourceName(countPrefix + of.String()): count(1)}
	shortName := corev1.ResourceName(of.Resource)
	if user, known := UsedBy(shortName); known && user == of {
		usage[shortName] = count(1)
	}
	switch object := object.(type) {
	case *corev1.Pod:
		if finished(object, now) {
			delete(usage, corev1.ResourcePods)
		} else {
			addPod(usage, object)
		}
	case *corev1.Service:
		addService(usage, &object.Spec)
	case *corev1.PersistentVolumeClaim:
		addClaim(usage, object)
	}
	return usage
}

func count(number int) resource.Quantity {
	return *resource.NewQuantity(int64(number), resource.DecimalSI)
}

func finished(pod *corev1.Pod, now time.Time) bool {
	if deleted, grace := pod.DeletionTimestamp, pod.DeletionGracePeriodSeconds; deleted != nil && grace != nil &&
		now.After(deleted.Add(time.Duration(*grace)*time.Second)) {
		return true
	}
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func addPod(usage corev1.ResourceList, pod *corev1.Pod) {
	options := podresource.PodResourcesOptions{UseStatusResources: true}
	for name, amount := range podresource.PodRequests(pod, options) {
		usage[corev1.DefaultResourceRequestsPrefix+name] = amount
		if isCompute(name) || strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix) {
			usage[name] = amount
		}
	}
	for name, amount := range podresource.PodLimits(pod, options) {
		if isCompute(name) {
			usage[limitsPrefix+name] = amount
		}
	}
}

func isCompute(name corev1.ResourceName) bool {
	return name == corev1.ResourceCPU || name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage
}

func addService(usage corev1.ResourceList, spec *corev1.ServiceSpec) {
	if spec.Type != corev1.ServiceTypeNodePort && spec.Type != corev1.ServiceTypeLoadBalancer {
		return
	}
	if spec.Type == corev1.ServiceTypeLoadBalancer {
		usage[corev1.ResourceServicesLoadBalancers] = count(1)
	}
	nodePorts := 0
	for _, port := range spec.Ports {
		if port.NodePort != 0 || spec.Type == corev1.ServiceTypeNodePort || ptr.Deref(spec.AllocateLoadBalancerNodePorts, true) {
			nodePorts++
		}
	}
	usage[corev1.ResourceServicesNodePorts] = count(nodePorts)
}

func addClaim(usage corev1.ResourceList, claim *corev1.PersistentVolumeClaim) {
	storage := apiquota.Max(claim.Spec.Resources.Requests, claim.Status.AllocatedResources)[corev1.ResourceStorage]
	storage.RoundUp(0)
	usage[corev1.ResourceRequestsStorage] = storage

	class, annotated := claim.Annotations[corev1.BetaStorageClassAnnotation]
	if !annotated {
		class = ptr.Deref(claim.Spec.StorageClassName, "")
	}
	if class != "" {
		prefix := corev1.ResourceName(class + classInfix)
		usage[prefix+corev1.ResourcePersistentVolumeClaims], usage[prefix+corev1.ResourceRequestsStorage] = count(1), storage
	}
}
