package harness

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net/http"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiserver/pkg/util/flushwriter"
	"k8s.io/cri-streaming/pkg/streaming/portforward"
	"k8s.io/cri-streaming/pkg/streaming/remotecommand"
	utilexec "k8s.io/utils/exec"

	"github.com/tenure-project/tenure/internal/cli/up/sandbox/loopback"
)

// Container is what a test's Pod does. Only the parts that the test reaches need be set.
type Container struct {
	// Run serves exec, and attach with no command. It returns the exit status.
	Run func(command []string, streams Streams) int
	// Log writes the log. The context ends when the reader leaves.
	Log func(ctx context.Context, log io.Writer)
	// Accept serves one forwarded connection.
	Accept func(port int32, connection io.ReadWriter)
}

// Streams are those of one exec or attach. One that the client did not ask for is nil.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
	Resizes  <-chan remotecommand.TerminalSize
}

// RunPod creates a Running Pod on a Node of its own, whose kubelet is a fake that lasts until
// the test ends. The fake speaks SPDY, into which the API server translates WebSocket.
func (c *Cluster) RunPod(t *testing.T, namespace string, container Container) *corev1.Pod {
	t.Helper()
	node := &corev1.Node{ObjectMeta: Named(UniqueName("node")), Status: corev1.NodeStatus{
		Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: loopback.Host}},
		DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(c.startKubelet(t, container))}},
	}}
	Must(t, c.ClusterAdmin.Create(t.Context(), node))

	c.EnsureDefaultAccount(t, namespace)
	pod := &corev1.Pod{ObjectMeta: NamedIn(namespace, UniqueName("pod")), Spec: corev1.PodSpec{
		NodeName:   node.Name,
		Containers: []corev1.Container{{Name: "app", Image: "example.com/app", Stdin: true}},
	}}
	Must(t, c.ClusterAdmin.Create(t.Context(), pod))
	pod.Status.Phase = corev1.PodRunning
	Must(t, c.ClusterAdmin.Status().Update(t.Context(), pod))
	return pod
}

func (c *Cluster) startKubelet(t *testing.T, container Container) loopback.Port {
	t.Helper()
	settings := c.servingTLS(t)
	settings.ClientAuth, settings.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
	settings.ClientCAs.AppendCertsFromPEM(c.ControlPlane.CA.Cert)

	stub, routes := kubelet{container}, http.NewServeMux()
	routes.HandleFunc("/exec/", stub.serveCommand)
	routes.HandleFunc("/attach/", stub.serveCommand)
	routes.HandleFunc("/portForward/", stub.servePorts)
	routes.HandleFunc("/containerLogs/", stub.serveLog)
	port, _ := serveTLS(t, 0, settings, routes)
	return port
}

const streamIdleTimeout = 10 * time.Minute

type kubelet struct{ Container }

func (k kubelet) serveCommand(w http.ResponseWriter, request *http.Request) {
	options, err := remotecommand.NewOptions(request)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	remotecommand.ServeExec(w, request, k, "", "", "", request.URL.Query()["command"], options,
		streamIdleTimeout, remotecommand.DefaultStreamCreationTimeout, remotecommand.SupportedStreamingProtocols)
}

func (k kubelet) ExecInContainer(_ context.Context, _, _, _ string, command []string,
	in io.Reader, out, errOut io.WriteCloser, _ bool, resizes <-chan remotecommand.TerminalSize, _ time.Duration,
) error {
	if status := k.Run(command, Streams{In: in, Out: out, Err: errOut, Resizes: resizes}); status != 0 {
		return utilexec.CodeExitError{Err: errors.New("the command failed"), Code: status}
	}
	return nil
}

func (k kubelet) servePorts(w http.ResponseWriter, request *http.Request) {
	portforward.ServePortForward(w, request, k, "", "", &portforward.V4Options{},
		streamIdleTimeout, remotecommand.DefaultStreamCreationTimeout, portforward.SupportedProtocols)
}

func (k kubelet) PortForward(_ context.Context, _, _ string, port int32, connection io.ReadWriteCloser) error {
	k.Accept(port, connection)
	return connection.Close()
}

func (k kubelet) serveLog(w http.ResponseWriter, request *http.Request) {
	k.Log(request.Context(), flushwriter.Wrap(w))
}
