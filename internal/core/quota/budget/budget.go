// Package budget reduces every spelling of a shared quota to one type: a scope, an evaluator and limits.
// It is pure: no client and no I/O.
package budget

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// The kinds that declare budgets.
const (
	TenantKind       = "Tenant"
	GlobalKind       = "GlobalResourceQuota"
	CustomKind       = "CustomQuota"
	GlobalCustomKind = "GlobalCustomQuota"
)

// Ref names the object that declares a budget.
type Ref struct {
	Kind string
	types.NamespacedName
}

// RefOf returns the Ref of an object of that kind.
func RefOf(kind string, object metav1.Object) Ref {
	return Ref{Kind: kind, NamespacedName: types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}}
}

// Budget is limits on what an evaluator measures in a scope. It has one ledger, and is immutable.
type Budget struct {
	Ref Ref
	// Title names it in a denial.
	Title string
	// Owner and Ledger identify its ledger. Owner is empty if that is the namespace of the Ref.
	Owner  metav1.OwnerReference
	Ledger string
	// Version tells apart the declarations that one ledger has had.
	Version string

	Scope     Scope
	Evaluator Evaluator
	// Limits is nil for a budget that has room for one of anything.
	Limits corev1.ResourceList
}

// IsCustom reports whether a CustomQuota or a GlobalCustomQuota declares the budget.
func (b *Budget) IsCustom() bool { return b.Ref.Kind == CustomKind || b.Ref.Kind == GlobalCustomKind }

// Scope is where a budget applies. At most one of its places is set, and with none it applies nowhere.
type Scope struct {
	Tenant    tenancy.Reference
	Namespace string
	Selectors []labels.Selector
	// Everywhere includes cluster-scoped objects.
	Everywhere bool
	// ActiveOnly leaves out terminating namespaces.
	ActiveOnly bool
}

// Covers reports whether the scope includes a namespace, or cluster-scoped objects if that is nil.
func (s Scope) Covers(namespace *metav1.ObjectMeta) bool {
	switch {
	case s.Everywhere || namespace == nil:
		return s.Everywhere
	case s.ActiveOnly && namespace.DeletionTimestamp != nil:
		return false
	case s.Namespace != "":
		return s.Namespace == namespace.Name
	case s.Tenant.Name != "":
		return s.Tenant == tenancy.ReferenceOf(namespace)
	}
	return slices.ContainsFunc(s.Selectors, func(selector labels.Selector) bool { return selector.Matches(labels.Set(namespace.Labels)) })
}

// WithinTenant reports whether the scope cannot reach beyond one Tenant or namespace.
func (s Scope) WithinTenant() bool { return s.Tenant.Name != "" || homeOf(s) != home{} }

// ofTenant returns what the budgets in a Tenant's own declaration have in common.
func ofTenant(tenant *tenancy.Tenant, field, ledger string) *Budget {
	version := versionOf(tenant.Object())
	if tenant.Class != nil {
		version += "/" + versionOf(tenant.Class)
	}
	return &Budget{
		Ref: RefOf(TenantKind, tenant.Object()), Title: "the Tenant's " + field,
		Owner: tenant.OwnerReference(), Ledger: ledger, Scope: Scope{Tenant: tenant.Reference()}, Version: version,
	}
}

func versionOf(object metav1.Object) string {
	return fmt.Sprint(object.GetUID(), "/", object.GetGeneration())
}
