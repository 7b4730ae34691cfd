package tenancy

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// What Tenure must remember of a namespace is on the namespace. There it is saved with the change that it describes, costs the
// Tenant's status nothing, and outlives the Tenant.

// recordKeys are those annotations, apart from the isolationKeys.
var recordKeys = v1beta2.Metadata{Annotations: map[string]string{
	v1beta2.OwnersAnnotation: "", v1beta2.RetainedSinceAnnotation: "", v1beta2.ManagedKeysAnnotation: "",
	v1beta2.DeclaredLabelsAnnotation: "",
}}

// ownKeys are all that only Tenure writes.
var ownKeys = v1beta2.Metadata{Labels: isolationKeys.Labels, Annotations: labels.Merge(isolationKeys.Annotations, recordKeys.Annotations)}

// CopyRecords gives a namespace the records of an earlier version of it, in place of any that it has.
func CopyRecords(old, updated *metav1.ObjectMeta) {
	remove(metadataOf(updated), &recordKeys)
	restoreKeys(old, updated, recordKeys)
}

// keyList is the value of v1beta2.ManagedKeysAnnotation.
type keyList struct {
	Labels      []string `json:"labels,omitempty"`
	Annotations []string `json:"annotations,omitempty"`
}

// ManagedKeys returns the keys that a Tenant has put on an object, without their values.
func ManagedKeys(object metav1.Object) *v1beta2.Metadata {
	var list keyList
	if text, recorded := object.GetAnnotations()[v1beta2.ManagedKeysAnnotation]; recorded {
		// Only Tenure writes it. One that is damaged removes nothing.
		_ = json.Unmarshal([]byte(text), &list)
	}
	keys := newMetadata()
	for _, key := range list.Labels {
		keys.Labels[key] = ""
	}
	for _, key := range list.Annotations {
		keys.Annotations[key] = ""
	}
	return &keys
}

// RecordManagedKeys notes which keys a Tenant has put on an object.
func RecordManagedKeys(object *metav1.ObjectMeta, keys v1beta2.Metadata) {
	delete(object.Annotations, v1beta2.ManagedKeysAnnotation)
	if len(keys.Labels)+len(keys.Annotations) > 0 {
		encoded, _ := json.Marshal(keyList{sortedKeys(keys.Labels), sortedKeys(keys.Annotations)}) // Strings always encode.
		metav1.SetMetaDataAnnotation(object, v1beta2.ManagedKeysAnnotation, string(encoded))
	}
}

// Maintain makes a member namespace's metadata all that the Tenant wants, and returns the managed part. reported is what the
// Tenant's status says of that part, where Capsule and earlier releases kept their record.
func (m *Model) Maintain(tenant *Tenant, namespace *metav1.ObjectMeta, reported *v1beta2.Metadata) v1beta2.Metadata {
	if metav1.HasAnnotation(*namespace, v1beta2.OwnersAnnotation) {
		reported = ManagedKeys(namespace)
	}
	tenant.SetMembership(namespace)
	tenant.dropUndeclaredLabels(namespace)
	managed := tenant.ApplyMetadata(namespace, reported)
	m.ApplyIsolation(tenant, namespace)
	tenant.record(namespace, managed)
	return managed
}

func (t *Tenant) record(namespace *metav1.ObjectMeta, managed v1beta2.Metadata) {
	t.Heir.Record(namespace)
	RecordManagedKeys(namespace, managed)
	t.recordDeclaredLabels(namespace)
	delete(namespace.Annotations, v1beta2.RetainedSinceAnnotation)
}

// HasRecords reports whether a namespace still has something of a Tenant's, apart from its membership.
func HasRecords(namespace metav1.Object) bool {
	for key := range recordKeys.Annotations {
		if _, recorded := namespace.GetAnnotations()[key]; recorded {
			return true
		}
	}
	return namespace.GetLabels()[v1beta2.CordonedLabel] == v1beta2.CordonedWhileRetained
}

// Release takes off a namespace that has left all Tenants what the last of them put there.
func Release(namespace *metav1.ObjectMeta) {
	remove(metadataOf(namespace), ManagedKeys(namespace))
	remove(metadataOf(namespace), &recordKeys)
	liftRetentionCordon(namespace.Labels)
}

// Restrict gives a member namespace the labels that stop its writes or send them to the webhooks, and no other metadata.
func (t *Tenant) Restrict(namespace *metav1.ObjectMeta) {
	keys := ManagedKeys(namespace)
	for key, value := range t.metadata.derived.Labels {
		if namespace.Labels[key] != value {
			keys.Labels[key] = value
			metav1.SetMetaDataLabel(namespace, key, value)
			RecordManagedKeys(namespace, *keys)
		}
	}
}

// checkRecords covers the updates that meet no mutation, and webhooks that run after it. old is nil on create.
func (t *Tenant) checkRecords(verdict *Verdict, old, updated *metav1.ObjectMeta) {
	if old == nil {
		// A new namespace that lacks them opens to nobody until it has been assessed.
		return
	}
	const detail = "is Tenure's own record, which follows from the Tenant; leave it as it is"
	for _, key := range sortedKeys(ownKeys.Labels) {
		if !sameEntry(old.Labels, updated.Labels, key) {
			verdict.deny(ReasonForbiddenLabel, t.metadata.labels.path(key), detail)
		}
	}
	for _, key := range sortedKeys(ownKeys.Annotations) {
		if !sameEntry(old.Annotations, updated.Annotations, key) {
			verdict.deny(ReasonForbiddenAnnotation, t.metadata.annotations.path(key), detail)
		}
	}
}
