package up

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"

	registration "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/up/sandbox/loopback"
	"github.com/tenure-project/tenure/internal/kube/install"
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

// checkVacant fails if another manager has the cluster, whether or not it is up. Only a killed `tenure up` has left it for good.
func checkVacant(ctx context.Context, c client.Reader) error {
	var published registration.ValidatingWebhookConfigurationList
	if err := c.List(ctx, &published, client.MatchingLabels{v1beta2.CreatedByLabel: install.WebhookCreator}); err != nil {
		return fmt.Errorf("looking for another manager: %w", err)
	}
	for _, configuration := range published.Items {
		if len(configuration.Webhooks) > 0 && !isAbandoned(ctx, configuration.Webhooks[0]) {
			return fmt.Errorf("another Tenure or Capsule manages this cluster, by the webhook configuration %s", configuration.Name)
		}
	}
	var binding rbacv1.ClusterRoleBinding
	if err := c.Get(ctx, client.ObjectKey{Name: install.ManagerRole}, &binding); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("looking for another manager: %w", err)
	}
	if release := binding.Annotations["meta.helm.sh/release-name"]; release != "" {
		return fmt.Errorf("the Helm release %s manages this cluster", release)
	}
	return nil
}

// isAbandoned reports whether a webhook is Tenure's, at a port of this machine where nothing listens.
func isAbandoned(ctx context.Context, webhook registration.ValidatingWebhook) bool {
	address, err := url.Parse(ptr.Deref(webhook.ClientConfig.URL, ""))
	if err != nil || address.Hostname() != loopback.Host || !strings.HasSuffix(webhook.Name, install.WebhookSuffix) {
		return false
	}
	connection, err := new(net.Dialer).DialContext(ctx, "tcp", address.Host)
	if err == nil {
		_ = connection.Close() // Nothing was sent.
	}
	return errors.Is(err, syscall.ECONNREFUSED)
}
