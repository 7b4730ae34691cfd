package overlay_test

import (
	"errors"
	"net/http"
	"net/netip"
	"os"
	"syscall"
	"testing"

	"github.com/tenure-project/tenure/test/harness"
)

func TestAPeersAddressOnAnotherInterfaceIsRefused(t *testing.T) {
	t.Parallel()
	n := newNetwork(t)
	harness.Must(t, n.get(t, "/version", nil, http.StatusOK))

	// The same two addresses now meet over the cable, outside the tunnel.
	n.laptop.route(t, proxyAddress, cable)
	n.pod.route(t, laptopAddress, cable)
	n.pod.must(t, func() error { return os.WriteFile("/proc/sys/net/ipv4/conf/all/rp_filter", []byte("0"), 0) })

	// A listener that is bound to the address alone is fooled.
	naive := n.pod.listen(t, netip.AddrPortFrom(proxyAddress, 8443).String())
	conn, err := n.laptop.dialFrom(laptopAddress)(t.Context(), "tcp", naive.Addr().String())
	harness.Must(t, err)
	defer conn.Close()
	accepted, err := naive.Accept()
	harness.Must(t, err)
	defer accepted.Close()
	harness.Must(t, harness.Equal(netip.MustParseAddrPort(accepted.RemoteAddr().String()).Addr().String(), laptopAddress.String()))

	if err := n.get(t, "/version", nil, http.StatusOK); !errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("want the connection refused, got %v", err)
	}
}

func TestAProcessBesideTheProxyIsRefused(t *testing.T) {
	t.Parallel()
	n := newNetwork(t, "--netbird-setup-key-groups=group-all")
	harness.Must(t, n.get(t, "/version", nil, http.StatusOK))
	if err := expect(t, n.pod.client(proxyAddress), n.config().Host+"/version", nil, http.StatusOK); err == nil {
		t.Error("it was served as the proxy's own peer")
	}
	if err := expect(t, n.pod.client(netip.IPv4Unspecified()), "https://127.0.0.1:9001/_healthz", nil, http.StatusOK); !errors.Is(err,
		syscall.ECONNREFUSED) {
		t.Errorf("want no other listener, got %v", err)
	}
}

func TestTheProxyBindsAgainAfterAReconnect(t *testing.T) {
	t.Parallel()
	n := newNetwork(t)
	harness.Must(t, n.get(t, "/version", nil, http.StatusOK))
	n.pod.connect(t, n.laptop)
	n.laptop.connect(t, n.pod)
	harness.Eventually(t, func() error { return n.get(t, "/version", nil, http.StatusOK) })
}
