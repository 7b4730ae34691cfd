package snapshot

import (
	"context"
	"fmt"
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/served"
	"github.com/tenure-project/tenure/internal/kube/discovery"
	"github.com/tenure-project/tenure/internal/kube/scheme"
)

type connection struct {
	client.Client
	metadata   metadata.Interface
	host       string
	served     []metav1.APIResource
	namespaces []string
}

func connect(config *rest.Config, namespaces ...string) (_ *connection, err error) {
	config = rest.CopyConfig(config)
	config.QPS, config.WarningHandlerWithContext = -1, rest.NoWarnings{}
	r := &connection{host: config.Host, namespaces: namespaces}
	if r.served, err = discovery.Discover(config); err != nil {
		return nil, err
	}
	if r.Client, err = client.New(config, client.Options{Scheme: scheme.New()}); err != nil {
		return nil, fmt.Errorf("making a client: %w", err)
	}
	r.metadata, err = metadata.NewForConfig(config)
	return r, err
}

func (r *connection) read(ctx context.Context, wanted collection) (objects []client.Object, gap string, err error) {
	kind, err := apiutil.GVKForObject(wanted.kind, r.Scheme())
	if err != nil {
		return nil, "", err
	}
	i := slices.IndexFunc(r.served, func(resource metav1.APIResource) bool {
		return resource.Group == kind.Group && resource.Kind == kind.Kind
	})
	if i < 0 {
		return nil, "", nil
	}
	resource := r.served[i]

	level, err := r.may(ctx, access.List, resource, "")
	if err != nil {
		return nil, "", err
	}
	if level != inFull {
		gap = "you may not list all " + served.NameOf(resource).GroupResource().String()
	}
	scopes := []string{""}
	if level == refused && resource.Namespaced {
		scopes = r.namespaces
	}
	for _, namespace := range scopes {
		some, err := r.list(ctx, kind, client.InNamespace(namespace))
		if err != nil && (gap == "" || !apierrors.IsForbidden(err)) {
			return nil, "", fmt.Errorf("listing %s: %w", resource.Name, err)
		}
		objects = append(objects, some...)
	}
	return objects, gap, nil
}

// may asks for a review, since the proxy answers a read that is not allowed with a part, and nothing else tells.
func (r *connection) may(ctx context.Context, verb string, resource metav1.APIResource, name string) (level permission, err error) {
	review := &authorizationv1.SelfSubjectAccessReview{}
	review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{Verb: verb, Group: resource.Group, Resource: resource.Name, Name: name}
	switch err := r.Create(ctx, review); {
	case err != nil:
		return refused, fmt.Errorf("asking whether you may %s %s: %w", verb, resource.Name, err)
	case !review.Status.Allowed:
		return refused, nil
	case review.Status.Reason == access.FilteredReason:
		return inPart, nil
	}
	return inFull, nil
}

type permission int

const (
	refused permission = iota
	inPart
	inFull
)

func (r *connection) list(ctx context.Context, kind schema.GroupVersionKind, options ...client.ListOption) (objects []client.Object, err error) {
	empty, err := r.Scheme().New(kind.GroupVersion().WithKind(kind.Kind + "List"))
	if err != nil {
		return nil, err
	}
	list, _ := empty.(client.ObjectList)
	if err := r.List(ctx, list, options...); err != nil {
		return nil, err
	}
	err = meta.EachListItem(list, func(item runtime.Object) error {
		object, _ := item.(client.Object)
		object.GetObjectKind().SetGroupVersionKind(kind)
		object.SetManagedFields(nil)
		objects = append(objects, object)
		return nil
	})
	return objects, err
}
