package pool

import (
	"fmt"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

var (
	specPath  = field.NewPath("spec")
	hardPath  = specPath.Child("quota", "hard")
	claimPath = specPath.Child("claim")
	poolPath  = specPath.Child("pool")
)

// Check returns what is wrong with a pool, taken by itself.
func Check(pool *v1beta2.ResourcePool) tenancy.Findings {
	var c policy.Compiler
	if len(pool.Name) > content.LabelValueMaxLength {
		c.Invalid(field.NewPath("metadata", "name"), pool.Name,
			fmt.Sprintf("may have at most %d characters, since it becomes the label %s", content.LabelValueMaxLength, v1beta2.PoolLabel))
	}
	for i, selector := range pool.Spec.Selectors {
		path := specPath.Child("selectors").Index(i)
		problems := metavalidation.ValidateLabelSelector(&selector, metavalidation.LabelSelectorValidationOptions{}, path)
		// They come in the order of a map, and end up in a status that must not keep changing.
		slices.SortFunc(problems, func(a, b *field.Error) int { return strings.Compare(a.Error(), b.Error()) })
		c.Problems = append(c.Problems, problems...)
		if isEmpty(selector) {
			c.Warn(path, "is empty and selects no namespace; to select all, require that the label "+corev1.LabelMetadataName+" exists")
		}
	}
	checkAmounts(&c, hardPath, pool.Spec.Quota.Hard)
	checkAmounts(&c, specPath.Child("defaults"), pool.Spec.Defaults)
	return tenancy.Findings(c)
}

// CheckClaim returns what is wrong with a claim, taken by itself.
func CheckClaim(claim *v1beta2.ResourcePoolClaim) tenancy.Findings {
	var c policy.Compiler
	checkAmounts(&c, claimPath, claim.Spec.Claim)
	if name := claim.Spec.Pool; name != "" {
		for _, fault := range content.IsDNS1123Subdomain(name) {
			c.Invalid(poolPath, name, fault)
		}
	}
	return tenancy.Findings(c)
}

// checkAmounts records what a ResourceQuota could not hold.
func checkAmounts(c *policy.Compiler, path *field.Path, amounts corev1.ResourceList) {
	for _, name := range namesOf(amounts) {
		amount, at := amounts[name], path.Key(string(name))
		// Exact arithmetic on a number like 1e999999999 would never end.
		switch size := amount.AsApproximateFloat64(); {
		case amount.Sign() < 0:
			c.Invalid(at, text(amount), "must not be negative")
		case math.IsNaN(size) || size > math.MaxInt64:
			c.Invalid(at, text(amount), "must be less than 8Ei")
		case isCounted(name) && amount.CmpInt64(amount.Value()) != 0:
			c.Invalid(at, text(amount), "must be a whole number")
		}
	}
}

var objectCounts = []corev1.ResourceName{
	corev1.ResourcePods, corev1.ResourceQuotas, corev1.ResourceServices, corev1.ResourceReplicationControllers, corev1.ResourceSecrets,
	corev1.ResourceConfigMaps, corev1.ResourcePersistentVolumeClaims, corev1.ResourceServicesNodePorts, corev1.ResourceServicesLoadBalancers,
}

// isCounted reports whether Kubernetes takes only whole numbers for the resource.
func isCounted(name corev1.ResourceName) bool {
	spelled := string(name)
	extended := strings.Contains(spelled, "/") && !strings.Contains(spelled, corev1.ResourceDefaultNamespacePrefix) &&
		!strings.HasPrefix(spelled, corev1.DefaultResourceRequestsPrefix)
	return extended || slices.Contains(objectCounts, name)
}
