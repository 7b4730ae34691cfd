// Package install applies Tenure's CRDs and RBAC for a manager and a proxy that run outside the cluster, and removes what is
// unsafe to leave once they stop.
package install

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"text/template"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/charts"
	"github.com/tenure-project/tenure/internal/core/validation"
	"github.com/tenure-project/tenure/internal/kube/await"
	"github.com/tenure-project/tenure/internal/kube/scheme"
)

const (
	chartFiles = "tenure/files/"
	// pageSize is for lists that grow with the cluster.
	pageSize = 500
)

// Installer acts on one cluster, as its administrator.
type Installer struct {
	Identity
	// Client has the administrator's rights.
	Client client.Client
	admin  *rest.Config
}

// New returns an installer. It makes no request.
func New(admin *rest.Config, identity Identity) (*Installer, error) {
	if err := identity.Validate(); err != nil {
		return nil, err
	}
	c, err := client.New(admin, client.Options{Scheme: scheme.New()})
	if err != nil {
		return nil, err
	}
	return &Installer{Identity: identity, Client: c, admin: admin}, nil
}

// Install applies the CRDs, the namespace and the RBAC, and returns once the new kinds are served.
func (i *Installer) Install(ctx context.Context) error {
	if err := CheckNothingLost(ctx, i.Client, validation.CRDs()); err != nil {
		return err
	}
	var crds []client.Object
	for _, crd := range validation.CRDs() {
		crds = append(crds, crd.DeepCopy())
	}
	rbac, err := RBAC(i.Identity)
	if err != nil {
		return err
	}
	if err := i.ensureNamespace(ctx, i.Namespace); err != nil {
		return err
	}
	if err := errors.Join(Apply(ctx, i.Client, crds...), Apply(ctx, i.Client, rbac...)); err != nil {
		return err
	}
	for _, crd := range crds {
		name := crd.GetName()
		if err := await.Success(ctx, "CRD "+name, func(ctx context.Context) error { return i.checkServed(ctx, name) }); err != nil {
			return err
		}
	}
	return nil
}

func (i *Installer) ensureNamespace(ctx context.Context, name string) error {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	err := i.Client.Get(ctx, client.ObjectKeyFromObject(namespace), namespace)
	if apierrors.IsNotFound(err) {
		err = i.Client.Create(ctx, namespace)
	}
	if err != nil {
		return fmt.Errorf("creating namespace %s: %w", name, err)
	}
	return nil
}

func (i *Installer) checkServed(ctx context.Context, name string) error {
	var crd apiextensionsv1.CustomResourceDefinition
	if err := i.Client.Get(ctx, client.ObjectKey{Name: name}, &crd); err != nil {
		return err
	}
	if !apihelpers.IsCRDConditionTrue(&crd, apiextensionsv1.Established) {
		return errors.New("it is not established")
	}
	// Discovery lags a little, and clients need it.
	_, err := i.Client.RESTMapper().RESTMapping(schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}, crd.Spec.Versions[0].Name)
	return err
}

// RBAC returns the ServiceAccounts, roles and bindings of the manager and the proxy.
func RBAC(identity Identity) ([]client.Object, error) { return render("rbac.yaml", identity) }

func render[T any](name string, values T) ([]client.Object, error) {
	parsed, err := template.ParseFS(charts.Files, chartFiles+name)
	if err != nil {
		return nil, err
	}
	var rendered bytes.Buffer
	if err := parsed.Execute(&rendered, values); err != nil {
		return nil, err
	}
	return Parse(rendered.Bytes())
}

// GrantNetBird gives the manager its NetBird rights for the namespaces, which it creates if need be.
// With none it grants nothing.
func (i *Installer) GrantNetBird(ctx context.Context, namespaces []string) error {
	if len(namespaces) == 0 {
		return nil
	}
	bindings, err := render("rbac-netbird.yaml", struct {
		Identity
		NetBirdNamespaces []string
	}{i.Identity, namespaces})
	if err != nil {
		return err
	}
	for _, namespace := range namespaces {
		if err := i.ensureNamespace(ctx, namespace); err != nil {
			return err
		}
	}
	return Apply(ctx, i.Client, bindings...)
}
