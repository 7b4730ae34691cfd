package budget

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/quota"
	"github.com/tenure-project/tenure/internal/core/served"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// Namespaces is the resource that a namespace quota counts.
var Namespaces = schema.GroupResource{Resource: "namespaces"}

// NamespaceTargets is what a namespace quota reads. Every cluster serves it.
var NamespaceTargets = []Target{{APIResource: metav1.APIResource{Version: "v1", Name: Namespaces.Resource, Kind: "Namespace"}}}

const namespaceQuotaField = "spec.namespaceOptions.quota"

// NamespaceQuota returns the budget of a Tenant's namespaces, or nil if it has no limit.
func NamespaceQuota(tenant *tenancy.Tenant) *Budget {
	limit, limited := tenant.NamespaceQuota()
	if !limited {
		return nil
	}
	b := ofTenant(tenant, namespaceQuotaField, "namespaces")
	b.Limits = count("namespaces", limit)
	b.Evaluator = counter{oneResource: oneResource{resource: Namespaces}, unit: "namespaces", field: namespaceQuotaField}
	return b
}

// objectCount returns the budget that a Tenant's annotations set for a resource, or nil.
func objectCount(tenant *tenancy.Tenant, resource schema.GroupResource) *Budget {
	counts := slices.DeleteFunc(slices.Clone(tenant.Counts), func(count policy.ObjectCount) bool { return count.Resource != resource })
	if len(counts) == 0 {
		return nil
	}
	// Keys that differ in version alone limit the same objects.
	lowest := slices.MinFunc(counts, func(a, b policy.ObjectCount) int { return cmp.Compare(a.Limit, b.Limit) })
	field := "metadata.annotations[" + v1beta2.ObjectCountAnnotationPrefix + lowest.Suffix + "]"
	b := ofTenant(tenant, field, "count/"+resource.String())
	b.Limits, b.Scope.ActiveOnly = count("objects", lowest.Limit), true
	b.Evaluator = counter{oneResource: oneResource{resource: resource}, unit: "objects", field: field}
	return b
}

func count(unit corev1.ResourceName, amount int64) corev1.ResourceList {
	return corev1.ResourceList{unit: *resource.NewQuantity(amount, resource.DecimalSI)}
}

// counter charges each object as one unit.
type counter struct {
	oneResource
	unit corev1.ResourceName
	// field is where the Tenant declares the limit.
	field string
}

func (c counter) Targets(resources served.Resources) ([]Target, error) {
	if c.resource == Namespaces {
		return NamespaceTargets, nil
	}
	return c.oneResource.Targets(resources)
}

func (c counter) Charge(_ context.Context, write Write, _ time.Time) (Charge, error) {
	return Charge{Amounts: count(c.unit, 1), Grows: write.Old == nil, Shrinks: write.New == nil}, nil
}

// Tally passes over objects that are being deleted. A namespace counts until it is gone, since it may still hold much.
func (c counter) Tally(_ context.Context, objects []metav1.Object, _ time.Time) (quota.Stored, error) {
	stored := quota.Stored{}
	for _, object := range objects {
		if object.GetDeletionTimestamp() == nil || c.resource == Namespaces {
			stored[c.Key(object)] = usageOf(object, count(c.unit, 1))
		}
	}
	return stored, nil
}

func (c counter) Exceeded(_ Reservation, exceeded *quota.ExceededError) []policy.Violation {
	excess := exceeded.Excesses[0]
	detail := fmt.Sprintf("the Tenant has %s of the %s %s that it may have; delete one or ask for a higher limit",
		&excess.Used, &excess.Limit, c.resource)
	if c.resource == Namespaces {
		detail = fmt.Sprintf("the namespace quota is exceeded (%v); delete a namespace or ask for a higher quota", exceeded)
	}
	return []policy.Violation{{Reason: tenancy.ReasonOverprovisioned, Field: c.field, Detail: detail}}
}
