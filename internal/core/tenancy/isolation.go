package tenancy

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	psa "k8s.io/pod-security-admission/api"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy/classic"
)

// A new namespace is isolated from its first request. One that was there before its Tenant, or before this feature, is isolated
// once it is found that nothing in it would break, or once the Tenant has spec.isolation. The namespace records which it is.

// isolationKeys are that record.
var isolationKeys = v1beta2.Metadata{
	Labels:      map[string]string{v1beta2.IsolatedLabel: "", v1beta2.SystemPriorityLabel: ""},
	Annotations: map[string]string{v1beta2.NotIsolatedAnnotation: "", v1beta2.SharedHostnamesAnnotation: ""},
}

var levelKey = v1beta2.Metadata{Labels: map[string]string{psa.EnforceLevelLabel: ""}}

// IsIsolated reports whether a namespace, which may be nil, is under its Tenant's isolation.
func IsIsolated(namespace *metav1.ObjectMeta) bool {
	return metadataOf(namespace).Labels[v1beta2.IsolatedLabel] != ""
}

// WhyNotIsolated says why a namespace waits for spec.isolation, or is "".
func WhyNotIsolated(namespace *metav1.ObjectMeta) string {
	if IsIsolated(namespace) {
		return ""
	}
	return namespace.Annotations[v1beta2.NotIsolatedAnnotation]
}

// Unassessed reports whether it is still to be found out if a member namespace can be isolated.
func Unassessed(namespace *metav1.ObjectMeta) bool {
	return namespace.DeletionTimestamp == nil && !IsIsolated(namespace) && WhyNotIsolated(namespace) == ""
}

// Allows reports whether spec.isolation lifts a restriction.
func (t *Tenant) Allows(exception v1beta2.IsolationException) bool {
	return classic.Excepts(&t.Spec, exception)
}

// ApplyIsolation brings a member namespace's isolation up to date. It isolates one only if the Tenant has spec.isolation.
func (m *Model) ApplyIsolation(tenant *Tenant, namespace *metav1.ObjectMeta) {
	tenant.liftPriorityPolicy(namespace)
	if m.config.DefaultLevel != "" && (IsIsolated(namespace) || tenant.Spec.Isolation != nil) {
		m.Isolate(tenant, namespace)
	}
}

// Isolate puts a member namespace under its Tenant's isolation. A level that someone has tightened stays.
func (m *Model) Isolate(tenant *Tenant, namespace *metav1.ObjectMeta) {
	least, fixed := m.leastLevel(tenant, namespace)
	current, previous := namespace.Labels[psa.EnforceLevelLabel], namespace.Labels[v1beta2.IsolatedLabel]
	if fixed || current == "" || current == previous || looser(current, least) {
		metav1.SetMetaDataLabel(namespace, psa.EnforceLevelLabel, least)
	}
	metav1.SetMetaDataLabel(namespace, v1beta2.IsolatedLabel, least)
	metav1.SetMetaDataLabel(namespace, v1beta2.SystemPriorityLabel, v1beta2.SystemPriorityDenied)
	tenant.liftPriorityPolicy(namespace)
	delete(namespace.Annotations, v1beta2.NotIsolatedAnnotation)
}

// liftPriorityPolicy also leaves the decision to spec.priorityClasses, if the Tenant has that.
func (t *Tenant) liftPriorityPolicy(namespace *metav1.ObjectMeta) {
	if t.Allows(v1beta2.AllowSystemPriorityClasses) || t.Spec.PriorityClasses != nil {
		delete(namespace.Labels, v1beta2.SystemPriorityLabel)
	}
}

// isolateNew isolates a namespace that is being created. Only an administrator, who may be restoring it, can submit a record.
func (m *Model) isolateNew(caller Caller, tenant *Tenant, namespace *metav1.ObjectMeta) {
	if m.Classify(caller) != Administrator {
		remove(metadataOf(namespace), &isolationKeys)
	}
	if WhyNotIsolated(namespace) != "" && tenant.Spec.Isolation == nil {
		return
	}
	submitted, previous := namespace.Labels[psa.EnforceLevelLabel], namespace.Labels[v1beta2.IsolatedLabel]
	m.Isolate(tenant, namespace)
	if submitted != "" && submitted != previous && m.Confines(caller) {
		// Validation tells the caller of a level that is too low, which is better than Pods that fail later.
		namespace.Labels[psa.EnforceLevelLabel] = submitted
	}
}

