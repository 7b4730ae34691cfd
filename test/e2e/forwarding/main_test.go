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

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

var cluster harness.Cluster

// danaToken is listed in testdata/tokens.csv. It reads differently in the two base64 alphabets.
const danaToken = "dana~~~???>>>~~~???"

func TestMain(m *testing.M) {
	// The API server shares the working folder of the tests.
	cluster.Run(m, harness.Options{APIServerArgs: []string{"--token-auth-file=testdata/tokens.csv"}})
}

// team is a Ready Tenant with one Ready namespace. Its owner has a certificate and talks to the API server.
type team struct {
	owner     *harness.User
	tenant    *v1beta2.Tenant
	namespace string
}

func newTeam(t *testing.T) team {
	t.Helper()
	owner := cluster.TenantUser(t)
	tenant := cluster.CreateTenant(t, owner.Subject)
	namespace := owner.CreateNamespace(t, tenant.Name).Name
	cluster.AwaitTenant(t, tenant, namespace)
	awaitAccess(t, owner, listConfigMaps(namespace))
	return team{owner, tenant, namespace}
}

// newAccount returns a ServiceAccount of the team's namespace, and its binding to a ClusterRole there.
func (m team) newAccount(t *testing.T, role string) (*harness.User, *rbacv1.RoleBinding) {
	t.Helper()
	account := cluster.ServiceAccount(t, m.namespace, harness.UniqueName("robot"))
	return account, m.bind(t, account, role)
}

func (m team) bind(t *testing.T, user *harness.User, role string) *rbacv1.RoleBinding {
	t.Helper()
	binding := &rbacv1.RoleBinding{
		ObjectMeta: harness.NamedIn(m.namespace, harness.UniqueName(role)),
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: user.Subject.Name}},
	}
	harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), binding))
	awaitAccess(t, user, listConfigMaps(m.namespace))
	return binding
}

func (m team) configMaps() string { return "/api/v1/namespaces/" + m.namespace + "/configmaps" }

func listConfigMaps(namespace string) authorizationv1.ResourceAttributes {
	return authorizationv1.ResourceAttributes{Verb: "list", Resource: "configmaps", Namespace: namespace}
}

// awaitAccess waits for the API server's authorizer to catch up with a change of RBAC.
func awaitAccess(t *testing.T, user *harness.User, access authorizationv1.ResourceAttributes) {
	t.Helper()
	harness.Eventually(t, func() error {
		review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &access}}
		if err := user.Create(t.Context(), review); err != nil {
			return err
		}
		return harness.Equal(review.Status.Allowed, true)
	})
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
