package harness

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

const egressConfiguration = `apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
- name: cluster
  connection: {proxyProtocol: HTTPConnect, transport: {uds: {udsName: %q}}}
`

// serveEgress simulates the cluster's network. The API server resolves a Service to its cluster IP as
// usual, and asks this tunnel to connect it there, as it would ask Konnectivity.
func (n *node) serveEgress() (apiServerArg string, err error) {
	socket, file := n.cluster.path("egress"), n.cluster.path("egress.yaml")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return "", err
	}
	n.cluster.stops = append(n.cluster.stops, func() { _ = listener.Close() })
	go acceptAll(listener, func(caller *bufferedConn) {
		request, err := http.ReadRequest(caller.reader)
		if err != nil {
			return
		}
		backend, err := n.dialClusterIP(request.RequestURI)
		if err != nil {
			fmt.Fprintf(caller, "HTTP/1.1 503 %v\r\n\r\n", err)
			return
		}
		fmt.Fprint(caller, "HTTP/1.1 200 OK\r\n\r\n")
		splice(caller, backend)
	})
	return "--egress-selector-config-file=" + file, os.WriteFile(file, fmt.Appendf(nil, egressConfiguration, socket), 0o600)
}

func (n *node) dialClusterIP(address string) (net.Conn, error) {
	target, err := netip.ParseAddrPort(address)
	if err != nil {
		return nil, err
	}
	return n.dialService(func(service *corev1.Service) bool {
		return service.Spec.ClusterIP == target.Addr().String()
	}, int32(target.Port()))
}

// dialService connects to the ready Pods of a Service in turn.
func (n *node) dialService(is func(*corev1.Service) bool, port int32) (net.Conn, error) {
	var services corev1.ServiceList
	if err := n.cluster.ClusterAdmin.List(context.Background(), &services); err != nil {
		return nil, err
	}
	var backends []string
	for _, service := range services.Items {
		i := slices.IndexFunc(service.Spec.Ports, func(offered corev1.ServicePort) bool { return offered.Port == port })
		if i < 0 || !is(&service) || len(service.Spec.Selector) == 0 {
			continue
		}
		for _, pod := range n.running() {
			if pod.ready.Load() && pod.Namespace == service.Namespace &&
				labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(pod.Labels)) {
				backends = append(backends, pod.resolve(service.Spec.Ports[i].TargetPort).Address())
			}
		}
	}
	if len(backends) == 0 {
		return nil, errors.New("no ready Pod")
	}
	n.lock.Lock()
	n.turn++
	backend := backends[n.turn%len(backends)]
	n.lock.Unlock()
	return net.Dial("tcp", backend)
}

// bufferedConn keeps what was read ahead of a request.
type bufferedConn struct {
	net.Conn
	reader *bufio.Reader
}

func acceptAll(listener net.Listener, serve func(*bufferedConn)) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer conn.Close()
			serve(&bufferedConn{conn, bufio.NewReader(conn)})
		}()
	}
}

// splice copies both ways until either side closes.
func splice(caller *bufferedConn, backend net.Conn) {
	go func() {
		_, _ = io.Copy(backend, caller.reader)
		_ = backend.Close()
	}()
	_, _ = io.Copy(caller.Conn, backend)
}
