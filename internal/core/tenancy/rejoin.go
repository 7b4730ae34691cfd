package tenancy

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"k8s.io/apimachinery/pkg/types"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/succession"
)

// A Tenant that is restored or made anew has a new UID, so its namespaces must find it by name.

// unknownUID stands in the annotation of a namespace whose backup named no UID.
const unknownUID = "unknown"

// assignedPrefix starts the annotation of a namespace that an administrator has assigned to a Tenant that does not exist yet.
const assignedPrefix = "assigned-"

// assignment is that annotation's value. Someone who could write namespaces while no webhook ran must be unable to forge it, so it
// depends on the configuration's UID, which only administrators can read.
func (m *Model) assignment(namespace *metav1.ObjectMeta) types.UID {
	digest := sha256.Sum256(fmt.Append(nil, m.config.UID, "/", namespace.Name, "/", namespace.Labels[v1beta2.TenantLabel]))
	return types.UID(fmt.Sprintf("%s%x", assignedPrefix, digest[:16]))
}

func (m *Model) isAssigned(namespace *metav1.ObjectMeta) bool {
	found := membershipOf(namespace)
	return found.retained() && found.uid == m.assignment(namespace)
}

// assign freezes a namespace until the Tenant of its label exists.
func (m *Model) assign(namespace *metav1.ObjectMeta, now time.Time) {
	membership{labelled: true, label: namespace.Labels[v1beta2.TenantLabel], uid: m.assignment(namespace)}.applyTo(namespace)
	Freeze(namespace, now)
}

// Awaiting returns the namespaces that name a Tenant and are not its members.
func (m *Model) Awaiting(tenant string) []string {
	return slices.DeleteFunc(m.referencing[tenant].UnsortedList(), func(name string) bool { return m.TenantOf(name) != nil })
}

// RetainRestored lets an administrator create or restore a namespace ahead of its Tenant, or restore one beside an unrelated Tenant
// of that name. It is frozen until it can join.
func (m *Model) RetainRestored(caller Caller, namespace *corev1.Namespace, now time.Time) (retained bool) {
	object := &namespace.ObjectMeta
	asked := membershipOf(object)
	copied := len(asked.references) > 0 || asked.uid != "" || slices.Contains(namespace.Spec.Finalizers, corev1.FinalizerKubernetes) ||
		metav1.HasAnnotation(*object, v1beta2.OwnersAnnotation)
	if !m.mayRetain(caller, object) || builtInNamespaces.Has(object.Name) || (len(asked.references) > 0 && !asked.consistent()) {
		return false
	} else if !copied {
		m.assign(object, now)
		return true
	}
	// The garbage collector would act on a reference at once.
	asked.retain(object)
	Freeze(object, now)
	return true
}

func (m *Model) mayRetain(caller Caller, namespace *metav1.ObjectMeta) bool {
	name := namespace.Labels[v1beta2.TenantLabel]
	return m.Classify(caller) == Administrator && len(validation.IsDNS1123Subdomain(name)) == 0 &&
		(m.tenants[name] == nil || m.withholds(namespace))
}

func (k membership) retain(namespace *metav1.ObjectMeta) {
	membership{labelled: true, label: k.label, uid: cmp.Or(k.reference().UID, unknownUID)}.applyTo(namespace)
}

// RetainOrphan retains a namespace that has lost its owner reference, as by a deletion with --cascade=orphan.
func RetainOrphan(namespace *metav1.ObjectMeta) {
	if found := membershipOf(namespace); found.label != "" && len(found.references) == 0 && !builtInNamespaces.Has(namespace.Name) {
		found.retain(namespace)
	}
}

