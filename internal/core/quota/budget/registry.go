package budget

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/served"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// Registry holds the declared budgets of a cluster, beside the tenancy model that supplies the
// Tenants' own. Writes must not overlap with any other call, on it or on that model.
type Registry struct {
	// ReportOnly keeps custom quotas from denying anything. It is set before first use.
	ReportOnly bool
	observer   func()

	model    *tenancy.Model
	exempt   []string
	declared map[Ref]*Declared
	homes    tenancy.Nested[home, Ref, *Declared]
	// pools has the selectors of each ResourcePool.
	pools map[string][]labels.Selector
}

// home is the namespace or Tenant that a scope cannot reach beyond. The zero value is the cluster.
type home struct{ namespace, tenant string }

func homeOf(scope Scope) home {
	if len(scope.Selectors) == 1 {
		tenant, _ := scope.Selectors[0].RequiresExactMatch(v1beta2.TenantLabel)
		return home{tenant: tenant}
	}
	return home{namespace: scope.Namespace}
}

// NewRegistry returns an empty registry. Objects in kube-system and in the manager's own namespace
// count but are never denied, so that a cluster can start while Tenure is down.
func NewRegistry(model *tenancy.Model, ownNamespace string) *Registry {
	return &Registry{
		observer: func() {},
		model:    model, exempt: []string{metav1.NamespaceSystem, ownNamespace},
		declared: map[Ref]*Declared{}, homes: tenancy.Nested[home, Ref, *Declared]{}, pools: map[string][]labels.Selector{},
	}
}

// Observe names a function that is told when a declaration is set or removed.
func (r *Registry) Observe(observer func()) { r.observer = observer }

// Get returns a declaration, or nil.
func (r *Registry) Get(ref Ref) *Declared { return r.declared[ref] }

// Set adds or replaces a declaration.
func (r *Registry) Set(d *Declared) {
	r.Remove(d.Ref)
	r.declared[d.Ref] = d
	r.homes.Put(homeOf(d.Scope), d.Ref, d)
	r.observer()
}

// Remove forgets a declaration.
func (r *Registry) Remove(ref Ref) {
	if d := r.declared[ref]; d != nil {
		r.homes.Delete(homeOf(d.Scope), ref)
		delete(r.declared, ref)
		r.observer()
	}
}

// Covering returns the budgets that count a namespace's objects, or cluster-scoped ones if that is
// nil. They are in the order in which to charge them: custom quotas last, and the tightest of those first.
func (r *Registry) Covering(namespace *metav1.ObjectMeta) []*Budget {
	budgets, homes := OfTenant(r.model.Resolve(tenancy.ReferenceOf(namespace))), []home{{}}
	if namespace != nil {
		if namespace.Name != "" {
			homes = append(homes, home{namespace: namespace.Name})
		}
		if tenant := namespace.Labels[v1beta2.TenantLabel]; tenant != "" {
			homes = append(homes, home{tenant: tenant})
		}
	}
	for _, at := range homes {
		for _, d := range r.homes[at] {
			if d.Scope.Covers(namespace) {
				budgets = append(budgets, d.Budgets...)
			}
		}
	}
	slices.SortStableFunc(budgets, func(a, b *Budget) int {
		limit := a.Limits[Amount].DeepCopy()
		return cmp.Or(limit.Cmp(b.Limits[Amount].DeepCopy()), cmp.Compare(b.Ref.Kind, a.Ref.Kind), cmp.Compare(a.Ref.Name, b.Ref.Name))
	})
	return budgets
}

// Binding returns those of the Covering budgets that can deny a write.
func (r *Registry) Binding(namespace *metav1.ObjectMeta) []*Budget {
	if namespace != nil && slices.Contains(r.exempt, namespace.Name) {
		return nil
	}
	return slices.DeleteFunc(r.Covering(namespace), r.onlyReports)
}

func (r *Registry) onlyReports(b *Budget) bool { return r.ReportOnly && b.IsCustom() }

// NeedsLabel reports whether a namespace must carry the BudgetedLabel.
func (r *Registry) NeedsLabel(namespace *metav1.ObjectMeta, resources served.Resources) bool {
	return slices.ContainsFunc(r.Binding(namespace), func(b *Budget) bool {
		if !b.Scope.Everywhere {
			return b.needsRouting()
		}
		// A limit on cluster-scoped kinds alone is no reason to label every namespace.
		targets, _ := b.Evaluator.Targets(resources)
		return slices.ContainsFunc(targets, func(target Target) bool { return target.Namespaced })
	})
}

// needsRouting is false for a Tenant's own limits on Pods, Services and claims, which are within its WebhookScope.
func (b *Budget) needsRouting() bool {
	evaluator, isNative := b.Evaluator.(nativeEvaluator)
	return b.Ref.Kind != TenantKind || !isNative || evaluator.form != Typed
}

// All returns every budget, in no order.
func (r *Registry) All() (budgets []*Budget) {
	for _, name := range r.model.TenantNames() {
		budgets = append(budgets, OfTenant(r.model.Tenant(name))...)
	}
	for _, d := range r.declared {
		budgets = append(budgets, d.Budgets...)
	}
	return budgets
}

// TargetsOf returns what the budgets read, sorted and without repeats.
func TargetsOf(budgets []*Budget, resources served.Resources) (targets []Target) {
	for _, b := range budgets {
		// What is not served has no writes.
		found, _ := b.Evaluator.Targets(resources)
		targets = append(targets, slices.DeleteFunc(found, func(target Target) bool { return !target.Namespaced && !b.Scope.Everywhere })...)
	}
	order := func(a, b Target) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Name, b.Name), cmp.Compare(b.Form, a.Form), cmp.Compare(a.Version, b.Version))
	}
	slices.SortFunc(targets, order)
	return slices.CompactFunc(targets, func(a, b Target) bool { return order(a, b) == 0 })
}

// Routes returns the targets whose writes must be sent to the webhook for the budgets' sake.
func (r *Registry) Routes(budgets []*Budget, resources served.Resources) []Target {
	return TargetsOf(slices.DeleteFunc(slices.Clone(budgets), func(b *Budget) bool {
		return !b.needsRouting() || r.onlyReports(b)
	}), resources)
}

// ResourcesOf returns the resources of sorted targets, each once.
func ResourcesOf(targets []Target) (resources []schema.GroupResource) {
	for _, target := range targets {
		resources = append(resources, target.Resource())
	}
	return slices.Compact(resources)
}

// OfWrites returns the Tenant's own budgets that count the objects of a resource: its namespace quota, object count or
// hostnames. They need no routing, since the Tenant's other policies bring those writes to the webhook.
func (r *Registry) OfWrites(tenant *tenancy.Tenant, resource schema.GroupResource, namespace string) []*Budget {
	var budgets []*Budget
	switch {
	case tenant == nil:
	case resource == Namespaces:
		budgets = []*Budget{NamespaceQuota(tenant)}
	case resource == ingresses:
		budgets = []*Budget{hostnames(r.model.Configuration(), tenant, namespace), objectCount(tenant, resource)}
	default:
		budgets = []*Budget{objectCount(tenant, resource)}
	}
	return slices.DeleteFunc(budgets, func(b *Budget) bool { return b == nil })
}
