package replication

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/replication"
	"github.com/tenure-project/tenure/internal/core/served"
)

// actor makes requests as a replication's identity.
type actor struct {
	rest     rest.Interface
	whole    dynamic.Interface
	metadata metadata.Interface
}

func (r *Reconciler) impersonate(
	ctx context.Context, identity replication.Identity, settings v1beta2.ImpersonationConfiguration,
) (*actor, error) {
	config := rest.CopyConfig(r.Config)
	config.Impersonate = rest.ImpersonationConfig{UserName: identity.Username, UID: identity.UID, Groups: identity.Groups}
	config.Impersonate.Extra = map[string][]string{}
	for key, values := range identity.Extra {
		config.Impersonate.Extra[key] = values
	}
	if identity.Account != nil {
		if err := r.redirect(ctx, config, settings); err != nil {
			return nil, err
		}
	}
	whole, wholeErr := rest.UnversionedRESTClientFor(dynamic.ConfigFor(config))
	partial, partialErr := metadata.NewForConfig(config)
	if err := cmp.Or(wholeErr, partialErr); err != nil {
		return nil, fmt.Errorf("connecting as %s: %w", identity.Username, err)
	}
	return &actor{rest: whole, whole: dynamic.New(whole), metadata: partial}, nil
}

func (r *Reconciler) redirect(ctx context.Context, config *rest.Config, settings v1beta2.ImpersonationConfiguration) error {
	if settings.Endpoint != "" {
		config.Host, config.ServerName = settings.Endpoint, ""
	}
	switch {
	case settings.SkipTLSVerify:
		config.Insecure, config.CAData, config.CAFile = true, nil, ""
	case settings.CASecretName != "":
		name := client.ObjectKey{Namespace: cmp.Or(settings.CASecretNamespace, r.Account.Namespace), Name: settings.CASecretName}
		key := cmp.Or(settings.CASecretKey, "ca.crt")
		var secret corev1.Secret
		if err := r.Live.Get(ctx, name, &secret); err != nil {
			return fmt.Errorf("reading the CA of the configuration's impersonation: %w", err)
		}
		config.Insecure, config.CAData, config.CAFile = false, secret.Data[key], ""
		if len(config.CAData) == 0 {
			return fmt.Errorf("the Secret %s of the configuration's impersonation has no key %q", name, key)
		}
	}
	return nil
}

var errNotServed = errors.New("the cluster does not serve the kind")

// discover asks the API server again, once a reconcile, before it calls a kind unknown.
func (rc *reconciliation) discover(ctx context.Context, kind schema.GroupVersionKind) (metav1.APIResource, error) {
	resource, found, err := rc.Discovery.LookupSince(ctx, served.ByVersionedKind(kind), rc.began)
	if err == nil && !found {
		err = errNotServed
	}
	return resource, err
}

// locate returns the way to an object, in the preferred version unless one is given.
func (rc *reconciliation) locate(ctx context.Context, as *actor, key replication.Key, version string) (metadata.ResourceInterface, error) {
	resource, err := rc.discover(ctx, schema.GroupVersionKind{Group: key.Group, Version: version, Kind: key.Kind})
	if err != nil {
		return nil, err
	}
	if resource.Namespaced != (key.Namespace != "") {
		return nil, errNotServed
	}
	return as.metadata.Resource(served.NameOf(resource)).Namespace(key.Namespace), nil
}
