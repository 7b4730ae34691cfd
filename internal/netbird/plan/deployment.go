package plan

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/tenure-project/tenure/api/netbird/v1alpha1"
)

const (
	// enrolmentAnnotation changes with the key and its groups. NetBird applies those only when a peer enrols, so the
	// pods must be replaced.
	enrolmentAnnotation = "netbird.io/enrolment"
	// templateAnnotation is a hash of the pod spec. Without it, a field that was removed would look like an API server default.
	templateAnnotation = "netbird.io/template"
)

// Workload is what the manager's flags say about every proxy's pods.
type Workload struct {
	ManagementURL           string
	ProxyImage, ClientImage string
	ConfigurationName       string
	ProxyArgs               []string
}

// Deployment returns the spec that runs a proxy, whose key must be ready.
func (w Workload) Deployment(proxy *v1alpha1.ClusterProxy, key *v1alpha1.SetupKey, identityArgs []string) appsv1.DeploymentSpec {
	selector := &metav1.LabelSelector{MatchLabels: Labels(proxy)}
	pod := corev1.PodSpec{
		ServiceAccountName: proxy.Spec.ServiceAccountName,
		// The token is mounted in the proxy alone.
		AutomountServiceAccountToken: new(false),
		EnableServiceLinks:           new(false),
		NodeSelector:                 map[string]string{corev1.LabelOSStable: "linux"},
		SecurityContext: &corev1.PodSecurityContext{
			// The proxy listens on 443 without being root.
			Sysctls:        []corev1.Sysctl{{Name: "net.ipv4.ip_unprivileged_port_start", Value: "0"}},
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
		TopologySpreadConstraints: []corev1.TopologySpreadConstraint{{
			MaxSkew: 1, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.ScheduleAnyway, LabelSelector: selector,
		}},
		InitContainers: []corev1.Container{w.clientContainer(proxy, key)},
		Containers:     []corev1.Container{w.proxyContainer(proxy, identityArgs)},
		Volumes:        volumes(proxy),
	}
	return appsv1.DeploymentSpec{Replicas: proxy.Spec.Replicas, Selector: selector, Template: corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: Labels(proxy), Annotations: map[string]string{
			enrolmentAnnotation: digest(key.Status.SetupKeyID + " " + strings.Join(key.Status.AutoGroupIDs, " ")),
			templateAnnotation:  digest(encode(&pod)),
		}},
		Spec: pod,
	}}
}

// Labels returns the labels of a proxy's children and pods.
func Labels(proxy *v1alpha1.ClusterProxy) map[string]string {
	return map[string]string{"app.kubernetes.io/name": "clusterproxy", "app.kubernetes.io/instance": proxy.Name}
}

// Repair makes a stored spec the desired one, unless it differs only by what the API server fills in.
func Repair(stored *appsv1.DeploymentSpec, desired appsv1.DeploymentSpec) {
	have, want := stored.Template.Spec, desired.Template.Spec
	if equality.Semantic.DeepDerivative(desired, *stored) &&
		nothingAdded(have.InitContainers, want.InitContainers) && nothingAdded(have.Containers, want.Containers) {
		return
	}
	// Losing the annotation of `kubectl rollout restart` would restart the pods again.
	desired.Template.Annotations = labels.Merge(stored.Template.Annotations, desired.Template.Annotations)
	stored.Replicas, stored.Selector, stored.Template, stored.Paused = desired.Replicas, desired.Selector, desired.Template, false
}

// nothingAdded covers what DeepDerivative overlooks. One more flag or variable can switch off the overlay's firewall.
func nothingAdded(have, want []corev1.Container) bool {
	return slices.EqualFunc(have, want, func(a, b corev1.Container) bool {
		return len(a.Command) == len(b.Command) && len(a.Args) == len(b.Args) && len(a.Env) == len(b.Env) && len(a.EnvFrom) == len(b.EnvFrom) &&
			len(a.VolumeMounts) == len(b.VolumeMounts) && equality.Semantic.DeepEqual(a.SecurityContext, b.SecurityContext)
	})
}

// encode uses JSON, which stays the same when Kubernetes gains a field, so that an upgrade alone replaces no pod.
func encode(pod *corev1.PodSpec) string {
	// A PodSpec holds nothing that JSON cannot express.
	encoded, _ := json.Marshal(pod)
	return string(encoded)
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:8])
}
