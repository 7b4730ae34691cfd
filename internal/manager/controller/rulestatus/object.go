package rulestatus

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/desired"
	"github.com/tenure-project/tenure/internal/core/policy/rules"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// removalsAnnotation holds, by kind, the keys that are no longer managed and may still be on objects.
// Unlike the status, it is written together with the spec that drops them, and only by administrators.
const removalsAnnotation = "tenure.capsule.clastix.io/pending-removals"

// declare makes the object what the rules say, and remembers the keys that it stops managing.
func declare(object *v1beta2.RuleStatus, want *tenancy.NamespaceRules) {
	wanted := &metav1.ObjectMeta{Labels: map[string]string{
		v1beta2.ManagedByLabel: v1beta2.ManagedByController, v1beta2.TenantObjectLabel: want.Tenant.Name,
		v1beta2.NameLabel: v1beta2.ManagedRuleStatusName,
	}}
	want.Tenant.SetOwner(wanted)
	desired.MergeMetadata(object, wanted)
	if equality.Semantic.DeepEqual(object.Spec, want.Bodies) {
		return
	}

	byKind := map[string]v1beta2.Metadata{}
	for kind, keys := range abandonedBy(object, want.Managed) {
		byKind[kind.String()] = keys
	}
	delete(object.Annotations, removalsAnnotation)
	if len(byKind) > 0 {
		encoded, _ := json.Marshal(byKind) // Maps of strings always encode.
		metav1.SetMetaDataAnnotation(&object.ObjectMeta, removalsAnnotation, string(encoded))
	}
	// The client decodes its answer into the object, and the model's rules are shared.
	object.Spec = (&v1beta2.RuleStatus{Spec: want.Bodies}).DeepCopy().Spec
}

// abandonedBy returns the keys that the object manages or has yet to remove, less those that are still managed.
func abandonedBy(object *v1beta2.RuleStatus, managed rules.ManagedValues) rules.ManagedValues {
	var byKind map[string]v1beta2.Metadata
	pending := rules.ManagedValues{}
	if json.Unmarshal([]byte(object.Annotations[removalsAnnotation]), &byKind) == nil {
		for kind, keys := range byKind {
			pending[schema.ParseGroupKind(kind)] = keys
		}
	}
	return managed.Abandoned(pending, rules.ManagedIn(object.Spec))
}

// reported returns a spec as the status repeats it.
func reported(spec []v1beta2.RuleBody) []v1beta2.RuleBody {
	var bodies []v1beta2.RuleBody
	for _, original := range spec {
		if original.Enforce == nil {
			continue
		}
		body := original.DeepCopy()
		for i, item := range body.Enforce.Metadata {
			body.Enforce.Metadata[i].APIGroups = rules.SpellGroups(item.APIGroups)
		}
		bodies = append(bodies, v1beta2.RuleBody{Audience: body.Audience, Enforce: body.Enforce})
	}
	return bodies
}
