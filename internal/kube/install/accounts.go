package install

import (
	"context"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// tokenLifetime matches that of the certificates: nothing renews either during a run.
const tokenLifetime = 365 * 24 * time.Hour

// Identity names the manager's ServiceAccount. The proxy's has the suffix "-proxy".
type Identity struct {
	Namespace      string
	ServiceAccount string
}

// DefaultIdentity is the identity of `tenure up`, and of a chart installed as documented.
func DefaultIdentity() Identity {
	return Identity{Namespace: "tenure-system", ServiceAccount: "tenure"}
}

// Validate checks that the names are valid in Kubernetes.
func (i Identity) Validate() error {
	if errs := utilvalidation.IsDNS1123Label(i.Namespace); len(errs) > 0 {
		return fmt.Errorf("namespace %q: %s", i.Namespace, strings.Join(errs, "; "))
	}
	for _, name := range []string{i.ServiceAccount, i.Proxy().Name} {
		if errs := utilvalidation.IsDNS1123Subdomain(name); len(errs) > 0 {
			return fmt.Errorf("service account %q: %s", name, strings.Join(errs, "; "))
		}
	}
	return nil
}

// Account is a ServiceAccount.
type Account struct{ Namespace, Name string }

// Username returns the name that the account's requests have.
func (a Account) Username() string { return serviceaccount.MakeUsername(a.Namespace, a.Name) }

// Right is one verb on one resource.
type Right = authorizationv1.ResourceAttributes

// Manager returns the manager's account.
func (i Identity) Manager() Account { return Account{i.Namespace, i.ServiceAccount} }

// Proxy returns the proxy's account.
func (i Identity) Proxy() Account { return Account{i.Namespace, i.ServiceAccount + "-proxy"} }

const concurrentReviews = 8

// Lacks returns those of the rights that the account does not have. It asks the API server, so a right counts whichever role gives it.
func (a Account) Lacks(ctx context.Context, c client.Writer, rights ...Right) (lacking []Right, _ error) {
	reviews := make([]authorizationv1.SubjectAccessReview, len(rights))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrentReviews)
	for i, right := range rights {
		reviews[i].Spec = authorizationv1.SubjectAccessReviewSpec{
			User: a.Username(), Groups: append(serviceaccount.MakeGroupNames(a.Namespace), user.AllAuthenticated), ResourceAttributes: &right,
		}
		group.Go(func() error { return c.Create(ctx, &reviews[i]) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for i, right := range rights {
		if !reviews[i].Status.Allowed {
			lacking = append(lacking, right)
		}
	}
	return lacking, nil
}

// AccountConfig returns a config with a new token of a ServiceAccount, and none of the administrator's credentials.
func (i *Installer) AccountConfig(ctx context.Context, account Account) (*rest.Config, error) {
	object := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: account.Namespace, Name: account.Name}}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(tokenLifetime.Seconds()))}}
	if err := i.Client.SubResource("token").Create(ctx, object, request); err != nil {
		return nil, fmt.Errorf("requesting a token for ServiceAccount %s/%s: %w", account.Namespace, account.Name, err)
	}
	config := rest.AnonymousClientConfig(i.admin)
	config.BearerToken = request.Status.Token
	return config, nil
}
