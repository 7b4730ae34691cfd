package manifests

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure-project/tenure/internal/core/validation"
	"github.com/tenure-project/tenure/internal/kube/scheme"
)

var knownTypes = sync.OnceValue(scheme.New)

// strictKind is a kind that is validated, because answers depend on it.
type strictKind struct {
	namespaced bool
	validName  apivalidation.ValidateNameFunc
}

// strictKinds are the served versions of Tenure's CRDs, and the built-in kinds that decide access.
var strictKinds = sync.OnceValue(func() map[schema.GroupVersionKind]strictKind {
	core, rbac, extensions := corev1.SchemeGroupVersion, rbacv1.SchemeGroupVersion, apiextensionsv1.SchemeGroupVersion
	pathSegment := func(name string, _ bool) []string { return content.IsPathSegmentName(name) }
	kinds := map[schema.GroupVersionKind]strictKind{
		core.WithKind("Namespace"):                      {validName: apivalidation.ValidateNamespaceName},
		core.WithKind("ServiceAccount"):                 {validName: apivalidation.ValidateServiceAccountName, namespaced: true},
		rbac.WithKind("Role"):                           {validName: pathSegment, namespaced: true},
		rbac.WithKind("RoleBinding"):                    {validName: pathSegment, namespaced: true},
		rbac.WithKind("ClusterRole"):                    {validName: pathSegment},
		rbac.WithKind("ClusterRoleBinding"):             {validName: pathSegment},
		extensions.WithKind("CustomResourceDefinition"): {validName: apivalidation.NameIsDNSSubdomain},
	}
	for _, crd := range validation.CRDs() {
		namespaced := crd.Spec.Scope == apiextensionsv1.NamespaceScoped
		for _, version := range crd.Spec.Versions {
			if version.Served {
				gvk := schema.GroupVersionKind{Group: crd.Spec.Group, Version: version.Name, Kind: crd.Spec.Names.Kind}
				kinds[gvk] = strictKind{namespaced: namespaced, validName: apivalidation.NameIsDNSSubdomain}
			}
		}
	}
	return kinds
})

func isOwnGroup(group string) bool {
	return slices.ContainsFunc(validation.CRDs(), func(crd *apiextensionsv1.CustomResourceDefinition) bool {
		return crd.Spec.Group == group
	})
}

// resemblesStrictKind reports whether a type, which may be incomplete, is in a group of Tenure's or names a strict kind.
func resemblesStrictKind(declared metav1.TypeMeta) bool {
	for gvk := range strictKinds() {
		if gvk.Kind == declared.Kind && (declared.APIVersion == "" || declared.GroupVersionKind().Group == gvk.Group) {
			return true
		}
	}
	group, _, _ := strings.Cut(declared.APIVersion, "/")
	return isOwnGroup(group)
}

// unserved explains a type that is meant for Tenure or for RBAC, but that no cluster would accept.
func unserved(gvk schema.GroupVersionKind) (Problem, bool) {
	// An apiVersion without a slash is parsed as a version, but may be a group.
	group := cmp.Or(gvk.Group, gvk.Version)
	allKindsKnown := isOwnGroup(group) || group == rbacv1.GroupName
	var siblings []string
	for known := range strictKinds() {
		if known == v1beta1Tenant {
			continue
		}
		if known.Kind == gvk.Kind && (allKindsKnown || isTypoOf(gvk.Group, known.Group)) {
			detail := fmt.Sprintf("a %s is served as %s, not %s", gvk.Kind, known.GroupVersion(), gvk.GroupVersion())
			return Problem{Field: "apiVersion", Detail: detail}, true
		}
		if known.Group == group {
			siblings = append(siblings, known.Kind)
		}
	}
	slices.Sort(siblings)
	return Problem{Field: "kind", Detail: "unknown kind in " + group + suggestion(gvk.Kind, siblings)}, allKindsKnown
}

// isTypoOf tells a mistyped group from that of another project, which may have a kind of the same name.
func isTypoOf(given, known string) bool { return given == "" || distance(given, known) <= 2 }
