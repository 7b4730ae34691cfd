package world

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/tenure-project/tenure/api/capsule/v1beta1"
	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	netbird "github.com/tenure-project/tenure/api/netbird/v1alpha1"
	"github.com/tenure-project/tenure/internal/access"
	"github.com/tenure-project/tenure/internal/catalog"
	"github.com/tenure-project/tenure/internal/scheme"
)

// collection is a kind that the model is made from.
type collection struct {
	kind client.Object
	// aside says that no verdict depends on it.
	aside bool
}

var collections = []collection{
	{kind: &v1beta2.CapsuleConfiguration{}}, {kind: &v1beta2.Tenant{}}, {kind: &v1beta2.TenantOwner{}},
	{kind: &v1beta1.GlobalProxySettings{}}, {kind: &v1beta1.ProxySetting{}},
	{kind: &corev1.Namespace{}}, {kind: &corev1.ServiceAccount{}},
	{kind: &rbacv1.ClusterRole{}}, {kind: &rbacv1.ClusterRoleBinding{}}, {kind: &rbacv1.Role{}}, {kind: &rbacv1.RoleBinding{}},
	{kind: &netbird.ClusterProxy{}, aside: true}, {kind: &netbird.Policy{}, aside: true}, {kind: &netbird.Group{}, aside: true}, {kind: &netbird.SetupKey{}, aside: true},
}

func isModelled(object client.Object) bool {
	return slices.ContainsFunc(collections, func(c collection) bool { return reflect.TypeOf(c.kind) == reflect.TypeOf(object) })
}

// FromCluster reads a cluster. What the config may not read becomes a gap. Where a namespaced kind
// cannot be read whole, it is tried in the given namespaces.
func FromCluster(ctx context.Context, config *rest.Config, options Options, namespaces ...string) (*World, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.WarningHandlerWithContext = -1, rest.NoWarnings{}
	resources, err := catalog.Discover(config)
	if err != nil {
		return nil, err
	}
	r := &connection{host: config.Host, served: resources, namespaces: namespaces}
	if r.Client, err = client.New(config, client.Options{Scheme: scheme.New()}); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(resources, func(resource metav1.APIResource) bool { return resource.Group == v1beta2.GroupVersion.Group }) {
		return nil, fmt.Errorf("the cluster at %s has no Tenant CRDs; to ask about manifests, use -f", config.Host)
	}

	found, gaps := make([][]client.Object, len(collections)), make([]string, len(collections))
	group, reading := errgroup.WithContext(ctx)
	for i, wanted := range collections {
		group.Go(func() (err error) {
			found[i], gaps[i], err = r.read(reading, wanted)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}

	w := newWorld(slices.Concat(found...), options)
	w.Resources = resources
	for i, gap := range gaps {
		if gap != "" && !collections[i].aside {
			w.Gaps = append(w.Gaps, gap)
		} else if gap != "" && len(w.Gaps) == 0 {
			w.Assumptions = append(w.Assumptions, gap+", so what is said of NetBird may be incomplete")
		}
	}
	w.Stored, w.allRoles, w.cluster = slices.Clip(w.Objects), len(w.Gaps) == 0, r
	w.configure(w.Objects)
	w.feed(w.Objects)
	r.metadata, err = metadata.NewForConfig(config)
	return w, err
}

type connection struct {
	client.Client
	metadata   metadata.Interface
	host       string
	served     []metav1.APIResource
	namespaces []string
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
		gap = "you may not list all " + catalog.NameOf(resource).GroupResource().String()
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
