package snapshot

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/authentication/user"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/served"
)

var customVerbs = metav1.Verbs{"create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"}

var versionPrefix = regexp.MustCompile(`^v\d`)

// impersonated exist only in RBAC.
var impersonated = []metav1.APIResource{{Name: "users", SingularName: "user"}, {Name: "groups", SingularName: "group"}}

// resourcesOf returns the served and the built-in resources, those of the CRDs among the objects, and those that other objects imply.
func resourcesOf(live []metav1.APIResource, objects []client.Object) served.Resources {
	resources := slices.Concat(live, builtin().Resources)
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
	known, guessed := served.New(resources), sets.New[schema.GroupKind]()
	for _, object := range objects {
		if kind := object.GetObjectKind().GroupVersionKind(); !known.Has(served.ByKind(kind.GroupKind())) && !guessed.Has(kind.GroupKind()) {
			guessed.Insert(kind.GroupKind())
			resources = append(resources, guessResource(kind, object.GetNamespace() != ""))
		}
	}
	return served.New(resources)
}

// guessResource is for a kind whose CRD is not in the input.
func guessResource(kind schema.GroupVersionKind, namespaced bool) metav1.APIResource {
	plural, singular := meta.UnsafeGuessKindToResource(kind)
	guessed := metav1.APIResource{
		Group: kind.Group, Version: kind.Version, Name: plural.Resource, SingularName: singular.Resource,
		Kind: kind.Kind, Namespaced: namespaced, Verbs: customVerbs,
	}
	if i := slices.IndexFunc(policy.GuardedKinds, func(g policy.GuardedKind) bool { return g.GroupKind == kind.GroupKind() }); i >= 0 {
		guessed.Name, guessed.Namespaced = policy.GuardedKinds[i].Resource, true
	}
	return guessed
}

// ResourceFor finds the resource of a request by any name that kubectl takes, such as "po", "Deployment" or
// "deployments.v1.apps". Among manifests, an unknown one with a group is assumed to exist.
func (s *Snapshot) ResourceFor(verb, spelled string, namespaced bool) (metav1.APIResource, error) {
	// The groups that one impersonates are not NetBird's.
	for _, resource := range impersonated {
		if verb == "impersonate" && (strings.EqualFold(spelled, resource.Name) || strings.EqualFold(spelled, resource.SingularName)) {
			return resource, nil
		}
	}
	name, qualifier, _ := strings.Cut(strings.ToLower(spelled), ".")
	for _, resource := range s.Resources.All() {
		names := append([]string{resource.Name, resource.SingularName, strings.ToLower(resource.Kind)}, resource.ShortNames...)
		qualifiers := []string{"", resource.Group, resource.Version + "." + resource.Group}
		if name != "" && slices.Contains(names, name) && slices.Contains(qualifiers, qualifier) {
			return resource, nil
		}
	}
	if s.Live {
		return metav1.APIResource{}, fmt.Errorf("the cluster serves no resource %q; kubectl api-resources lists them", spelled)
	}
	if name == "" || qualifier == "" || name == "*" {
		return metav1.APIResource{}, fmt.Errorf(
			"%q is no built-in resource and no CRD in the input; name a custom one as <plural>.<group>", spelled)
	}
	assumed := metav1.APIResource{Name: name, Group: qualifier, Version: "v1", Namespaced: namespaced, Verbs: customVerbs}
	if version, group, dotted := strings.Cut(qualifier, "."); dotted && versionPrefix.MatchString(version) {
		assumed.Version, assumed.Group = version, group
	}
	scope := "cluster-scoped"
	if namespaced {
		scope = "namespaced"
	}
	s.Assumptions = append(s.Assumptions,
		fmt.Sprintf("there is no CRD for %s.%s, so it is taken to be %s and at %s", name, assumed.Group, scope, assumed.Version))
	return assumed, nil
}

// PlaceOf returns where the API server would store a manifest.
func (s *Snapshot) PlaceOf(object client.Object) Key {
	key := KeyOf(object)
	if resource, _ := s.Resources.Find(served.ByKind(key.GroupKind)); resource.Namespaced {
		key.Namespace = cmp.Or(key.Namespace, metav1.NamespaceDefault)
	} else {
		key.Namespace = ""
	}
	return key
}

// Builtin is what a new cluster with Tenure's CRDs has. The roles are those of Kubernetes, by its
// authors and under the Apache License 2.0. An end-to-end test compares it with the real control plane.
type Builtin struct {
	Kubernetes string               `json:"kubernetes"`
	Resources  []metav1.APIResource `json:"resources"`
	Roles      []rbacv1.ClusterRole `json:"roles"`
}

//go:embed builtin.json
var builtinJSON []byte

var builtin = sync.OnceValue(func() (b Builtin) {
	if err := json.Unmarshal(builtinJSON, &b); err != nil {
		panic(err)
	}
	return b
})

func (b Builtin) objects() []client.Object {
	const superuser = "cluster-admin"
	binding := &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: superuser}, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: superuser},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.GroupKind, Name: user.SystemPrivilegedGroup}},
	}
	binding.SetGroupVersionKind(rbacv1.SchemeGroupVersion.WithKind("ClusterRoleBinding"))
	objects := []client.Object{binding}
	for _, role := range b.Roles {
		role.SetGroupVersionKind(rbacv1.SchemeGroupVersion.WithKind("ClusterRole"))
		objects = append(objects, &role)
	}
	return objects
}

// IsKubernetes reports whether every cluster serves a resource by itself.
func IsKubernetes(resource metav1.APIResource) bool {
	inGroup := func(known metav1.APIResource) bool { return known.Group == resource.Group }
	return slices.ContainsFunc(builtin().Resources, inGroup) &&
		(!strings.Contains(resource.Group, ".") || strings.HasSuffix(resource.Group, ".k8s.io"))
}

// AddResources adds those of the CRDs among the objects.
func (s *Snapshot) AddResources(objects []client.Object) {
	s.Resources = resourcesOf(s.Resources.All(), slices.DeleteFunc(slices.Clone(objects), func(object client.Object) bool {
		_, defines := object.(*apiextensionsv1.CustomResourceDefinition)
		return !defines
	}))
}
