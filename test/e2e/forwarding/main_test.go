// Package forwarding tests how the proxy identifies callers, passes their requests on, and is operated.
package forwarding

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/rest"

	"github.com/tenure-project/tenure/test/harness"
)

var cluster harness.Cluster

// danaToken is listed in testdata/tokens.csv. It reads differently in the two base64 alphabets.
const danaToken = "dana~~~???>>>~~~???"

func TestMain(m *testing.M) {
	// The API server shares the working folder of the tests.
	cluster.Run(m, harness.Options{APIServerArgs: []string{"--token-auth-file=testdata/tokens.csv"}})
}

// newAccount returns a ServiceAccount of the team's namespace, and its binding to a ClusterRole there.
func newAccount(t *testing.T, m harness.Team, role string) (*harness.User, *rbacv1.RoleBinding) {
	t.Helper()
	account := cluster.ServiceAccount(t, m.Namespace.Name, harness.UniqueName("robot"))
	return account, bind(t, m, account, role)
}

// bind gives the user a ClusterRole in the team's namespace, and waits until it is in force.
func bind(t *testing.T, m harness.Team, user *harness.User, role string) *rbacv1.RoleBinding {
	t.Helper()
	binding := cluster.Bind(t, m.Namespace.Name, user.Subject, role)
	user.AwaitAccess(t, listConfigMaps(m.Namespace.Name))
	return binding
}

func configMapsPath(m harness.Team) string {
	return "/api/v1/namespaces/" + m.Namespace.Name + "/configmaps"
}

func listConfigMaps(namespace string) authorizationv1.ResourceAttributes {
	return authorizationv1.ResourceAttributes{Verb: "list", Resource: "configmaps", Namespace: namespace}
}

// proxied returns the user going through a proxy that has the default flags.
func proxied(t *testing.T, user *harness.User) *harness.User {
	t.Helper()
	return user.Via(t, cluster.Proxies[0])
}

// anonymous returns a client of the proxy without credentials.
func anonymous(t *testing.T, proxy *harness.Replica) *harness.User {
	t.Helper()
	return cluster.ClusterAdmin.Via(t, proxy).With(t, func(config *rest.Config) { config.CertData, config.KeyData = nil, nil })
}

func withToken(t *testing.T, user *harness.User, token string) *harness.User {
	t.Helper()
	return user.With(t, func(config *rest.Config) { config.BearerToken = token })
}

func writeFile(t *testing.T, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	harness.Must(t, os.WriteFile(path, content, 0o600))
	return path
}

// await returns the channel's next value, or the zero value once it is closed.
func await[T any](t *testing.T, channel <-chan T) (value T) {
	t.Helper()
	harness.Eventually(t, func() error {
		select {
		case value = <-channel:
			return nil
		default:
			return errors.New("nothing has arrived")
		}
	})
	return value
}
