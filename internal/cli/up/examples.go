package up

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/examples"
	"github.com/tenure-project/tenure/internal/kube/await"
	"github.com/tenure-project/tenure/internal/kube/install/manifest"
	"github.com/tenure-project/tenure/internal/kube/scheme"
)

// tenantUsersGroup is the group that the default configuration lists as users.
const tenantUsersGroup = "projectcapsule.dev"

type exampleOwner struct{ name, namespace string }

// exampleOwners are the owners that the examples name, each with the namespace that they create.
var exampleOwners = []exampleOwner{{"alice", "oil-production"}, {"bob", "gas-production"}}

// applyExamples creates the ones that are absent, so that edits survive a restart.
func (r *run) applyExamples(ctx context.Context) error {
	if r.Empty {
		return nil
	}
	objects, err := exampleObjects()
	if err != nil {
		return err
	}
	admin, err := newClient(r.admin)
	if err != nil {
		return err
	}
	var newTenants []*v1beta2.Tenant
	for _, object := range objects {
		err := admin.Get(ctx, client.ObjectKeyFromObject(object), object)
		if apierrors.IsNotFound(err) {
			err = manifest.Apply(ctx, admin, object)
			if tenant, ok := object.(*v1beta2.Tenant); ok {
				newTenants = append(newTenants, tenant)
			}
		}
		if err != nil {
			return err
		}
	}
	for _, tenant := range newTenants {
		err := await.Success(ctx, "Tenant "+tenant.Name, func(ctx context.Context) error { return checkReady(ctx, admin, tenant) })
		if err != nil {
			return err
		}
	}
	return nil
}

func exampleObjects() ([]client.Object, error) {
	names, err := fs.Glob(examples.Manifests, "*.yaml")
	if err != nil {
		return nil, err
	}
	files := make([][]byte, len(names))
	for i, name := range names {
		files[i], err = examples.Manifests.ReadFile(name)
		if err != nil {
			return nil, err
		}
	}
	return manifest.Parse(bytes.Join(files, []byte("\n---\n")))
}

func checkReady(ctx context.Context, reader client.Reader, tenant *v1beta2.Tenant) error {
	if err := reader.Get(ctx, client.ObjectKeyFromObject(tenant), tenant); err != nil {
		return err
	}
	if meta.IsStatusConditionTrue(tenant.Status.Conditions, v1beta2.ReadyCondition) {
		return nil
	}
	if ready := meta.FindStatusCondition(tenant.Status.Conditions, v1beta2.ReadyCondition); ready != nil {
		return fmt.Errorf("it is not Ready: %s", ready.Message)
	}
	return errors.New("it has no status")
}

func newClient(config *rest.Config) (client.Client, error) {
	return client.New(config, client.Options{Scheme: scheme.New()})
}
