package harness

import (
	"context"
	"errors"
	"os"
	"strings"
)

// NetBird turns on the controllers of the netbird.io kinds.
type NetBird struct {
	ManagementURL     string
	Token, ProxyToken string
	// Namespaces are created.
	Namespaces []string
}

// NetBirdProxyTokenFile returns the file from which the managers read the token for proxies.
func (c *Cluster) NetBirdProxyTokenFile() string { return c.path("netbird-proxy-token") }

// prepareNetBird returns the managers' flags.
func (c *Cluster) prepareNetBird(ctx context.Context, account *NetBird) ([]string, error) {
	if account == nil {
		return nil, nil
	}
	tokenFile := c.path("netbird-token")
	flags := []string{
		"--netbird-management-url", account.ManagementURL, "--netbird-namespaces", strings.Join(account.Namespaces, ","),
		"--netbird-token-file", tokenFile, "--netbird-proxy-token-file", c.NetBirdProxyTokenFile(),
	}
	return flags, errors.Join(
		os.WriteFile(tokenFile, []byte(account.Token), 0o600),
		os.WriteFile(c.NetBirdProxyTokenFile(), []byte(account.ProxyToken), 0o600),
		c.installer.GrantNetBird(ctx, account.Namespaces),
	)
}
