// Package kubeconfig finds the proxy, and writes kubeconfigs that go through it.
package kubeconfig

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/proxy/address"
)

// Proxy is where the proxy is. Without an Authority, the system's own are trusted.
type Proxy struct {
	Server    string
	Authority []byte
}

var errUnpublished = errors.New("the cluster does not say where its proxy is; name it with --server and --certificate-authority, " +
	"or ask an administrator to set the chart's value proxy.url")

// Find fills in from the cluster what is not given.
func Find(ctx context.Context, cluster client.Reader, given Proxy) (Proxy, error) {
	published := address.ConfigMap()
	if given.Server == "" || given.Authority == nil {
		err := cluster.Get(ctx, client.ObjectKeyFromObject(published), published)
		if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
			return given, fmt.Errorf("reading the ConfigMap %s: %w", client.ObjectKeyFromObject(published), err)
		}
	}
	if given.Authority == nil {
		given.Authority = []byte(published.Data[address.AuthorityKey])
	}
	given.Server = cmp.Or(given.Server, published.Data[address.ServerKey])
	if given.Server == "" {
		return given, errUnpublished
	}
	if err := address.CheckURL(given.Server); err != nil {
		return given, fmt.Errorf("the proxy's address %w", err)
	}
	return given, nil
}

// Config returns a config for the proxy with the credential of another. It always verifies the server.
func (p Proxy) Config(from *rest.Config) *rest.Config {
	config := rest.CopyConfig(from)
	config.Host, config.CAData = p.Server, p.Authority
	config.CAFile, config.ServerName, config.Insecure = "", "", false
	return config
}
