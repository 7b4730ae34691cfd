package conversion

import (
	"maps"
	"strconv"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta1"
	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// standsForField reports whether an annotation stands for a field of v1beta2.
func standsForField(key string, spec v1beta1.TenantSpec) bool {
	switch key {
	case v1beta1.DenyWildcardAnnotation, v1beta1.CordonAnnotation, v1beta1.ProtectedAnnotation:
		return true
	}
	switch strings.TrimSuffix(key, v1beta1.RegexpSuffix) {
	case v1beta1.ForbiddenLabelsAnnotation, v1beta1.ForbiddenAnnotationsAnnotation:
		return spec.NamespaceOptions != nil
	}
	return strings.HasPrefix(key, v1beta1.RolesAnnotationPrefix)
}

// writeAnnotations writes preserved fields as annotations, unless the API server would find them too large.
func writeAnnotations(old *v1beta1.Tenant) {
	displaced := maps.Clone(old.Annotations)
	maps.DeleteFunc(displaced, func(key, _ string) bool { return !standsForField(key, old.Spec) })
	maps.DeleteFunc(old.Annotations, func(key, _ string) bool { return standsForField(key, old.Spec) })
	old.Preserved.Displaced = displaced

	written := annotationsOf(old.Preserved.Spec)
	if all := labels.Merge(old.Annotations, written); apivalidation.ValidateAnnotationsSize(all) == nil {
		old.Annotations, old.Preserved.Written = all, written
	}
}

func annotationsOf(spec v1beta2.TenantSpec) map[string]string {
	wildcards := ptr.Deref(spec.IngressOptions, v1beta2.IngressOptions{}).AllowWildcardHostnames
	written := map[string]string{v1beta1.DenyWildcardAnnotation: strconv.FormatBool(!wildcards)}
	if spec.Cordoned {
		written[v1beta1.CordonAnnotation] = "true"
	}
	if spec.PreventDeletion {
		written[v1beta1.ProtectedAnnotation] = "true"
	}
	for i, owner := range spec.Owners {
		if owner.ClusterRoles != nil {
			written[rolesKey(i)] = join(owner.ClusterRoles)
		}
	}
	options := ptr.Deref(spec.NamespaceOptions, v1beta2.NamespaceOptions{})
	for key, list := range map[string]*v1beta2.DenyList{
		v1beta1.ForbiddenLabelsAnnotation: options.ForbiddenLabels, v1beta1.ForbiddenAnnotationsAnnotation: options.ForbiddenAnnotations,
	} {
		if list != nil && len(list.Denied) > 0 {
			written[key] = join(list.Denied)
		}
		if list != nil && list.DeniedRegex != "" {
			written[key+v1beta1.RegexpSuffix] = list.DeniedRegex
		}
	}
	return written
}

// annotations reads fields out of a v1beta1 Tenant's annotations. An annotation that the client did not
// edit leaves the preserved value alone, because it cannot express every value exactly.
type annotations struct {
	given, written map[string]string
	errs           field.ErrorList
}

func (a *annotations) edited(key string) bool {
	given, isGiven := a.given[key]
	written, wasWritten := a.written[key]
	return given != written || isGiven != wasWritten
}

func (a *annotations) boolean(key string, preserved, absent bool) bool {
	text, given := a.given[key]
	switch {
	case !a.edited(key):
		return preserved
	case !given:
		return absent
	}
	value, err := strconv.ParseBool(text)
	if err != nil {
		a.errs = append(a.errs, field.Invalid(field.NewPath("metadata", "annotations").Key(key), text, `must be "true" or "false"`))
	}
	return value
}

func (a *annotations) denyList(key string, preserved *v1beta2.DenyList) *v1beta2.DenyList {
	patternKey := key + v1beta1.RegexpSuffix
	if !a.edited(key) && !a.edited(patternKey) {
		return preserved
	}
	list := ptr.Deref(preserved, v1beta2.DenyList{})
	if a.edited(key) {
		list.Denied = split(a.given[key])
	}
	if a.edited(patternKey) {
		list.DeniedRegex = a.given[patternKey]
	}
	return unlessZero(&list)
}

func join(items []string) string { return strings.Join(items, ",") }

func split(text string) (items []string) {
	for item := range strings.SplitSeq(text, ",") {
		item = strings.TrimSpace(item)
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}
