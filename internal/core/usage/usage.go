// Package usage builds a report for each Tenant from the status of its budgets. It does no I/O.
package usage

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	tenure "github.com/tenure-project/tenure/api/tenure/v1alpha1"
	"github.com/tenure-project/tenure/internal/core/desired"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

const poolKind, quotaKind = "ResourcePool", "ResourceQuota"

var kindOrder = []string{budget.TenantKind, budget.GlobalKind, budget.GlobalCustomKind, poolKind, budget.CustomKind, quotaKind}

// Line is one limit of one budget.
type Line struct {
	Tenant string `json:"tenant"`
	// Kind and Name are of the object that declares the budget. For a Tenant, Name is the field.
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	// Resource is empty for a custom quota.
	Resource corev1.ResourceName `json:"resource,omitempty"`
	Used     resource.Quantity   `json:"used"`
	Limit    resource.Quantity   `json:"limit"`
	// Percent is rounded down, so that 100 means full. A limit of zero is full.
	Percent int `json:"percent"`
	// Shared says that namespaces outside the Tenant use the budget too, and are included in Used.
	Shared bool `json:"shared"`
}

// Report returns the lines of one Tenant, or of all if the name is empty. The objects include the Tenants and their classes.
func Report[T desired.Object](objects []T, tenant string) []Line {
	var classes []*tenure.TenantClass
	for _, candidate := range objects {
		if class, is := desired.Object(candidate).(*tenure.TenantClass); is {
			classes = append(classes, class)
		}
	}
	lines := []Line{}
	for _, candidate := range objects {
		if object, is := desired.Object(candidate).(*v1beta2.Tenant); is && (tenant == "" || tenant == object.Name) {
			members := sets.New(object.Status.Namespaces...)
			lines = append(lines, Of(Scope{tenancy.CompileTenant(object, classes...), object.Annotations, members, members}, objects)...)
		}
	}
	slices.SortStableFunc(lines, func(a, b Line) int { return cmp.Compare(a.Tenant, b.Tenant) })
	return lines
}

// Scope is a Tenant as one reader may know it.
type Scope struct {
	Tenant *tenancy.Tenant
	// Annotations are the Tenant's latest, which hold its object counts.
	Annotations map[string]string
	// Members are its namespaces. A budget is left out if it concerns only those that are not Visible.
	Members, Visible sets.Set[string]
}

// Of returns the lines of a scope.
func Of[T desired.Object](scope Scope, objects []T) []Line {
	r := report{Scope: scope, whole: scope.Visible.IsSuperset(scope.Members)}
	for _, object := range objects {
		r.addObject(object)
	}
	r.addTenant()
	slices.SortStableFunc(r.lines, func(a, b Line) int {
		return cmp.Or(cmp.Compare(slices.Index(kindOrder, a.Kind), slices.Index(kindOrder, b.Kind)),
			cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return r.lines
}

type report struct {
	Scope
	// whole says that every member is visible.
	whole bool
	// copies are the ResourceQuotas through which the members share the Tenant's own limits.
	copies []desired.Object
	lines  []Line
}

func (r *report) addObject(object desired.Object) {
	line := Line{Namespace: object.GetNamespace(), Name: object.GetName()}
	if line.Namespace != "" && !r.Members.Has(line.Namespace) {
		return
	}
	switch object := object.(type) {
	case *corev1.ResourceQuota:
		if desired.IsShared(object) {
			r.copies = append(r.copies, object)
		} else if object.Labels[v1beta2.GlobalResourceQuotaLabel] == "" {
			r.add(line, quotaKind, object.Spec.Hard, object.Status.Used)
		}
	case *v1beta2.CustomQuota:
		r.add(line, budget.CustomKind, corev1.ResourceList{"": object.Spec.Limit}, corev1.ResourceList{"": object.Status.Usage.Used})
	case *v1beta2.GlobalCustomQuota:
		line.Shared = !r.Members.HasAll(object.Status.Namespaces...)
		if r.Visible.HasAny(object.Status.Namespaces...) || len(object.Spec.NamespaceSelectors) == 0 {
			r.add(line, budget.GlobalCustomKind, corev1.ResourceList{"": object.Spec.Limit},
				corev1.ResourceList{"": object.Status.Usage.Used})
		}
	case *v1beta2.GlobalResourceQuota:
		line.Shared = !r.Members.HasAll(object.Status.Namespaces...)
		if r.Visible.HasAny(object.Status.Namespaces...) || r.whole && desired.GeneratedFor(object) == r.Tenant.Name {
			r.add(line, budget.GlobalKind, object.Spec.Quota.Hard, object.Status.Total.Used)
		}
	case *v1beta2.ResourcePool:
		line.Shared = !r.Members.HasAll(object.Status.Namespaces...)
		if r.Visible.HasAny(object.Status.Namespaces...) {
			r.add(line, poolKind, object.Spec.Quota.Hard, object.Status.Allocation.Used)
		}
	}
}

func (r *report) addTenant() {
	count := func(field string, name corev1.ResourceName, limit int64, used resource.Quantity) {
		limits := corev1.ResourceList{name: *resource.NewQuantity(limit, resource.DecimalSI)}
		r.add(Line{Name: field}, budget.TenantKind, limits, corev1.ResourceList{name: used})
	}
	if limit, limited := r.Tenant.NamespaceQuota(); limited && r.whole {
		count("namespaceOptions.quota", "namespaces", limit, *resource.NewQuantity(int64(len(r.Members)), resource.DecimalSI))
	}
	for _, limit := range r.Tenant.Counts {
		// A count that has not been published yet shows as zero.
		used, _ := resource.ParseQuantity(r.Annotations[v1beta2.UsedCountAnnotationPrefix+limit.Suffix])
		count("annotations", corev1.ResourceName("count/"+limit.Resource.String()), limit.Limit, used)
	}
	for i, shared := range desired.SharedQuotas(r.Tenant.Name, r.Tenant.Spec.ResourceQuotas, r.copies) {
		r.add(Line{Name: fmt.Sprintf("resourceQuotas[%d]", i)}, budget.TenantKind, shared.Limits, shared.Used)
	}
}

func (r *report) add(line Line, kind string, limits, used corev1.ResourceList) {
	if line.Namespace != "" && !r.Visible.Has(line.Namespace) {
		return
	}
	line.Tenant, line.Kind = r.Tenant.Name, kind
	for _, name := range slices.Sorted(maps.Keys(limits)) {
		line.Resource, line.Used, line.Limit, line.Percent = name, used[name], limits[name], 100
		if line.Limit.Sign() > 0 {
			// The small addend keeps a floating-point error from showing 29 of 100 as 28.
			line.Percent = int(math.Floor(100*line.Used.AsFloat64Slow()/line.Limit.AsFloat64Slow() + 1e-9))
		}
		r.lines = append(r.lines, line)
	}
}
