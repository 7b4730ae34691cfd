package tenancy

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// A Tenant that is restored or made anew has a new UID, so its namespaces must find it by name.

// unknownUID stands in the annotation of a namespace whose backup named no UID.
const unknownUID = "unknown"

// RetainRestored lets an administrator restore a namespace ahead of its Tenant: it is retained until that
// comes. Only a copy of a stored namespace is retained, so that a mistyped name is still denied.
func (m *Model) RetainRestored(caller Caller, namespace *corev1.Namespace) (retained bool) {
	asked := membershipOf(&namespace.ObjectMeta)
	copied := len(asked.references) > 0 || asked.uid != "" || slices.Contains(namespace.Spec.Finalizers, corev1.FinalizerKubernetes)
	if !copied || !m.mayRetain(caller, asked) || builtInNamespaces.Has(namespace.Name) || (len(asked.references) > 0 && !asked.consistent()) {
		return false
	}
	waiting := membership{labelled: true, label: asked.label, uid: cmp.Or(asked.reference().UID, unknownUID)}
	// The garbage collector would act on a reference at once.
	waiting.applyTo(&namespace.ObjectMeta)
	CordonIfRetained(&namespace.ObjectMeta)
	return true
}

func (m *Model) mayRetain(caller Caller, asked membership) bool {
	return m.Classify(caller) == Administrator && m.tenants[asked.label] == nil && len(validation.IsDNS1123Subdomain(asked.label)) == 0
}

// MayRejoin says whether a namespace that is in no Tenant may join the one that its label names.
// Where the webhooks were ever absent or another product's, a tenant user may have put the label
// and the annotation on any namespace, so those two are not enough. hasGeneratedObjects says that it holds
// an object that a Tenant of that name generated. The metadata must have its managed fields.
func (m *Model) MayRejoin(namespace *metav1.ObjectMeta, hasGeneratedObjects bool) bool {
	found := membershipOf(namespace)
	switch {
	case namespace.DeletionTimestamp != nil || found.label == "":
		return false
	case len(found.references) > 0:
		return found.consistent()
	case builtInNamespaces.Has(namespace.Name):
		return false
	}
	home, _, _ := serviceaccount.SplitUsername(m.manager)
	reserved := strings.HasPrefix(namespace.Name, "kube-") || namespace.Name == home || m.config.protected.Forbids(namespace.Name)
	return hasGeneratedObjects || (!reserved && createdWithLabel(namespace))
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