// RecordAdmins gives a namespace from before the record of its owners the nearest thing: those who are admin by its generated bindings.
func RecordAdmins(namespace *metav1.ObjectMeta, generated []*rbacv1.RoleBinding) {
	if len(generated) == 0 || metav1.HasAnnotation(*namespace, v1beta2.OwnersAnnotation) {
		return
	}
	var admins []v1beta2.Subject
	for _, binding := range generated {
		if role := binding.RoleRef.Name; len(binding.Subjects) == 1 && (role == "admin" || role == "cluster-admin") {
			admins = append(admins, SubjectOf(binding.Subjects[0], namespace.Name))
		}
	}
	succession.Known(namespace.Labels[v1beta2.TenantLabel], "", admins).Record(namespace)
}

// withholds reports whether a namespace was an earlier Tenant's, and does not pass to the one that has the name now.
func (m *Model) withholds(namespace *metav1.ObjectMeta) bool {
	tenant := m.tenants[metadataOf(namespace).Labels[v1beta2.TenantLabel]]
	return tenant != nil && ReferenceOf(namespace) != tenant.Reference() && !tenant.Heir.MayHave(namespace)
}

// Withheld returns the namespaces of an earlier Tenant of that name that do not pass to this one, sorted.
func (m *Model) Withheld(tenant *Tenant) []string {
	return slices.DeleteFunc(sets.List(m.referencing[tenant.Name]), func(name string) bool {
		namespace := m.namespaces[name]
		return namespace.DeletionTimestamp != nil || ReferenceOf(namespace) == tenant.Reference() || tenant.Heir.MayHave(namespace)
	})
}

// WhyWithheld says that for some namespaces, and what to do.
func WhyWithheld(namespaces []string) string {
	return fmt.Sprintf("an earlier Tenant of this name, with no owner in common, had %s; to pass on what it had, %s",
		policy.Enumerate(namespaces), succession.Advice)
}

// HolderOf tells apart the Tenants of namespaces, also while those are absent. It is the Tenant's name, unless that has gone to
// another team, and "" for a namespace of none.
func (m *Model) HolderOf(name string) string {
	reference := ReferenceOf(m.namespaces[name])
	if reference.Name != "" && m.withholds(m.namespaces[name]) {
		return reference.Name + "@" + string(reference.UID)
	}
	return reference.Name
}

// MayRejoin says whether a namespace that is in no Tenant may join the one that its label names.
// Where the webhooks were ever absent or another product's, a tenant user may have put the label
// and the annotation on any namespace, so those two are not enough. hasGeneratedObjects says that it holds
// an object that a Tenant of that name generated. The metadata must have its managed fields.
func (m *Model) MayRejoin(namespace *metav1.ObjectMeta, hasGeneratedObjects bool) bool {
	found := membershipOf(namespace)
	switch {
	case namespace.DeletionTimestamp != nil || found.label == "" || m.withholds(namespace):
		return false
	case len(found.references) > 0:
		return found.consistent()
	case builtInNamespaces.Has(namespace.Name):
		return false
	}
	home, _, _ := serviceaccount.SplitUsername(m.manager)
	reserved := strings.HasPrefix(namespace.Name, "kube-") || namespace.Name == home || m.config.protected.Forbids(namespace.Name)
	return hasGeneratedObjects || m.isAssigned(namespace) || (!reserved && createdWithLabel(namespace))
}

// createdWithLabel reads the API server's record of who set which field when. The name label is
// set on create, so it tells the creator's entry from that of a later write in the same second.
func createdWithLabel(namespace *metav1.ObjectMeta) bool {
	created := false
	for _, entry := range namespace.ManagedFields {
		var fields struct {
			Metadata struct {
				Labels map[string]json.RawMessage `json:"f:labels"`
			} `json:"f:metadata"`
		}
		if entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) != nil {
			continue
		}
		_, setLabel := fields.Metadata.Labels["f:"+v1beta2.TenantLabel]
		_, setName := fields.Metadata.Labels["f:"+corev1.LabelMetadataName]
		if setName && !setLabel {
			return false
		}
		created = created || (setLabel && entry.Time != nil && !namespace.CreationTimestamp.Before(entry.Time))
	}
	return created
}
