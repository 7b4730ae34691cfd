package plan

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/tenure-project/tenure/api/netbird/v1alpha1"
)

const (
	overlayInterface = "wt0"
	probePort        = 8081
	nonRootUser      = 65532

	stateVolume, socketVolume   = "netbird-state", "netbird-socket"
	accountVolume, readerVolume = "service-account", "netbird-reader"
	readerFolder                = "/var/run/secrets/netbird.io"
)

func (w Workload) proxyContainer(proxy *v1alpha1.ClusterProxy, identityArgs []string) corev1.Container {
	// The last of a repeated flag counts, so the manager's extra ones come first.
	args := slices.Concat([]string{"proxy"}, w.ProxyArgs, []string{
		"--namespace=" + proxy.Namespace,
		"--capsule-configuration-name=" + w.ConfigurationName,
		"--api-server=" + proxy.Spec.APIServer,
		"--netbird-interface=" + overlayInterface,
		"--netbird-management-url=" + w.ManagementURL,
		"--netbird-token-file=" + readerFolder + "/" + TokenField,
	}, identityArgs)
	for i, arg := range args {
		args[i] = literal(arg)
	}
	get := func(path string) corev1.ProbeHandler {
		return corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: path, Port: intstr.FromInt32(probePort)}}
	}
	return corev1.Container{
		Name: "proxy", Image: w.ProxyImage, Args: args,
		Resources:      requests("100m", "128Mi"),
		ReadinessProbe: probe(get("/readyz"), 3),
		LivenessProbe:  probe(get("/healthz"), 12),
		SecurityContext: &corev1.SecurityContext{
			RunAsNonRoot: new(true), RunAsUser: new(int64(nonRootUser)), RunAsGroup: new(int64(nonRootUser)),
			AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true),
			Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
		VolumeMounts: []corev1.VolumeMount{
			{Name: accountVolume, MountPath: "/var/run/secrets/kubernetes.io/serviceaccount", ReadOnly: true},
			{Name: readerVolume, MountPath: readerFolder, ReadOnly: true},
		},
	}
}

func volumes(proxy *v1alpha1.ClusterProxy) []corev1.Volume {
	return []corev1.Volume{
		{Name: stateVolume, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
		{Name: socketVolume, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
		{Name: readerVolume, VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: ChildName(proxy)}}},
		{Name: accountVolume, VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{
			{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{Path: corev1.ServiceAccountTokenKey}},
			{ConfigMap: &corev1.ConfigMapProjection{LocalObjectReference: corev1.LocalObjectReference{Name: "kube-root-ca.crt"}}},
			{DownwardAPI: &corev1.DownwardAPIProjection{Items: []corev1.DownwardAPIVolumeFile{
				{Path: corev1.ServiceAccountNamespaceKey, FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.namespace"}},
			}}},
		}}}},
	}
}

// clientContainer is the official client, as a sidecar that outlives the proxy.
func (w Workload) clientContainer(proxy *v1alpha1.ClusterProxy, key *v1alpha1.SetupKey) corev1.Container {
	security := &corev1.SecurityContext{RunAsUser: new(int64(0)), ReadOnlyRootFilesystem: new(true)}
	if proxy.Spec.Privileged {
		security.Privileged = new(true)
	} else {
		security.AllowPrivilegeEscalation = new(false)
		security.Capabilities = &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}, Add: []corev1.Capability{"NET_ADMIN", "NET_RAW"}}
	}
	check := func(what string) corev1.ProbeHandler {
		return corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"netbird", "status", "--check", what}}}
	}
	return corev1.Container{
		Name: "netbird", Image: w.ClientImage, RestartPolicy: new(corev1.ContainerRestartPolicyAlways),
		Env: []corev1.EnvVar{
			{Name: "NB_SETUP_KEY", ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{
				LocalObjectReference: corev1.LocalObjectReference{Name: KeySecretName(key.Name)}, Key: KeyField,
			}}},
			{Name: "NB_MANAGEMENT_URL", Value: literal(w.ManagementURL)},
			{Name: "NB_HOSTNAME", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.name"}}},
			{Name: "NB_EXTRA_DNS_LABELS", Value: DNSLabel(proxy)},
			{Name: "NB_INTERFACE_NAME", Value: overlayInterface},
			{Name: "NB_DISABLE_DNS", Value: "true"},
			// A pushed route could divert API traffic, or widen the addresses that a peer may send from.
			{Name: "NB_DISABLE_CLIENT_ROUTES", Value: "true"},
			{Name: "NB_DISABLE_SERVER_ROUTES", Value: "true"},
			{Name: "NB_DISABLE_IPV6", Value: "true"},
			{Name: "NB_LOG_FILE", Value: "console"},
			{Name: "NB_DAEMON_ADDR", Value: "unix:///var/run/netbird/netbird.sock"},
			{Name: "NB_DISABLE_SSH_CONFIG", Value: "true"},
		},
		Resources:    requests("50m", "64Mi"),
		StartupProbe: probe(check("startup"), 60),
		// NetBird deletes a peer that was offline for ten minutes. Only this check then fails, and only a restart enrols it again.
		LivenessProbe: probe(check("ready"), 6),
		Lifecycle: &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{
			Exec: &corev1.ExecAction{Command: []string{"sh", "-c", LeaveScript(proxyPort)}},
		}},
		SecurityContext: security,
		VolumeMounts: []corev1.VolumeMount{
			{Name: stateVolume, MountPath: "/var/lib/netbird"}, {Name: socketVolume, MountPath: "/var/run/netbird"},
		},
	}
}

// LeaveScript takes the peer out of NetBird's DNS as soon as nothing listens on a port. One that merely goes offline
// stays there for minutes. In /proc/net/tcp, the state 0A is that of a listener.
func LeaveScript(port int) string {
	return fmt.Sprintf("while grep -q ':%04X 00000000:0000 0A' /proc/net/tcp; do sleep 0.1; done; netbird deregister", port)
}

// probe sets every number, because Repair would treat a zero as the desired value and not as unset.
func probe(handler corev1.ProbeHandler, failures int32) *corev1.Probe {
	return &corev1.Probe{ProbeHandler: handler, PeriodSeconds: 5, TimeoutSeconds: 5, SuccessThreshold: 1, FailureThreshold: failures}
}

func requests(cpu, memory string) corev1.ResourceRequirements {
	return corev1.ResourceRequirements{Requests: corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory),
	}}
}

// literal keeps the kubelet from expanding $(NAME).
func literal(text string) string { return strings.ReplaceAll(text, "$", "$$") }
