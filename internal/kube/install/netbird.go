package install

import (
	"context"

	"github.com/tenure-project/tenure/internal/kube/install/manifest"
)

// GrantNetBird gives the manager its NetBird rights for the namespaces, which it creates if need be.
// With none it grants nothing.
func (i *Installer) GrantNetBird(ctx context.Context, namespaces []string) error {
	if len(namespaces) == 0 {
		return nil
	}
	bindings, err := render("rbac-netbird.yaml", struct {
		Identity
		NetBirdNamespaces []string
	}{i.identity, namespaces})
	if err != nil {
		return err
	}
	for _, namespace := range namespaces {
		if err := i.ensureNamespace(ctx, namespace); err != nil {
			return err
		}
	}
	return manifest.Apply(ctx, i.client, bindings...)
}
