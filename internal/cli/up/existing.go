package up

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// loadExistingCluster reads the kubeconfig of a control plane that someone else runs. It also returns the current context alone,
// with the files that it names read in.
func loadExistingCluster(path string) (*rest.Config, *clientcmdapi.Config, error) {
	file, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: path}).Load()
	if err != nil {
		return nil, nil, err
	}
	if err := clientcmdapi.MinifyConfig(file); err != nil {
		return nil, nil, err
	}
	if err := clientcmdapi.FlattenConfig(file); err != nil {
		return nil, nil, err
	}
	admin, err := clientcmd.NewDefaultClientConfig(*file, nil).ClientConfig()
	if err != nil {
		return nil, nil, err
	}
	admin.QPS = -1

	server, _, err := rest.DefaultServerUrlFor(admin)
	if err != nil {
		return nil, nil, err
	}
	interfaces, err := net.InterfaceAddrs()
	if err != nil {
		return nil, nil, err
	}
	if !isThisMachine(server.Hostname(), interfaces) {
		return nil, nil, fmt.Errorf("its server, %s, is not on this machine and could not reach the webhooks; "+
			"it must be localhost or an IP address of this machine", server.Host)
	}
	return admin, file, nil
}

// isThisMachine resolves no names: a mistake here would install dead webhooks in someone's cluster.
func isThisMachine(host string, interfaces []net.Addr) bool {
	ip, err := netip.ParseAddr(host)
	if err != nil {
		return strings.EqualFold(host, "localhost")
	}
	return ip.IsLoopback() || ip.IsUnspecified() || slices.ContainsFunc(interfaces, func(address net.Addr) bool {
		own, err := netip.ParsePrefix(address.String())
		return err == nil && own.Addr() == ip
	})
}
