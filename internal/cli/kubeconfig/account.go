package kubeconfig

import (
	"context"
	"fmt"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ParseAccount reads NAMESPACE/NAME.
func ParseAccount(text string) (*corev1.ServiceAccount, error) {
	namespace, name, _ := strings.Cut(text, "/")
	if len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(name)) > 0 {
		return nil, fmt.Errorf("--service-account is %q; write NAMESPACE/NAME", text)
	}
	return &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}, nil
}

// ForAccount returns a whole kubeconfig with a new token. The API server may shorten its lifetime.
func (p Proxy) ForAccount(
	ctx context.Context, c client.Client, account *corev1.ServiceAccount, lifetime time.Duration,
) (content []byte, expires time.Time, err error) {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(lifetime.Seconds()))}}
	if err := c.SubResource("token").Create(ctx, account, request); err != nil {
		return nil, expires, fmt.Errorf("requesting a token: %w", err)
	}
	name := account.Namespace + "-" + account.Name
	content, err = clientcmd.Write(api.Config{
		Clusters:       map[string]*api.Cluster{name: {Server: p.Server, CertificateAuthorityData: p.Authority}},
		AuthInfos:      map[string]*api.AuthInfo{name: {Token: request.Status.Token}},
		Contexts:       map[string]*api.Context{name: {Cluster: name, AuthInfo: name, Namespace: account.Namespace}},
		CurrentContext: name,
	})
	return content, request.Status.ExpirationTimestamp.Time, err
}
