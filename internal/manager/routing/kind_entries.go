package routing

import (
	registration "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// This file has the entries for Tenure's own kinds. Each follows from a row of model.Kinds, and is named for its resource.

func validated(kind *model.Kind) bool { return kind.Check != nil }

func mutated(kind *model.Kind) bool { return kind.Webhook.Mutates }

// kindsWhere returns the cluster-scoped or the namespaced kinds that a phase needs.
func kindsWhere(needed func(*model.Kind) bool, namespaced bool) (kinds []*model.Kind) {
	for _, kind := range model.Kinds {
		if needed(kind) && kind.Namespaced == namespaced {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

func resourcesOf(kinds []*model.Kind) (resources []schema.GroupResource) {
	for _, kind := range kinds {
		resources = append(resources, kind.GroupResource())
	}
	return resources
}

func (r Routing) kindMutations(namespaced bool) (entries []entry) {
	for _, kind := range kindsWhere(mutated, namespaced) {
		e := r.kindEntry(kind, MutatePath, writes)
		if namespaced {
			e.namespaces = selector(notMutatedAll)
		}
		entries = append(entries, e)
	}
	return entries
}

func (r Routing) kindValidations(namespaced bool) (entries []entry) {
	for _, kind := range kindsWhere(validated, namespaced) {
		operations := writes
		if kind.Webhook.ValidatesDeletes {
			operations = allWrites
		}
		e := r.kindEntry(kind, ValidatePath, operations)
		e.failOpen = kind.Webhook.FailOpen
		if namespaced {
			e.namespaces, e.unless = selector(notCordoned, notValidatedAll), either(e.unless, isManaged)
		}
		entries = append(entries, e)
	}
	return entries
}

func (r Routing) kindEntry(kind *model.Kind, path string, operations []registration.OperationType) entry {
	// The manager's writes of cluster-scoped objects include the first configuration, which it makes before it can answer.
	unless := byUser(r.Manager)
	if kind.Namespaced {
		unless = r.housekeeping()
	}
	if kind.Webhook.SkipsCollector {
		unless = either(unless, both(byUser(tenancy.GarbageCollector, tenancy.ControllerManager), "request.operation == 'UPDATE'"))
	}
	return entry{name: kind.Resource, path: path, rules: rules(operations, kind.GroupVersion(), kind.Resource), unless: unless}
}
