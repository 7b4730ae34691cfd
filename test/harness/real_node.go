package harness

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiserver/pkg/authentication/user"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/cli/up/sandbox"
	"github.com/tenure-project/tenure/internal/cli/up/sandbox/process"
	"github.com/tenure-project/tenure/internal/kube/await"
)

const (
	// Registry is reachable only inside the node's network.
	Registry = "localhost:5000"
	// WorkloadImage runs test/node/workload.
	WorkloadImage = Registry + "/workload:1"

	nodeName     = "node"
	nodeIP       = "10.200.0.1"
	apiServiceIP = "10.96.0.1"
)

// nodeFiles configure the node's programs. Each may name {dir}, the cluster's folder, and {bin}, that of the programs.
var nodeFiles = map[string]string{
	"cni/pods.conflist": `{"cniVersion": "1.0.0", "name": "pods", "plugins": [
	{"type": "bridge", "isDefaultGateway": true, "ipam": {"type": "host-local", "subnet": "10.244.0.0/24"}}]}`,

	"containerd.toml": `version = 2
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "` + WorkloadImage + `"
disable_apparmor = true
# Root in a container of its own may lack the right to lower a score.
restrict_oom_score_adj = true
[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "{bin}"
conf_dir = "{dir}/cni"
`,

	"kubelet.yaml": `apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
authentication: {x509: {clientCAFile: "{dir}/ca.crt"}}
authorization: {mode: AlwaysAllow}
cgroupDriver: cgroupfs
failCgroupV1: false
failSwapOn: false
oomScoreAdj: 0
makeIPTablesUtilChains: false
resolvConf: ""
volumePluginDir: /var/lib/volume-plugins
# The disk is the machine's, and may well be nearly full.
evictionHard: {memory.available: 1Mi}
imageGCHighThresholdPercent: 100
`,
}

// NodeCluster is a ChartCluster with a real kubelet, containerd and scheduler in place of the fake node, so the methods that
// look at local processes do not apply. It has no kube-proxy and no DNS: the API server goes straight to a Service's endpoints.
// `make test-node` provides its programs, and runs the test in namespaces of its own.
type NodeCluster struct {
	ChartCluster
	// Tools is the folder that test/node/prepare filled.
	Tools string
}

// Run starts the cluster, runs the tests, and exits. Call it from TestMain.
func (c *NodeCluster) Run(m *testing.M) { c.run(m, c.startWithRealNode) }

func (c *NodeCluster) startWithRealNode(ctx context.Context) error {
	c.Tools = os.Getenv("TENURE_NODE_TOOLS")
	if c.Tools == "" || os.Getenv("TENURE_NODE_ISOLATED") != "true" {
		return errors.New("run these tests with `make test-node`, since a kubelet would otherwise change this machine")
	}
	for _, address := range []string{nodeIP, apiServiceIP} {
		if err := execute(exec.Command("ip", "address", "add", address, "dev", "lo")); err != nil {
			return err
		}
	}
	if err := c.startEmpty(ctx,
		"--enable-aggregator-routing", "--authorization-mode=Node", "--enable-admission-plugins=NodeRestriction"); err != nil {
		return err
	}
	if err := errors.Join(c.serveAPIService(), c.writeNodeFiles(), c.launch("registry", Registry)); err != nil {
		return err
	}
	if err := c.PushImage(filepath.Join(c.Checkout, "test", "node", "workload"), WorkloadImage); err != nil {
		return err
	}
	if err := errors.Join(
		c.launch("containerd", "--config", c.path("containerd.toml")),
		c.launch("kube-scheduler", "--kubeconfig", c.path("scheduler.kubeconfig"), "--leader-elect=false", "--secure-port=0"),
		await.Success(ctx, "containerd", func(context.Context) error { _, err := os.Stat("/run/containerd/containerd.sock"); return err }),
		c.launch("kubelet", "--kubeconfig", c.path("kubelet.kubeconfig"), "--config", c.path("kubelet.yaml"), "--node-ip", nodeIP),
	); err != nil {
		return err
	}
	return await.Success(ctx, "the node", c.openNode)
}

// PushImage builds the image of the main package in a folder, and pushes it to the Registry.
func (c *NodeCluster) PushImage(program, name string) error {
	return execute(exec.Command(filepath.Join(c.Tools, "bin", "image"),
		"-program", program, "-name", name, "-platforms", "linux/"+runtime.GOARCH, "-push"))
}

// serveAPIService lets Pods reach the API server at the address that they are told.
func (c *NodeCluster) serveAPIService() error {
	listener, err := net.Listen("tcp", apiServiceIP+":443")
	if err != nil {
		return err
	}
	go acceptAll(listener, func(caller *bufferedConn) {
		if backend, err := net.Dial("tcp", strings.TrimPrefix(c.ControlPlane.Admin.Host, "https://")); err == nil {
			splice(caller, backend)
		}
	})
	return nil
}

func (c *NodeCluster) writeNodeFiles() error {
	kubelet, kubeletErr := c.ControlPlane.ClientConfig("system:node:"+nodeName, user.NodesGroup)
	scheduler, schedulerErr := c.ControlPlane.ClientConfig(user.KubeScheduler)
	if err := errors.Join(kubeletErr, schedulerErr, os.Mkdir(c.path("cni"), 0o700)); err != nil {
		return err
	}
	failures := []error{
		sandbox.WriteKubeconfig(c.path("kubelet.kubeconfig"), kubelet), sandbox.WriteKubeconfig(c.path("scheduler.kubeconfig"), scheduler),
		os.WriteFile(c.path("ca.crt"), c.ControlPlane.CA.Cert, 0o600),
	}
	places := strings.NewReplacer("{dir}", c.dir, "{bin}", filepath.Join(c.Tools, "bin"))
	for name, text := range nodeFiles {
		failures = append(failures, os.WriteFile(c.path(name), []byte(places.Replace(text)), 0o600))
	}
	return errors.Join(failures...)
}

func (c *NodeCluster) launch(program string, args ...string) error {
	bin := filepath.Join(c.Tools, "bin")
	command := exec.Command(filepath.Join(bin, program), args...)
	command.Env = append(os.Environ(), "PATH="+bin+":"+os.Getenv("PATH"))
	child, err := process.Start(command, c.path(program+".log"))
	if err == nil {
		c.stops = append(c.stops, func() { child.Stop(time.Second) })
	}
	return err
}

// openNode takes the taint off a ready node, since the sandbox runs no node lifecycle controller.
func (c *NodeCluster) openNode(ctx context.Context) error {
	var node corev1.Node
	if err := c.ClusterAdmin.Get(ctx, client.ObjectKey{Name: nodeName}, &node); err != nil {
		return err
	}
	if !slices.ContainsFunc(node.Status.Conditions, func(condition corev1.NodeCondition) bool {
		return condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionTrue
	}) {
		return errors.New("it is not ready")
	}
	return c.ClusterAdmin.patch(ctx, &node, func() { node.Spec.Taints = nil })
}

func execute(command *exec.Cmd) error {
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", command, err, output)
	}
	return nil
}
