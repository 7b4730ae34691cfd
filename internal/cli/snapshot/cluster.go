package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clientdiscovery "k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	tenure "github.com/tenure-project/tenure/api/tenure/v1alpha1"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/hostname"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/replication"
	"github.com/tenure-project/tenure/internal/core/served"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/cache/sanitize"
	"github.com/tenure-project/tenure/internal/kube/discovery"
	"github.com/tenure-project/tenure/internal/kube/install"
)

// FromCluster reads a cluster. What the config may not read becomes a gap. Where a namespaced kind cannot be read
// whole, it is tried in the given namespaces. The context also bounds the look-ups of later questions.
func FromCluster(ctx context.Context, config *rest.Config, options Options, namespaces ...string) (*Snapshot, error) {
	c, err := connect(ctx, config, namespaces...)
	if err != nil {
		return nil, err
	}
	if !c.served.Has(served.ByKind(model.KindOf(&v1beta2.Tenant{}).GroupKind())) {
		return nil, fmt.Errorf("the cluster at %s has no Tenant CRDs; to ask about manifests, use -f", config.Host)
	}
	found, gaps := make([][]client.Object, len(model.Kinds)), make([]string, len(model.Kinds))
	var group errgroup.Group
	for i, kind := range model.Kinds {
		group.Go(func() (err error) {
			found[i], gaps[i], err = c.read(kind.New())
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	unread := map[*model.Kind]string{}
	for i, kind := range model.Kinds {
		unread[kind] = gaps[i]
	}
	s := newSnapshot(slices.Concat(found...), options, c, unread)
	s.Resources, s.Live, s.Host = c.served, true, config.Host
	s.remake = func(options Options) *Snapshot { return s.with(nil, options) }
	for _, object := range s.Objects {
		s.put(object)
		if r := replication.Of(object); r.Spec != nil {
			s.track(r)
		}
	}
	s.DeriveGrants()
	s.Assumptions = append(s.Assumptions, Invalid(s.Objects)...)
	return s, nil
}

// Invalid names the stored objects that admission would not have let in, and says how they count.
func Invalid(objects []client.Object) (notes []string) {
	classes := All[*tenure.TenantClass](objects)
	for _, object := range objects {
		key := KeyOf(object)
		name := key.Kind + " " + path.Join(key.Namespace, key.Name)
		if problem := sanitize.Problem(object); problem != "" {
			notes = append(notes, fmt.Sprintf("the %s has a value that cannot be read, and counts as zero: %s", name, problem))
		} else if tenant, is := object.(*v1beta2.Tenant); is {
			if problems := tenancy.CompileTenant(tenant, classes...).Problems; len(problems) > 0 {
				notes = append(notes, fmt.Sprintf("the %s is invalid, so what it would allow there does not count: %v", name, problems[0]))
			}
		}
	}
	return notes
}

// OwnObjects returns the objects of the kinds that admission checks, less those that Tenure generates.
func (s *Snapshot) OwnObjects() []client.Object {
	s.need(func(kind *model.Kind) bool { return kind.Check != nil })
	return slices.DeleteFunc(slices.Clone(s.Objects), func(object client.Object) bool {
		kind := model.KindOf(object)
		return kind == nil || kind.Check == nil || IsGenerated(object)
	})
}

// Read returns a live snapshot's objects of a kind that is not among model.Kinds. What cannot be read becomes a gap.
func (s *Snapshot) Read(kind client.Object) (_ []client.Object, whole bool) {
	objects, gap, err := s.cluster.read(kind)
	if err != nil {
		gap = err.Error()
	}
	if gap != "" {
		s.AddGap("%s", gap)
	}
	return objects, gap == ""
}

// LostFields returns the fields that a live snapshot's cluster stores and Tenure lacks.
func (s *Snapshot) LostFields() ([]install.LostField, error) {
	return install.LostFields(s.cluster.ctx, s.cluster.client, install.CRDs(true))
}

func (s *Snapshot) readHostnames() (uses []hostname.Use) {
	for _, kind := range hostname.Kinds {
		resource, isServed := s.cluster.served.Find(served.ByKind(kind.GroupKind))
		if !isServed {
			continue
		}
		objects, err := s.cluster.query(replication.Query{Resource: served.NameOf(resource)}, nil)
		if level, _ := s.cluster.may(access.List, resource, "", ""); err != nil || level != inFull {
			s.AddGap("not all %s could be read, so a hostname may be in use outside the Tenant", resource.Name)
		}
		for i := range objects {
			uses = append(uses, hostname.UsesOf(served.KindOf(resource), Encode(&objects[i]))...)
		}
	}
	return uses
}

// ReadBudgets reads a cluster's Tenants and every kind that limits them. What the config may not read becomes a gap.
func ReadBudgets(ctx context.Context, config *rest.Config) (objects []client.Object, gaps []string, err error) {
	c, err := connect(ctx, config)
	if err != nil {
		return nil, nil, err
	}
	for _, kind := range []client.Object{
		&v1beta2.Tenant{}, &v1beta2.GlobalResourceQuota{}, &v1beta2.GlobalCustomQuota{}, &v1beta2.ResourcePool{},
		&v1beta2.CustomQuota{}, &corev1.ResourceQuota{},
	} {
		found, gap, err := c.read(kind)
		if err != nil {
			return nil, nil, err
		}
		objects = append(objects, found...)
		if gap != "" {
			gaps = append(gaps, gap)
		}
		for _, tenant := range All[*v1beta2.Tenant](found) {
			c.namespaces = append(c.namespaces, tenant.Status.Namespaces...)
		}
	}
	return objects, gaps, nil
}

// connection reads a cluster with the rights of whoever runs the command.
type connection struct {
	ctx    context.Context //nolint:containedctx // The pure functions that cause a look-up take none.
	client client.Client
	served served.Resources
	// namespaces are tried where a kind cannot be read across all.
	namespaces []string
	// counted has the objects that budgets measure, by their resource and then by namespace.
	counted map[string]map[string][]metav1.Object
}

func connect(ctx context.Context, config *rest.Config, namespaces ...string) (*connection, error) {
	objects, objectsErr := client.New(config, client.Options{Scheme: kinds})
	groups, err := clientdiscovery.NewDiscoveryClientForConfig(config)
	if err := cmp.Or(objectsErr, err); err != nil {
		return nil, err
	}
	resources, err := discovery.Discover(groups, nil)
	return &connection{
		ctx: ctx, client: objects, served: resources, namespaces: namespaces, counted: map[string]map[string][]metav1.Object{},
	}, err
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
		gap = mayNotList + served.NameOf(resource).GroupResource().String()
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
