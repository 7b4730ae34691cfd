package install

import (
	"context"
	"fmt"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/client-go/rest"
)

// tokenLifetime matches that of the certificates: nothing renews either during a run.
const tokenLifetime = 365 * 24 * time.Hour

// Account is a ServiceAccount.
type Account struct{ Namespace, Name string }

// Manager returns the manager's account.
func (i Identity) Manager() Account { return Account{i.Namespace, i.ServiceAccount} }

// Proxy returns the proxy's account.
func (i Identity) Proxy() Account { return Account{i.Namespace, i.proxyAccount()} }

// Review returns an access review of the account, without attributes.
func (a Account) Review() authorizationv1.SubjectAccessReviewSpec {
	return authorizationv1.SubjectAccessReviewSpec{
		User:   serviceaccount.MakeUsername(a.Namespace, a.Name),
		Groups: append(serviceaccount.MakeGroupNames(a.Namespace), user.AllAuthenticated),
	}
}

// ManagerConfig returns a config that acts as the manager's ServiceAccount.
func (i *Installer) ManagerConfig(ctx context.Context) (*rest.Config, error) {
	return i.AccountConfig(ctx, i.identity.Namespace, i.identity.ServiceAccount)
}

// ProxyConfig returns a config that acts as the proxy's ServiceAccount.
func (i *Installer) ProxyConfig(ctx context.Context) (*rest.Config, error) {
	return i.AccountConfig(ctx, i.identity.Namespace, i.identity.proxyAccount())
}

// AccountConfig returns a config with a new token of a ServiceAccount, and none of the administrator's credentials.
func (i *Installer) AccountConfig(ctx context.Context, namespace, name string) (*rest.Config, error) {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(tokenLifetime.Seconds()))}}
	if err := i.client.SubResource("token").Create(ctx, account, request); err != nil {
		return nil, fmt.Errorf("requesting a token for ServiceAccount %s/%s: %w", namespace, name, err)
	}
	config := rest.AnonymousClientConfig(i.admin)
	config.BearerToken = request.Status.Token
	return config, nil
}
