package manifests

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure-project/tenure/internal/core/validation"
	"github.com/tenure-project/tenure/internal/kube/scheme"
)

// strictKind is a kind that answers depend on, so that a fault in one must not pass unnoticed.
type strictKind struct {
	namespaced bool
	validName  apivalidation.ValidateNameFunc
}

// kinds knows how to decode each kind.
type kinds struct {
	scheme    *runtime.Scheme
	strict    map[schema.GroupVersionKind]strictKind
	ownGroups []string
}

var loadKinds = sync.OnceValue(func() *kinds { return newKinds(validation.CRDs()) })

func newKinds(crds []*apiextensionsv1.CustomResourceDefinition) *kinds {
	pathSegment := func(name string, _ bool) []string { return content.IsPathSegmentName(name) }
	k := &kinds{scheme: scheme.New(), strict: map[schema.GroupVersionKind]strictKind{
		corev1.SchemeGroupVersion.WithKind("Namespace"):                         {validName: apivalidation.ValidateNamespaceName},
		corev1.SchemeGroupVersion.WithKind("ServiceAccount"):                    {validName: apivalidation.ValidateServiceAccountName, namespaced: true},
		rbacv1.SchemeGroupVersion.WithKind("Role"):                              {validName: pathSegment, namespaced: true},
		rbacv1.SchemeGroupVersion.WithKind("RoleBinding"):                       {validName: pathSegment, namespaced: true},
		rbacv1.SchemeGroupVersion.WithKind("ClusterRole"):                       {validName: pathSegment},
		rbacv1.SchemeGroupVersion.WithKind("ClusterRoleBinding"):                {validName: pathSegment},
		apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"): {validName: apivalidation.NameIsDNSSubdomain},
	}}
	for _, crd := range crds {
		k.ownGroups = append(k.ownGroups, crd.Spec.Group)
		for _, version := range crd.Spec.Versions {
			if !version.Served {
				continue
			}
			k.strict[schema.GroupVersionKind{Group: crd.Spec.Group, Version: version.Name, Kind: crd.Spec.Names.Kind}] = strictKind{
				namespaced: crd.Spec.Scope == apiextensionsv1.NamespaceScoped,
				validName:  apivalidation.NameIsDNSSubdomain,
			}
		}
	}
	return k
}

// meant reports whether a type, even half of one, belongs to Tenure or names a strict kind.
func (k *kinds) meant(declared metav1.TypeMeta) bool {
	if group, _, _ := strings.Cut(declared.APIVersion, "/"); slices.Contains(k.ownGroups, group) {
		return true
	}
	for gvk := range k.strict {
		if gvk.Kind == declared.Kind && (declared.APIVersion == "" || declared.GroupVersionKind().Group == gvk.Group) {
			return true
		}
	}
	return false
}

// mentionedIn reports whether a file that cannot be read may have been meant as a manifest.
func (k *kinds) mentionedIn(text []byte) bool {
	has := func(word string) bool { return bytes.Contains(text, []byte(word)) }
	return has("kind") && slices.ContainsFunc([]string{"apiVersion", "metadata", "spec"}, has) || slices.ContainsFunc(k.ownGroups, has)
}

// unserved explains a type that is meant for Tenure or for RBAC, but that no cluster would accept.
func (k *kinds) unserved(gvk schema.GroupVersionKind) (Problem, bool) {
	group := cmp.Or(gvk.Group, gvk.Version)
	guarded := slices.Contains(k.ownGroups, group) || group == rbacv1.GroupName
	var siblings []string
	for known := range k.strict {
		if known == oldTenantKind {
			continue
		}
		if known.Kind == gvk.Kind && (guarded || mistakable(gvk, known)) {
			return Problem{Field: "apiVersion", Detail: "a " + gvk.Kind + " is served as " + known.GroupVersion().String() + ", not " + gvk.GroupVersion().String()}, true
		}
		if known.Group == group {
			siblings = append(siblings, known.Kind)
		}
	}
	slices.Sort(siblings)
	return Problem{Field: "kind", Detail: "unknown kind in " + group + suggestion(gvk.Kind, siblings)}, guarded
}

// mistakable tells a slip in the apiVersion from another project's kind of the same name.
func mistakable(given, known schema.GroupVersionKind) bool {
	return given.Group == known.Group || given.Group == "" || distance(given.Group, known.Group) <= 2
}
