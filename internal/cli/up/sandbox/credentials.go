package sandbox

import (
	"errors"

	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/tenure-project/tenure/internal/cli/up/sandbox/loopback"
	"github.com/tenure-project/tenure/internal/kube/pki"
)

// The key pairs in the folder. There are three CAs, so that a user's certificate can
// neither reach etcd nor pose as the front proxy, whose identity headers are trusted.
const (
	clusterCA        = "ca"
	etcdCA           = "etcd-ca"
	frontProxyCA     = "front-proxy-ca"
	tokenSigner      = "service-accounts"
	apiServerServing = "apiserver"
	kubeletClient    = "kubelet-client"
	etcdServing      = "etcd"
	etcdClient       = "etcd-client"
	frontProxyClient = "front-proxy-client"
)

const controllerManagerKubeconfig = "controller-manager.kubeconfig"

func (c *ControlPlane) keys(name string) pki.Files { return pki.Files(c.path("pki", name)) }

// issueCredentials keeps the authorities and the token key of earlier runs, and renews the rest.
func (c *ControlPlane) issueCredentials() error {
	authorities := map[string]pki.KeyPair{}
	for _, name := range []string{clusterCA, etcdCA, frontProxyCA, tokenSigner} {
		authority, err := c.keys(name).Authority("tenure-sandbox-" + name)
		if err != nil {
			return err
		}
		authorities[name] = authority
	}
	c.CA = authorities[clusterCA]

	saveAs := func(name string) func(pki.KeyPair, error) error {
		return func(pair pki.KeyPair, err error) error {
			if err != nil {
				return err
			}
			return c.keys(name).Save(pair)
		}
	}
	if err := errors.Join(
		saveAs(apiServerServing)(c.CA.IssueServer(append([]string{loopback.Host, "localhost"}, c.options.Hosts...)...)),
		saveAs(kubeletClient)(c.CA.IssueClient("kube-apiserver-kubelet-client")),
		saveAs(etcdServing)(authorities[etcdCA].IssueServer(loopback.Host)),
		saveAs(etcdClient)(authorities[etcdCA].IssueClient("kube-apiserver")),
		saveAs(frontProxyClient)(authorities[frontProxyCA].IssueClient(frontProxyClient)),
	); err != nil {
		return err
	}

	controllerManager, err := c.ClientConfig(user.KubeControllerManager)
	if err != nil {
		return err
	}
	if err := WriteKubeconfig(c.path(controllerManagerKubeconfig), controllerManager); err != nil {
		return err
	}
	c.Admin, err = c.ClientConfig("admin", user.SystemPrivilegedGroup)
	return err
}
