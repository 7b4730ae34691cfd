package snapshot

import (
	"context"
	"errors"
	"fmt"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
	"github.com/tenure-project/tenure/internal/core/replication"
	"github.com/tenure-project/tenure/internal/core/served"
	"github.com/tenure-project/tenure/internal/kube/discovery"
	"github.com/tenure-project/tenure/internal/manager/ledger"
)

// connection reads a cluster with the rights of whoever runs the command.
type connection struct {
	ctx    context.Context //nolint:containedctx // The pure functions that cause a look-up take none.
	client client.Client
	host   string
	served served.Resources
	// namespaces are tried where a kind cannot be read across all.
	namespaces []string
}

func connect(ctx context.Context, config *rest.Config, namespaces ...string) (*connection, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.WarningHandlerWithContext = -1, rest.NoWarnings{}
	resources, err := discovery.Discover(config)
	if err != nil {
		return nil, err
	}
	c := &connection{ctx: ctx, host: config.Host, served: served.New(resources), namespaces: namespaces}
	c.client, err = client.New(config, client.Options{Scheme: kinds})
	return c, err
}

// read lists a kind as far as it may, and says in the gap if that is not all.
func (c *connection) read(empty client.Object) (objects []client.Object, gap string, err error) {
	kind, err := apiutil.GVKForObject(empty, kinds)
	resource, isServed := c.served.Find(served.ByKind(kind.GroupKind()))
	if !isServed {
		return nil, "", err
	}
	level, err := c.may(access.List, resource, "", "")
	if err != nil {
		return nil, "", err
	}
	if level != inFull {
		gap = "you may not list all " + served.NameOf(resource).GroupResource().String()
	}
	scopes := []string{""}
	if level == refused && resource.Namespaced {
		scopes = c.namespaces
	}
	for _, namespace := range scopes {
		some, err := c.list(kind, namespace)
		if err != nil && (gap == "" || !apierrors.IsForbidden(err)) {
			return nil, "", fmt.Errorf("listing %s: %w", resource.Name, err)
		}
		objects = append(objects, some...)
	}
	return objects, gap, nil
}

type permission int

const (
	refused permission = iota
	inPart
	inFull
)

// may asks for a review, since the proxy answers a read that is not allowed with a part, and nothing else tells.
func (c *connection) may(verb string, resource metav1.APIResource, namespace, name string) (permission, error) {
	review := &authorizationv1.SelfSubjectAccessReview{}
	review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
		Verb: verb, Group: resource.Group, Resource: resource.Name, Namespace: namespace, Name: name,
	}
	switch err := c.client.Create(c.ctx, review); {
	case err != nil:
		return refused, fmt.Errorf("asking whether you may %s %s: %w", verb, resource.Name, err)
	case !review.Status.Allowed:
		return refused, nil
	case review.Status.Reason == access.FilteredReason:
		return inPart, nil
	}
	return inFull, nil
}

func (c *connection) list(kind schema.GroupVersionKind, namespace string) (objects []client.Object, err error) {
	list, err := kinds.New(kind.GroupVersion().WithKind(kind.Kind + "List"))
	if err == nil {
		err = c.client.List(c.ctx, list.(client.ObjectList), client.InNamespace(namespace))
	}
	if err != nil {
		return nil, err
	}
	err = meta.EachListItem(list, func(item runtime.Object) error {
		object := item.(client.Object)
		object.GetObjectKind().SetGroupVersionKind(kind)
		object.SetManagedFields(nil)
		objects = append(objects, object)
		return nil
	})
	return objects, err
}

// get returns an object's metadata, or nil if it certainly does not exist.
func (c *connection) get(resource metav1.APIResource, namespace, name string) (client.Object, error) {
	object := &metav1.PartialObjectMetadata{}
	object.SetGroupVersionKind(served.KindOf(resource))
	err := c.client.Get(c.ctx, client.ObjectKey{Namespace: namespace, Name: name}, object)
	if err == nil {
		return object, nil
	} else if !apierrors.IsNotFound(err) {
		return nil, err
	}
	// Through the proxy, a hidden object looks absent.
	level, err := c.may(access.Get, resource, namespace, name)
	if err == nil && level != inFull {
		err = apierrors.NewForbidden(served.NameOf(resource).GroupResource(), name, errors.New("it may be hidden"))
	}
	return nil, err
}

// query reads what a replication's template would.
func (c *connection) query(query replication.Query, selector labels.Selector) ([]unstructured.Unstructured, error) {
	var list unstructured.UnstructuredList
	resource, _ := c.served.Find(served.ByVersionedResource(query.Resource))
	list.SetGroupVersionKind(served.KindOf(resource))
	options := &client.ListOptions{Namespace: query.Namespace, LabelSelector: selector}
	if query.Name != "" {
		options.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, query.Name)
	}
	err := c.client.List(c.ctx, &list, options)
	return list.Items, err
}

// counted reads what the manager would, to measure a budget.
func (c *connection) counted(scope budget.Scope, targets []budget.Target) ([]metav1.Object, error) {
	return ledger.NewStore(c.client, model.ManagerSettings{}).Objects(c.ctx, scope, targets)
}
