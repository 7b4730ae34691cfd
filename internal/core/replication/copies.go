package replication

import (
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// sourceKeys are the labels and annotations that describe one object and not its content. One that ends in "/" is a prefix.
var sourceKeys = []string{
	// A tool that finds its mark on a copy would prune it, or claim it.
	"app.kubernetes.io/instance", "app.kubernetes.io/managed-by", "applyset.kubernetes.io/", "argocd.argoproj.io/", "meta.helm.sh/",
	"helm.sh/", "kustomize.toolkit.fluxcd.io/", "helm.toolkit.fluxcd.io/", "fluxcd.io/", "kapp.k14s.io/", "config.k8s.io/",
	"configsync.gke.io/", "configmanagement.gke.io/", "objectset.rio.cattle.io/", "tanka.dev/",
	// Kubernetes' controllers write these.
	"pv.kubernetes.io/", "volume.kubernetes.io/", "volume.beta.kubernetes.io/storage-provisioner", "deployment.kubernetes.io/",
	"deprecated.daemonset.template.generation", "batch.kubernetes.io/", "controller-uid", "endpoints.kubernetes.io/",
	corev1.ServiceAccountUIDKey, "kubernetes.io/legacy-token-last-used", "kubernetes.io/legacy-token-invalid-since",
}

// allocated takes out of an object of some kinds what the cluster has allocated to it.
var allocated = map[string]func(object map[string]any){
	"Service": func(object map[string]any) {
		if address, _, _ := unstructured.NestedString(object, "spec", "clusterIP"); address != corev1.ClusterIPNone {
			drop(object, "spec", "clusterIP", "clusterIPs")
		}
		drop(object, "spec", "healthCheckNodePort")
		ports, _, _ := unstructured.NestedFieldNoCopy(object, "spec", "ports")
		list, _ := ports.([]any)
		for _, port := range list {
			fields, _ := port.(map[string]any)
			delete(fields, "nodePort")
		}
	},
	"PersistentVolumeClaim": func(object map[string]any) { drop(object, "spec", "volumeName") },
	"Pod":                   func(object map[string]any) { drop(object, "spec", "nodeName", "ephemeralContainers") },
	"ServiceAccount":        func(object map[string]any) { delete(object, "secrets") },
	"Secret": func(object map[string]any) {
		if object["type"] == string(corev1.SecretTypeServiceAccountToken) {
			drop(object, "data", corev1.ServiceAccountTokenKey, corev1.ServiceAccountRootCAKey, corev1.ServiceAccountNamespaceKey)
		}
	},
	"Job.batch": func(object map[string]any) {
		if manual, _, _ := unstructured.NestedBool(object, "spec", "manualSelector"); !manual {
			drop(object, "spec", "selector")
			drop(object, "spec.template.metadata.labels", batchv1.ControllerUidLabel, "controller-uid")
		}
	},
}

func drop(object map[string]any, parent string, fields ...string) {
	for _, field := range fields {
		unstructured.RemoveNestedField(object, append(strings.Split(parent, "."), field)...)
	}
}

// copyOf returns an object without what belongs to it alone, and without the labels by which a selector found it.
func copyOf(source *unstructured.Unstructured, selector *metav1.LabelSelector) *unstructured.Unstructured {
	copied := source.DeepCopy()
	drop(copied.Object, "metadata", "finalizers", "generateName", "selfLink")
	for field, entries := range map[string]map[string]string{"labels": source.GetLabels(), "annotations": source.GetAnnotations()} {
		for key := range entries {
			if slices.Contains(sourceKeys, key) || slices.Contains(sourceKeys, key[:strings.IndexByte(key, '/')+1]) {
				drop(copied.Object, "metadata."+field, key)
			}
		}
	}
	if strip := allocated[source.GroupVersionKind().GroupKind().String()]; strip != nil {
		strip(copied.Object)
	}
	if selector != nil {
		for key := range selector.MatchLabels {
			drop(copied.Object, "metadata.labels", key)
		}
		for _, term := range selector.MatchExpressions {
			drop(copied.Object, "metadata.labels", term.Key)
		}
	}
	return copied
}
