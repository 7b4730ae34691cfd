package policy

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Kinds that the webhook scope treats specially.
var (
	NamespaceKind = schema.GroupKind{Kind: "Namespace"}
	PodKind       = schema.GroupKind{Kind: "Pod"}
)

// WebhookScope says which writes in a Tenant's namespaces must reach the webhooks, beyond those for GuardedKinds.
type WebhookScope struct {
	// ValidatesPods also makes Pod templates worth a warning.
	ValidatesPods, MutatesPods bool
	ValidatesAll, MutatesAll   bool
}

// WebhookScope returns the narrowest scope in which every check gets the requests for its Kinds.
func (cs Checks) WebhookScope() (scope WebhookScope) {
	for _, check := range cs {
		pods, unguarded, undefaulted := slices.Contains(check.Kinds, PodKind), len(check.Kinds) == 0, false
		for _, kind := range check.Kinds {
			if kind != NamespaceKind && kind != PodKind {
				i := slices.IndexFunc(GuardedKinds, func(guarded GuardedKind) bool { return guarded.GroupKind == kind })
				unguarded, undefaulted = unguarded || i < 0, undefaulted || i >= 0 && !GuardedKinds[i].Defaulted
			}
		}
		if check.Validate != nil {
			scope.ValidatesPods, scope.ValidatesAll = scope.ValidatesPods || pods, scope.ValidatesAll || unguarded
		}
		if check.Mutate != nil || check.ValidateSubmitted != nil {
			scope.MutatesPods, scope.MutatesAll = scope.MutatesPods || pods, scope.MutatesAll || unguarded || undefaulted
		}
	}
	return scope
}

// KindsOf returns the GuardedKinds that decode to a type. It panics if none does, since no check of that type would be called.
func KindsOf[T metav1.Object]() (kinds []schema.GroupKind) {
	for _, kind := range GuardedKinds {
		if _, is := kind.empty().(T); is {
			kinds = append(kinds, kind.GroupKind)
		}
	}
	if len(kinds) == 0 {
		panic(fmt.Sprintf("%T needs a row in policy.GuardedKinds", *new(T)))
	}
	return kinds
}
