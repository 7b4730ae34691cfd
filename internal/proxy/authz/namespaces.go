package authz

import (
	"context"
	"strings"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/self"
	"github.com/tenure-project/tenure/internal/core/served"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/proxy/authn"
)

const rightsPollInterval = 10 * time.Millisecond

// FindsNothing reports whether a get or list is answered as if allowed, because its namespace does
// not exist. Installers look before they create their namespace. It is false when in doubt.
func (d *Decider) FindsNothing(ctx context.Context, who *authn.Principal, read Read) (metav1.APIResource, bool) {
	if !read.InNamespace() || read.Verb == access.Watch || !d.WorksInTenants(who) {
		return metav1.APIResource{}, false
	}
	if !d.NamespaceAbsent(ctx, read.Namespace) {
		return metav1.APIResource{}, false
	}
	resource, found, _ := d.Discovery.Lookup(ctx, served.ByVersionedResource(read.Resource))
	return resource, found && resource.Namespaced
}

// NamespaceAbsent reports whether the API server says, now, that there is no such namespace.
func (d *Decider) NamespaceAbsent(ctx context.Context, name string) bool {
	_, err := d.Metadata.Resource(access.Namespaces.WithVersion("v1")).Get(ctx, name, metav1.GetOptions{})
	return apierrors.IsNotFound(err)
}

// LendsPatch reports whether the proxy lends a caller the right to patch that a server-side apply needs to create a namespace.
// The API server still asks for the caller's own right to create one, and admission decides as for any other create.
func (d *Decider) LendsPatch(ctx context.Context, who *authn.Principal, name string) bool {
	return model.Ask(d.Model, func(m *model.Model) bool { return m.Classify(who.Caller()) == tenancy.TenantUser }) &&
		len(validation.IsDNS1123Label(name)) == 0 && d.NamespaceAbsent(ctx, name)
}

// LacksUserEntry reports whether an owner cannot create namespaces only because it is not a tenant user. It is false when in doubt.
func (d *Decider) LacksUserEntry(ctx context.Context, who *authn.Principal) bool {
	if !model.Ask(d.Model, func(m *model.Model) bool { return self.LacksUserEntry(m, who.Caller()) }) {
		return false
	}
	create := authorizationv1.ResourceAttributes{Verb: "create", Version: "v1", Resource: access.Namespaces.Resource}
	allowed, err := d.Reviewer.Allows(ctx, who, create)
	return err == nil && !allowed
}

// AwaitRights returns once the API server honours the roles that a caller's Tenant gives it in a new namespace.
func (d *Decider) AwaitRights(ctx context.Context, who *authn.Principal, namespace *metav1.ObjectMeta) error {
	var samples []access.Request
	err := d.Model.Await(ctx, func(m *model.Model) (bound bool) {
		if known := m.Namespace(namespace.Name); known != nil && known.UID == namespace.UID {
			samples, bound = m.AwaitedRights(who.Caller(), namespace.Name)
		}
		return bound
	})
	if err != nil {
		return err
	}
	for _, sample := range samples {
		action := authorizationv1.ResourceAttributes{
			Verb: sample.Verb, Group: sample.Resource.Group, Namespace: namespace.Name, Name: sample.Name,
		}
		action.Resource, action.Subresource, _ = strings.Cut(sample.Resource.Resource, "/")
		allowed := func(ctx context.Context) (bool, error) { return d.Reviewer.AllowsNow(ctx, who, action) }
		if err := wait.PollUntilContextCancel(ctx, rightsPollInterval, true, allowed); err != nil {
			return err
		}
	}
	return nil
}
