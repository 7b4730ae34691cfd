// Package netbird tests the controllers of the netbird.io kinds, between a real API server and a NetBird account.
//
// The account is a fake, unless the environment names a real one:
//
//	TENURE_NETBIRD_URL               the management server
//	TENURE_NETBIRD_TOKEN_FILE        an administrator's token
//	TENURE_NETBIRD_PROXY_TOKEN_FILE  a read-only service user's token
//
// Use a new account that nothing depends on: the tests expect its policy Default, and switch it off for a while.
package netbird

import (
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/tenure-project/tenure/internal/netbird/management"
	"github.com/tenure-project/tenure/test/fakes/fakenetbird"
	"github.com/tenure-project/tenure/test/harness"
)

// The namespaces in which the manager honours the kinds.
const (
	home    = "netbird"
	annex   = "netbird-annex"
	granted = "netbird-given-to-a-tenant"
)

var (
	cluster harness.Cluster
	// link is between the manager and the account.
	link   *recorder
	target account
	fake   = fakenetbird.New()
)

type account struct{ url, token, proxyToken string }

func TestMain(m *testing.M) {
	var err error
	target, err = chooseAccount()
	if err != nil {
		log.Fatal(err)
	}
	link, err = newRecorder(target)
	if err != nil {
		log.Fatal(err)
	}
	cluster.Run(m, harness.Options{WithoutProxies: true, LoneManager: true, NetBird: &harness.NetBird{
		ManagementURL: link.url, Token: fakenetbird.WriteToken, ProxyToken: fakenetbird.ReadToken,
		Namespaces: []string{home, annex, granted},
	}})
}

func chooseAccount() (chosen account, err error) {
	chosen.url = os.Getenv("TENURE_NETBIRD_URL")
	if chosen.url == "" {
		return account{httptest.NewServer(fake).URL, fakenetbird.WriteToken, fakenetbird.ReadToken}, nil
	}
	if err := management.CheckURL(chosen.url); err != nil {
		return chosen, err
	}
	chosen.token, err = management.ReadToken(os.Getenv("TENURE_NETBIRD_TOKEN_FILE"))
	if err != nil {
		return chosen, err
	}
	chosen.proxyToken, err = management.ReadToken(os.Getenv("TENURE_NETBIRD_PROXY_TOKEN_FILE"))
	return chosen, err
}

// dashboard returns an administrator's own client of the account, which the recorder does not see.
func dashboard(t *testing.T) *management.Client {
	t.Helper()
	file := filepath.Join(t.TempDir(), "token")
	harness.Must(t, os.WriteFile(file, []byte(target.token), 0o600))
	client, err := management.New(target.url, file)
	harness.Must(t, err)
	return client
}
