package access

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// A selector that names more Tenants than this is left out, so that no request grows without bound.
const maxSelectedTenants = 64

// View is the part of one collection that a caller may read. The zero value shows nothing.
type View struct {
	// namespaces is set for a namespaced resource, and filters for a cluster-scoped one.
	namespaces sets.Set[string]
	filters    anyOf
	origins    []string
}

// NamespaceView returns the view of everything in some namespaces.
func NamespaceView(namespaces []string) View {
	return View{namespaces: sets.New(namespaces...), origins: []string{"the caller's own rights, namespace by namespace"}}
}

// Shows reports whether an object is visible.
func (v View) Shows(object *metav1.ObjectMeta) bool {
	if object.Namespace != "" {
		return v.namespaces.Has(object.Namespace)
	}
	return object.Name != "" && v.filters.matches(object)
}

// Empty reports whether the view can show nothing, whatever exists.
func (v View) Empty() bool { return len(v.namespaces)+len(v.filters) == 0 }

// Namespaces returns the namespaces of a NamespaceView in the order in which the API server lists their objects.
func (v View) Namespaces() []string {
	return slices.SortedFunc(maps.Keys(v.namespaces), func(a, b string) int { return strings.Compare(a+"/", b+"/") })
}

// Origins names the grants behind the view, sorted.
func (v View) Origins() []string { return sets.List(sets.New(v.origins...)) }

// Fingerprint is the same, on any replica, for views with the same namespaces and filters.
func (v View) Fingerprint() string {
	digest := sha256.Sum256([]byte(strings.Join(v.Namespaces(), "/") + v.filters.String()))
	return hex.EncodeToString(digest[:16])
}

// Selector returns a label selector that every visible object matches, or "". It is only an optimization: Shows decides.
func (v View) Selector() string {
	if len(v.filters) == 1 {
		if only, byLabel := v.filters[0].(byLabels); byLabel {
			return only.selector.String()
		}
	}
	tenants := sets.New[string]()
	for _, alternative := range v.filters {
		if narrowed, is := alternative.(both); is {
			alternative = narrowed[0]
		}
		tenant, isTenant := alternative.(byTenant)
		if !isTenant || len(validation.IsValidLabelValue(tenant.Name)) > 0 {
			return ""
		}
		tenants.Insert(tenant.Name)
	}
	if len(tenants) == 0 || len(tenants) > maxSelectedTenants {
		return ""
	}
	return v1beta2.TenantLabel + " in (" + strings.Join(sets.List(tenants), ",") + ")"
}

// Changes returns a view that shows at least the objects that one of the two shows and the other does not.
func (v View) Changes(other View) View {
	filters := slices.Concat(v.filtersNotIn(other), other.filtersNotIn(v))
	return View{namespaces: v.namespaces.SymmetricDifference(other.namespaces), filters: filters}
}

func (v View) filtersNotIn(other View) anyOf {
	common := sets.New[string]()
	for _, alternative := range other.filters {
		common.Insert(alternative.String())
	}
	return slices.DeleteFunc(slices.Clone(v.filters), func(alternative filter) bool { return common.Has(alternative.String()) })
}

// With returns a view that also shows the cluster-scoped objects of these names.
func (v View) With(names []string, origin string) View {
	if len(names) > 0 {
		v.filters = append(slices.Clip(v.filters), byName(sets.New(names...)))
		v.origins = append(slices.Clip(v.origins), origin)
	}
	return v
}
