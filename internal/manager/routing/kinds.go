package routing

import (
	registration "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// This file has the webhooks for Tenure's own kinds. Each follows from a row of model.Kinds, and is named for its resource.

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

// namespacedResources returns the resources of the namespaced kinds that a phase needs.
func namespacedResources(needed func(*model.Kind) bool) (resources []schema.GroupResource) {
	for _, kind := range kindsWhere(needed, true) {
		resources = append(resources, kind.GroupResource())
	}
	return resources
}

func (r Routing) kindMutations(namespaced bool) (webhooks []webhook) {
	for _, kind := range kindsWhere(mutated, namespaced) {
		w := r.kindWebhook(kind, MutatePath, writes)
		if namespaced {
			w.namespaces = selector(notMutatedAll)
		}
		webhooks = append(webhooks, w)
	}
	return webhooks
}

func (r Routing) kindValidations(namespaced bool) (webhooks []webhook) {
	for _, kind := range kindsWhere(validated, namespaced) {
		operations := writes
		if kind.Webhook.ValidatesDeletes {
			operations = allWrites
		}
		w := r.kindWebhook(kind, ValidatePath, operations)
		w.failOpen = kind.Webhook.FailOpen
		if namespaced {
			w.namespaces, w.unless = selector(notCordoned, notValidatedAll), either(w.unless, isManaged)
		}
		webhooks = append(webhooks, w)
	}
	return webhooks
}

func (r Routing) kindWebhook(kind *model.Kind, path string, operations []registration.OperationType) webhook {
	unless := both(byUser(r.Manager), isUpdate)
	if kind.Namespaced {
		unless = r.housekeeping()
	} else if kind.Webhook.Generated {
		unless = byUser(r.Manager)
	}
	if kind.Webhook.SkipsCollector {
		unless = either(unless, both(byUser(tenancy.GarbageCollector, tenancy.ControllerManager), isUpdate))
	}
	return webhook{name: kind.Resource, path: path, rules: rules(operations, kind.GroupVersion(), kind.Resource), unless: unless}
}