// carryIsolation keeps the record through an update, or ends it if the namespace leaves its Tenant.
func (m *Model) carryIsolation(old, updated *metav1.ObjectMeta) {
	if !NamesTenant(old) && !NamesTenant(updated) {
		return
	}
	remove(metadataOf(updated), &isolationKeys)
	switch from, to := old.Labels[v1beta2.TenantLabel], updated.Labels[v1beta2.TenantLabel]; {
	case from == to:
		CopyIsolation(old, updated)
	case to == "":
		if IsIsolated(old) && updated.Labels[psa.EnforceLevelLabel] == old.Labels[v1beta2.IsolatedLabel] {
			delete(updated.Labels, psa.EnforceLevelLabel)
		}
		return
	default:
		// A move loosens nothing while the namespace waits to be assessed for its new Tenant.
		restoreKeys(old, updated, v1beta2.Metadata{Labels: labels.Set{v1beta2.SystemPriorityLabel: ""}})
		if tenant := m.Resolve(ReferenceOf(updated)); tenant != nil && tenant.Spec.Isolation != nil {
			restoreKeys(old, updated, v1beta2.Metadata{Labels: labels.Set{v1beta2.IsolatedLabel: ""}})
			m.Isolate(tenant, updated)
		}
	}
	if IsIsolated(old) && updated.Labels[psa.EnforceLevelLabel] == "" {
		restoreKeys(old, updated, levelKey)
	}
}

// CopyIsolation gives a namespace the record of an earlier version of it.
func CopyIsolation(old, updated *metav1.ObjectMeta) { restoreKeys(old, updated, isolationKeys) }

// keepRecords adds to the kept metadata what not even managedMetadataOnly may take off a namespace.
func keepRecords(kept v1beta2.Metadata, namespace *metav1.ObjectMeta, recorded *v1beta2.Metadata) {
	target := &metav1.ObjectMeta{Labels: kept.Labels, Annotations: kept.Annotations}
	restoreKeys(namespace, target, ownKeys)
	if IsIsolated(namespace) || recorded == nil || !labels.Set(recorded.Labels).Has(psa.EnforceLevelLabel) {
		restoreKeys(namespace, target, levelKey)
	}
}

// restoreKeys copies those of the keys that the old object has.
func restoreKeys(old, updated *metav1.ObjectMeta, keys v1beta2.Metadata) {
	for key := range keys.Labels {
		if value, had := old.Labels[key]; had {
			metav1.SetMetaDataLabel(updated, key, value)
		}
	}
	for key := range keys.Annotations {
		if value, had := old.Annotations[key]; had {
			metav1.SetMetaDataAnnotation(updated, key, value)
		}
	}
}

// IsolatedCondition sums up a Tenant's namespaces.
func IsolatedCondition(tenant *Tenant, members []*metav1.ObjectMeta) metav1.Condition {
	const maxNamed = 5
	condition := metav1.Condition{
		Type: v1beta2.IsolatedCondition, ObservedGeneration: tenant.Generation,
		Status: metav1.ConditionTrue, Reason: v1beta2.SucceededReason, Message: "every namespace is isolated",
	}
	var causes []string
	for _, namespace := range members {
		if cause := WhyNotIsolated(namespace); cause != "" && namespace.DeletionTimestamp == nil {
			causes = append(causes, namespace.Name+": "+cause)
		}
	}
	switch {
	case len(causes) > 0:
		condition.Status, condition.Reason = metav1.ConditionFalse, v1beta2.WouldBreakReason
		condition.Message = fmt.Sprintf("Set spec.isolation to isolate the namespaces that were there before: {} for the defaults, or with "+
			"the exceptions that they need. Waiting (%d): %s", len(causes), strings.Join(causes[:min(len(causes), maxNamed)], ". "))
	case slices.ContainsFunc(members, Unassessed):
		condition.Status, condition.Reason = metav1.ConditionUnknown, v1beta2.ReconcilingReason
		condition.Message = "Looking at what runs in the namespaces that were there before"
	}
	return condition
}
