package up

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/cli/up/sandbox"
	"github.com/tenure-project/tenure/internal/cli/up/sandbox/loopback"
	"github.com/tenure-project/tenure/internal/cli/up/sandbox/process"
	"github.com/tenure-project/tenure/internal/kube/await"
	"github.com/tenure-project/tenure/internal/kube/install"
	"github.com/tenure-project/tenure/internal/kube/pki"
	"github.com/tenure-project/tenure/internal/manager"
	"github.com/tenure-project/tenure/internal/proxy"
	"github.com/tenure-project/tenure/internal/proxy/address"
)

const (
	disabledAddress    = "0"
	serviceStopTimeout = 10 * time.Second
)

func (r *run) startManager(ctx context.Context) error {
	if err := r.installer.GrantNetBird(ctx, r.Manager.NetBird.Namespaces); err != nil {
		return err
	}
	var webhookPort, probePort loopback.Port
	config, err := r.accountConfig(ctx, "manager", r.Identity.Manager())
	if err := errors.Join(err, loopback.Assign(&webhookPort, &probePort)); err != nil {
		return err
	}
	options := r.managerOptions(webhookPort, probePort)
	r.launch(ctx, "manager", func(ctx context.Context) error { return manager.Run(ctx, config, options) })
	return await.Success(ctx, "the manager", func(ctx context.Context) error {
		return errors.Join(probePort.CheckReady(ctx), r.installer.CheckActive(ctx, options.ConfigurationName))
	})
}

func (o *Options) managerOptions(webhookPort, probePort loopback.Port) manager.Options {
	options := manager.DefaultOptions()
	options.Features = o.Manager
	options.Namespace, options.ServiceAccount = o.Namespace, o.ServiceAccount
	options.WebhookHost, options.WebhookPort, options.WebhookURL = loopback.Host, int(webhookPort), webhookPort.HTTPS()
	options.Metrics.Addr, options.ProbeAddr = disabledAddress, probePort.Address()
	return options
}

func (r *run) startProxy(ctx context.Context) error {
	var probePort loopback.Port
	ports := []*loopback.Port{&probePort}
	if r.ProxyPort == 0 {
		ports = append(ports, &r.ProxyPort)
	}
	config, err := r.accountConfig(ctx, "proxy", r.Identity.Proxy())
	if err := errors.Join(err, loopback.Assign(ports...)); err != nil {
		return err
	}
	serving, clientCAFile := pki.Files(r.folder.path("proxy")), r.folder.path("proxy-client-ca.crt")
	if err := r.issueProxyCredentials(ctx, serving, clientCAFile); err != nil {
		return err
	}
	options := proxy.DefaultOptions()
	options.Features = r.Proxy
	options.Namespace = r.Namespace
	options.ListenHost, options.ListenPort = loopback.Host, int(r.ProxyPort)
	options.CertFile, options.KeyFile, options.ClientCAFile = serving.Cert(), serving.Key(), clientCAFile
	options.Metrics.Addr, options.ProbeAddr = disabledAddress, probePort.Address()
	options.Audit.LogPath = r.folder.path("audit.log")
	options.Public = address.Options{URL: r.ProxyPort.HTTPS(), CAFile: pki.Files(r.folder.path("users-ca")).Cert()}

	r.undo = append(r.undo, func() error { return r.withdrawAddress(ctx) })
	r.launch(ctx, "proxy", func(ctx context.Context) error { return proxy.Run(ctx, config, options) })
	return await.Success(ctx, "the proxy", probePort.CheckReady)
}

// withdrawAddress keeps a cluster that outlives the run from sending users to a dead port.
func (r *run) withdrawAddress(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), serviceStopTimeout)
	defer cancel()
	err := r.installer.Client.Delete(ctx, address.ConfigMap())
	if utilnet.IsConnectionRefused(err) {
		return nil
	}
	return client.IgnoreNotFound(err)
}

// accountConfig returns a config that acts as the account, and saves it as the kubeconfig of that name.
func (r *run) accountConfig(ctx context.Context, name string, account install.Account) (*rest.Config, error) {
	config, err := r.installer.AccountConfig(ctx, account)
	if err != nil {
		return nil, err
	}
	return config, sandbox.WriteKubeconfig(r.folder.kubeconfig(name), config)
}

// issueProxyCredentials uses the folder's own CA, because an existing cluster does not share its key.
func (r *run) issueProxyCredentials(ctx context.Context, serving pki.Files, clientCAFile string) error {
	authority, err := pki.Files(r.folder.path("users-ca")).Authority("tenure-up")
	if err != nil {
		return err
	}
	pair, err := authority.IssueServer(loopback.Host, "localhost")
	if err != nil {
		return err
	}
	clusterCA, err := r.clusterClientCA(ctx)
	if err != nil {
		return fmt.Errorf("reading the cluster's client CA: %w", err)
	}
	if err := errors.Join(serving.Save(pair), os.WriteFile(clientCAFile, slices.Concat(authority.Cert, clusterCA), 0o600)); err != nil {
		return err
	}

	r.users = map[string]*rest.Config{}
	for _, owner := range exampleOwners {
		pair, err := authority.IssueClient(owner.name, tenantUsersGroup)
		if err != nil {
			return err
		}
		r.users[owner.name] = sandbox.CertificateConfig(r.ProxyPort.HTTPS(), authority.Cert, pair)
		if err := sandbox.WriteKubeconfig(r.folder.kubeconfig(owner.name), r.users[owner.name]); err != nil {
			return err
		}
	}
	return nil
}

// clusterClientCA returns the authority whose client certificates the API server accepts, if any.
// It need not be the one that signed the server's own certificate.
func (r *run) clusterClientCA(ctx context.Context) ([]byte, error) {
	var published corev1.ConfigMap
	key := client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: "extension-apiserver-authentication"}
	err := r.installer.Client.Get(ctx, key, &published)
	return []byte(published.Data["client-ca-file"]), client.IgnoreNotFound(err)
}

// launch runs a service until its undo step stops it, even if the context ends first.
func (r *run) launch(ctx context.Context, name string, serve func(context.Context) error) {
	ctx = logr.NewContext(context.WithoutCancel(ctx), logr.FromContextOrDiscard(ctx).WithName(name))
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		err := serve(ctx)
		if ctx.Err() != nil {
			return
		}
		err = cmp.Or(err, errors.New("it gave no reason"))
		r.fail(fmt.Errorf("the %s stopped: %w. %s", name, err, process.LogTail(r.folder.path(logFile))))
	}()
	r.undo = append(r.undo, func() error {
		cancel()
		select {
		case <-done:
			return nil
		case <-time.After(serviceStopTimeout):
			return fmt.Errorf("the %s did not stop within %s", name, serviceStopTimeout)
		}
	})
}
