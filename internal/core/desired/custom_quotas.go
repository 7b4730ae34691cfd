package desired

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/quota"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
	"github.com/tenure-project/tenure/internal/core/quota/custom"
)

// MaxListedClaims keeps a custom quota well below the size limit of an object.
const MaxListedClaims = 500

// ReportCount puts a count in a custom quota's status, and returns the number of objects in it.
func ReportCount(status *v1beta2.CustomQuotaStatus, spec *v1beta2.CustomQuotaSpec, targets []budget.Target, count custom.Count) (claims int) {
	shared := quota.Share(corev1.ResourceList{budget.Amount: spec.Limit}, corev1.ResourceList{budget.Amount: count.Total})
	status.Usage = v1beta2.CustomQuotaUsage{Used: shared.Used[budget.Amount], Available: shared.Available()[budget.Amount]}

	status.Claims, status.Targets = nil, nil
	for _, share := range count.Shares {
		if object := share.Object; share.Matches {
			status.Claims = append(status.Claims, v1beta2.QuotaClaim{
				QuotaKind: v1beta2.QuotaKind(object.GroupVersionKind()),
				Name:      object.GetName(), Namespace: object.GetNamespace(), UID: object.GetUID(), Usage: share.Amount,
			})
		}
	}
	slices.SortFunc(status.Claims, func(a, b v1beta2.QuotaClaim) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Group, b.Group))
	})
	claims = len(status.Claims)
	status.Claims = status.Claims[:min(claims, MaxListedClaims)]

	for _, source := range spec.Sources {
		kind := custom.KindOf(source)
		if i := slices.IndexFunc(targets, func(target budget.Target) bool { return target.Group == kind.Group && target.Kind == kind.Kind }); i >= 0 {
			target := v1beta2.QuotaTarget{QuotaKind: v1beta2.QuotaKind(kind), QuotaReading: source.QuotaReading, Scope: "root"}
			if targets[i].Namespaced {
				target.Scope = "namespace"
			}
			status.Targets = append(status.Targets, target)
		}
	}
	return claims
}
