package effects

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/query"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/guardrail"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// fates returns what becomes of Tenants and namespaces. What leaves the manifests is taken to be pruned.
func fates(before, after *snapshot.Snapshot) (effects []Effect) {
	for _, name := range before.TenantNames() {
		switch old, updated := before.Tenant(name), after.Tenant(name); {
		case updated == nil:
			effects = append(effects, Effect{Deletion, Destroys, tenantList(name), nil, deletionOf(old), "Tenant/" + name})
		case updated.Err != nil && old.Err == nil:
			text := fmt.Sprintf("%v, so the Tenant's users can change nothing", updated.Err)
			effects = append(effects, Effect{Freeze, Destroys, tenantList(name), nil, text, "Tenant/" + name + " spec.className"})
		case updated.Spec.Cordoned && !old.Spec.Cordoned:
			text := "the Tenant is cordoned, so its users can change nothing"
			effects = append(effects, Effect{Freeze, guardrail.Tightens, tenantList(name), nil, text, updated.Declaration("spec.cordoned")})
		}
	}
	declared := sets.New[string]()
	for _, namespace := range snapshot.All[*corev1.Namespace](before.Objects) {
		declared.Insert(namespace.Name)
	}
	for _, namespace := range snapshot.All[*corev1.Namespace](after.Objects) {
		declared.Delete(namespace.Name)
	}
	for _, namespace := range snapshot.Stored[*corev1.Namespace](before) {
		if effect := fateOf(before, after, namespace.Name, declared.Has(namespace.Name)); effect.Text != "" {
			effect.Namespaces, effect.Source = []string{namespace.Name}, "Namespace/"+namespace.Name
			effects = append(effects, effect)
		}
	}
	return effects
}

func deletionOf(tenant *tenancy.Tenant) string {
	switch {
	case tenant.Spec.PreventDeletion:
		return "the Tenant is removed, which admission refuses because of spec.preventDeletion"
	case tenant.Retains:
		return "the Tenant is deleted; the namespaces that it then has are kept and frozen, and lose its roles"
	}
	return "the Tenant is deleted, and with it the namespaces that it then has and all that is in them"
}

func nameOf(tenant *tenancy.Tenant) string {
	if tenant == nil {
		return ""
	}
	return tenant.Name
}

// fateOf returns an effect without a text if the namespace stays as it is.
func fateOf(before, after *snapshot.Snapshot, name string, pruned bool) Effect {
	old, updated := before.TenantOf(name), after.TenantOf(name)
	from, to := nameOf(old), nameOf(updated)
	fate := func(kind guardrail.Area, direction guardrail.Direction, text string) Effect {
		return Effect{Kind: kind, Direction: direction, Tenants: tenantList(from), Text: text}
	}
	label := from
	if namespace := after.Namespace(name); namespace != nil {
		label = namespace.Labels[v1beta2.TenantLabel]
	}
	switch orphaned := old != nil && after.Tenant(from) == nil && label == from; {
	case snapshot.IsPlaceholder(name):
	case pruned, orphaned && old.Deletes(before.Namespace(name)):
		return fate(Deletion, Destroys, "the namespace is deleted, with all that is in it")
	case orphaned:
		return fate(Freeze, Destroys, "the namespace is frozen, since its Tenant is gone")
	case after.Namespace(name) == nil:
	case from == "" && to != "":
		return Effect{Kind: Move, Direction: guardrail.Changes, Tenants: tenantList(to), Text: "the namespace is adopted by the Tenant"}
	case from != to && to != "":
		return fate(Move, guardrail.Changes, "the namespace moves to the Tenant "+to)
	case from != to && label != "":
		return fate(Freeze, Destroys, fmt.Sprintf("the namespace is frozen, since there is no Tenant %q", label))
	case from != to:
		return fate(Move, guardrail.Loosens, "the namespace leaves the Tenant, and with it every guardrail")
	case updated != nil && !updated.Spec.Cordoned && tenancy.IsCordoned(after.Namespace(name)) && !tenancy.IsCordoned(before.Namespace(name)):
		return fate(Freeze, guardrail.Tightens, "the namespace is cordoned, so tenant users can change nothing in it")
	}
	return entryFate(old, updated, name)
}

// entryFate says what a change of spec.namespaces does to a namespace that stays in its Tenant.
func entryFate(old, updated *tenancy.Tenant, name string) Effect {
	declares := func(tenant *tenancy.Tenant) bool {
		return slices.ContainsFunc(tenant.Spec.Namespaces, func(entry v1beta2.TenantNamespace) bool { return entry.Name == name })
	}
	if old == nil || updated == nil || updated.Err != nil || declares(old) == declares(updated) {
		return Effect{}
	}
	effect := Effect{Kind: Move, Direction: Remains, Tenants: tenantList(old.Name),
		Text: "the namespace leaves spec.namespaces, and stays in the Tenant"}
	if declares(updated) {
		effect.Text = "the namespace enters spec.namespaces, and is created anew if it is deleted"
	}
	return effect
}

// remainingRoles names the bindings through which a former owner still holds a role in the Tenant.
func remainingRoles(after *snapshot.Snapshot, removed []query.Change) (effects []Effect) {
	for _, change := range removed {
		if !change.IsOwnership() {
			continue
		}
		var bindings []string
		for _, binding := range after.BindingsOf(change.Subject) {
			inside := binding.Namespace == "" || nameOf(after.TenantOf(binding.Namespace)) == change.Tenant
			if inside && !snapshot.IsGenerated(after.StoredBinding(binding.NamespacedName)) {
				bindings = append(bindings, query.DescribeBinding(binding))
			}
		}
		if len(bindings) > 0 {
			text := fmt.Sprintf("%s is no longer an owner, but still holds a role: %s", change.Subject, policy.Enumerate(slices.Compact(bindings)))
			effects = append(effects, Effect{Kind: Access, Direction: Remains, Tenants: tenantList(change.Tenant), Text: text})
		}
	}
	return effects
}
