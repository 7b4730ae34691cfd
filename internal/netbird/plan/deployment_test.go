package plan

import (
	"maps"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/tenure-project/tenure/api/netbird/v1alpha1"
)

var workload = Workload{
	ManagementURL: "https://netbird.example", ProxyImage: "tenure:1", ClientImage: "netbird:1", ConfigurationName: "main", ProxyArgs: []string{"--enable-reflector"},
}

func enrolled(id string, groups ...string) *v1alpha1.SetupKey {
	key := &v1alpha1.SetupKey{Status: v1alpha1.SetupKeyStatus{SetupKeyID: id, AutoGroupIDs: groups}}
	key.Name = "clusterproxy-demo"
	return key
}

func TestThePodsRunTheProxyBesideTheClient(t *testing.T) {
	pod := workload.Deployment(declaredProxy(), enrolled("k"), []string{"--netbird-prefix=$(HOME)"}).Template.Spec
	proxy, client := pod.Containers[0], pod.InitContainers[0]
	equal(t, "images", []string{proxy.Image, client.Image}, []string{"tenure:1", "netbird:1"})
	equal(t, "args", proxy.Args, []string{
		"proxy", "--enable-reflector", "--namespace=home", "--capsule-configuration-name=main", "--api-server=https://api.example", "--netbird-interface=wt0",
		"--netbird-management-url=https://netbird.example", "--netbird-token-file=/var/run/secrets/netbird.io/api-key", "--netbird-prefix=$$(HOME)",
	})
	env := map[string]string{}
	for _, variable := range client.Env {
		env[variable.Name] = variable.Value
	}
	equal(t, "server", env["NB_MANAGEMENT_URL"], "https://netbird.example")
	equal(t, "label", env["NB_EXTRA_DNS_LABELS"], "prod.netbird-kubeapi-proxy")
	equal(t, "key", client.Env[0].ValueFrom.SecretKeyRef.Name, "setup-key-clusterproxy-demo")
	for _, unsafe := range []string{"NB_DISABLE_FIREWALL", "NB_BLOCK_INBOUND", "NB_USE_NETSTACK_MODE"} {
		equal(t, unsafe, env[unsafe], "")
	}
	equal(t, "sidecar", *client.RestartPolicy, corev1.ContainerRestartPolicyAlways)
	equal(t, "liveness", client.LivenessProbe.Exec.Command, []string{"netbird", "status", "--check", "ready"})
	equal(t, "leaving", client.Lifecycle.PreStop.Exec.Command, []string{"sh", "-c", LeaveScript(443)})
	equal(t, "sysctls", pod.SecurityContext.Sysctls, []corev1.Sysctl{{Name: "net.ipv4.ip_unprivileged_port_start", Value: "0"}})
}

func TestEachContainerHasOnlyItsOwnPowers(t *testing.T) {
	declared := declaredProxy()
	pod := workload.Deployment(declared, enrolled("k"), nil).Template.Spec
	proxy, client := pod.Containers[0], pod.InitContainers[0]
	equal(t, "host network, or a token in every container", pod.HostNetwork || *pod.AutomountServiceAccountToken, false)
	for _, mount := range client.VolumeMounts {
		equal(t, mount.Name+" is shared", slices.ContainsFunc(proxy.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == mount.Name }), false)
	}
	equal(t, "capabilities", client.SecurityContext.Capabilities.Add, []corev1.Capability{"NET_ADMIN", "NET_RAW"})
	equal(t, "privileged", client.SecurityContext.Privileged, nil)
	equal(t, "non-root", *proxy.SecurityContext.RunAsNonRoot, true)

	declared.Spec.Privileged = true
	pod = workload.Deployment(declared, enrolled("k"), nil).Template.Spec
	equal(t, "the client, on request", pod.InitContainers[0].SecurityContext.Privileged, new(true))
	equal(t, "the proxy, never", pod.Containers[0].SecurityContext, proxy.SecurityContext)
}

func TestThePodsAreReplacedWithTheKeyOrItsGroups(t *testing.T) {
	annotations := func(key *v1alpha1.SetupKey) map[string]string {
		return workload.Deployment(declaredProxy(), key, nil).Template.Annotations
	}
	before := annotations(enrolled("k", "1"))
	equal(t, "no change", maps.Equal(before, annotations(enrolled("k", "1"))), true)
	equal(t, "another key", maps.Equal(before, annotations(enrolled("l", "1"))), false)
	equal(t, "another group", maps.Equal(before, annotations(enrolled("k", "2"))), false)
}

func TestRepair(t *testing.T) {
	type spec = appsv1.DeploymentSpec
	desired := workload.Deployment(declaredProxy(), enrolled("k"), nil)
	for name, c := range map[string]struct {
		edit  func(*spec, *corev1.Container)
		stays bool
	}{
		"defaults": {func(s *spec, c *corev1.Container) {
			s.Template.Spec.DNSPolicy, c.ImagePullPolicy = "ClusterFirst", "IfNotPresent"
		}, true},
		"a restart":      {func(s *spec, _ *corev1.Container) { s.Template.Annotations["restartedAt"] = "now" }, true},
		"scaled":         {func(s *spec, _ *corev1.Container) { *s.Replicas = 0 }, false},
		"paused":         {func(s *spec, _ *corev1.Container) { s.Paused = true }, false},
		"host network":   {func(s *spec, _ *corev1.Container) { s.Template.Spec.HostNetwork = true }, false},
		"another image":  {func(_ *spec, c *corev1.Container) { c.Image = "x" }, false},
		"a further flag": {func(_ *spec, c *corev1.Container) { c.Args = append(c.Args, "--netbird-prefix=") }, false},
		"privileged":     {func(_ *spec, c *corev1.Container) { c.SecurityContext.Privileged = new(true) }, false},
		"a further helper": {func(s *spec, c *corev1.Container) {
			s.Template.Spec.Containers = append(s.Template.Spec.Containers, *c)
		}, false},
	} {
		stored, want := desired.DeepCopy(), &desired
		c.edit(stored, &stored.Template.Spec.Containers[0])
		if c.stays {
			want = stored.DeepCopy()
		}
		Repair(stored, *desired.DeepCopy())
		equal(t, name, stored, want)
	}
}
