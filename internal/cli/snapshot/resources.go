package snapshot

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/served"
)

var customVerbs = metav1.Verbs{"create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"}

// impersonated exist only in RBAC.
var impersonated = []metav1.APIResource{{Name: "users", SingularName: "user"}, {Name: "groups", SingularName: "group"}}

// resourcesOf returns the served and the built-in resources, those of the CRDs among the objects, and those that other objects imply.
func resourcesOf(served []metav1.APIResource, objects []client.Object) []metav1.APIResource {
	resources := slices.Concat(served, builtin().Resources)
	for _, crd := range All[*apiextensionsv1.CustomResourceDefinition](objects) {
		names := crd.Spec.Names
		for _, version := range crd.Spec.Versions {
			if version.Served {
				resources = append(resources, metav1.APIResource{
					Group: crd.Spec.Group, Version: version.Name, Name: names.Plural, SingularName: names.Singular, ShortNames: names.ShortNames,
					Kind: names.Kind, Namespaced: crd.Spec.Scope == apiextensionsv1.NamespaceScoped, Verbs: customVerbs,
				})
			}
		}
	}
	known := map[schema.GroupKind]bool{}
	for _, resource := range resources {
		known[schema.GroupKind{Group: resource.Group, Kind: resource.Kind}] = true
	}
	for _, object := range objects {
		if kind := object.GetObjectKind().GroupVersionKind(); !known[kind.GroupKind()] {
			known[kind.GroupKind()] = true
			plural, singular := meta.UnsafeGuessKindToResource(kind)
			guessed := metav1.APIResource{
				Group: kind.Group, Version: kind.Version, Name: plural.Resource, SingularName: singular.Resource,
				Kind: kind.Kind, Namespaced: object.GetNamespace() != "", Verbs: customVerbs,
			}
			if i := slices.IndexFunc(policy.GuardedKinds, func(g policy.GuardedKind) bool { return g.GroupKind == kind.GroupKind() }); i >= 0 {
				guessed.Name, guessed.Namespaced = policy.GuardedKinds[i].Resource, true
			}
			resources = append(resources, guessed)
		}
	}
	return resources
}

// ResourceFor is ResourceNamed, but knows that the groups that one impersonates are not NetBird's.
func (w *Snapshot) ResourceFor(verb, spelled string, namespaced bool) (metav1.APIResource, error) {
	for _, resource := range impersonated {
		if verb == "impersonate" && (strings.EqualFold(spelled, resource.Name) || strings.EqualFold(spelled, resource.SingularName)) {
			return resource, nil
		}
	}
	return w.ResourceNamed(spelled, namespaced)
}

// ResourceNamed finds a resource by any name that kubectl takes, such as "po", "Deployment" or
// "deployments.v1.apps". Among manifests, an unknown one with a group is assumed to exist.
func (w *Snapshot) ResourceNamed(spelled string, namespaced bool) (metav1.APIResource, error) {
	name, qualifier, _ := strings.Cut(strings.ToLower(spelled), ".")
	for _, resource := range w.Resources {
		named := name == resource.Name || name == resource.SingularName || name == strings.ToLower(resource.Kind) || slices.Contains(resource.ShortNames, name)
		if name != "" && named && slices.Contains([]string{"", resource.Group, resource.Version + "." + resource.Group}, qualifier) {
			return resource, nil
		}
	}
	if w.Live() {
		return metav1.APIResource{}, fmt.Errorf("the cluster serves no resource %q; kubectl api-resources lists them", spelled)
	}
	if name == "" || qualifier == "" || name == "*" {
		return metav1.APIResource{}, fmt.Errorf("%q is no built-in resource and no CRD in the input; name a custom one as <plural>.<group>", spelled)
	}
	assumed := metav1.APIResource{Name: name, Group: qualifier, Version: "v1", Namespaced: namespaced, Verbs: customVerbs}
	if version, group, dotted := strings.Cut(qualifier, "."); dotted && len(version) > 1 && version[0] == 'v' && '0' <= version[1] && version[1] <= '9' {
		assumed.Version, assumed.Group = version, group
	}
	scope := "cluster-scoped"
	if namespaced {
		scope = "namespaced"
	}
	w.Assumptions = append(w.Assumptions, fmt.Sprintf("there is no CRD for %s.%s, so it is taken to be %s and at %s", name, assumed.Group, scope, assumed.Version))
	return assumed, nil
}

// Find returns the metadata of a cluster-scoped object. If that is nil, certain says that there is no such object.
func (w *Snapshot) Find(ctx context.Context, resource metav1.APIResource, name string) (object *metav1.ObjectMeta, certain bool, err error) {
	if namespace := w.Namespace(name); namespace != nil && served.NameOf(resource).GroupResource() == access.Namespaces {
		return namespace, true, nil
	}
	if !w.Live() {
		for _, candidate := range slices.Backward(w.Stored) {
			if key := KeyOf(candidate); key.Name == name && key.GroupKind == (schema.GroupKind{Group: resource.Group, Kind: resource.Kind}) {
				return &metav1.ObjectMeta{Name: name, Labels: candidate.GetLabels()}, true, nil
			}
		}
		return nil, false, nil
	}
	if !slices.Contains(resource.Verbs, access.Get) {
		return nil, false, nil
	}
	found, err := w.cluster.metadata.Resource(served.NameOf(resource)).Get(ctx, name, metav1.GetOptions{})
	switch {
	case err == nil:
		return &found.ObjectMeta, true, nil
	case apierrors.IsNotFound(err):
		// Through the proxy, a hidden object looks absent.
		if level, err := w.cluster.may(ctx, access.Get, resource, name); err != nil || level == inFull {
			return nil, err == nil, err
		}
	case !apierrors.IsForbidden(err):
		return nil, false, fmt.Errorf("reading %s %q: %w", resource.Name, name, err)
	}
	w.Gaps = append(w.Gaps, fmt.Sprintf("you may not read the %s %s", cmp.Or(resource.Kind, resource.Name), name))
	return nil, false, nil
}

// Fetch reads the cluster's version of each cluster-scoped object that the model is not made from,
// so that a change of its labels shows.
func (w *Snapshot) Fetch(ctx context.Context, objects []client.Object) error {
	known := map[Key]bool{}
	for _, object := range w.Objects {
		known[KeyOf(object)] = true
	}
	for _, object := range objects {
		key := KeyOf(object)
		i := slices.IndexFunc(w.Resources, func(r metav1.APIResource) bool { return r.Group == key.Group && r.Kind == key.Kind })
		if i < 0 || w.Resources[i].Namespaced || known[key] || isModelled(object) {
			continue
		}
		stored, _, err := w.Find(ctx, w.Resources[i], key.Name)
		if err != nil {
			return err
		}
		if stored != nil {
			fetched := &metav1.PartialObjectMetadata{ObjectMeta: *stored}
			fetched.SetGroupVersionKind(object.GetObjectKind().GroupVersionKind())
			w.Objects = append(w.Objects, fetched)
		}
	}
	return nil
}
