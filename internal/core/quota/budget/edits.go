package budget

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/quota/custom"
)

// Tightened returns the limits that an edit lowers or removes, sorted.
func Tightened(old, updated corev1.ResourceList) []corev1.ResourceName {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(old)), func(name corev1.ResourceName) bool {
		limit, kept := updated[name]
		return kept && limit.Cmp(old[name]) >= 0
	})
}

// ValidateGlobalEdit validates an edit of a GlobalResourceQuota. used includes reservations, and at is where its limits are written.
func ValidateGlobalEdit(
	at *field.Path, old, updated *v1beta2.GlobalResourceQuotaSpec, used corev1.ResourceList,
) (problems field.ErrorList) {
	// Semantic equality would miss the step from {} to empty matchLabels.
	reselects := !reflect.DeepEqual(old.NamespaceSelectors, updated.NamespaceSelectors)
	for _, name := range Tightened(old.Quota.Hard, updated.Quota.Hard) {
		inUse, path := used[name], at.Key(string(name))
		switch limit, kept := updated.Quota.Hard[name]; {
		case reselects:
			problems = append(problems,
				field.Forbidden(path, "cannot be lowered or removed while the selected namespaces change; do one after the other"))
		case !kept && inUse.Sign() > 0:
			problems = append(problems, field.Forbidden(path, fmt.Sprintf("cannot be removed while %s is in use", &inUse)))
		case inUse.Cmp(limit) > 0:
			problems = append(problems, field.Invalid(path, limit.String(), fmt.Sprintf("must not be below the %s in use", &inUse)))
		}
	}
	return problems
}

// ValidateCustomEdit validates an edit of a custom quota, given its latest count.
func ValidateCustomEdit(old, updated *v1beta2.CustomQuotaSpec, usage v1beta2.CustomQuotaUsage) (problems field.ErrorList) {
	if usage.Used.Sign() <= 0 {
		return nil
	}
	if updated.Limit.Cmp(old.Limit) < 0 && updated.Limit.Cmp(usage.Used) < 0 {
		problems = append(problems,
			field.Invalid(specPath.Child("limit"), updated.Limit.String(), fmt.Sprintf("must not be below the %s in use", &usage.Used)))
	}
	if !slices.EqualFunc(old.Sources, updated.Sources, func(a, b v1beta2.QuotaSource) bool {
		return custom.KindOf(a) == custom.KindOf(b) && a.Path == b.Path && cmp.Or(a.Op, v1beta2.QuotaAdd) == cmp.Or(b.Op, v1beta2.QuotaAdd)
	}) {
		problems = append(problems, field.Forbidden(specPath.Child("sources"), fmt.Sprintf(
			"only selectors and cel can change while %s is in use; create another quota instead", &usage.Used)))
	}
	return problems
}
