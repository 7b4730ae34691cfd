package admit

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/succession"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/core/volume"
)

// mutateVolume keeps a Tenant's volume from the claims of others. It denies here too, so that a volume needs only one webhook.
func mutateVolume(a *admission, old, updated *corev1.PersistentVolume) {
	if tenancy.Replaces(a.Old, a.New) && volume.TenantOf(old) != "" {
		// The manifest never had what Tenure added.
		if volume.TenantOf(updated) == "" {
			metav1.SetMetaDataLabel(a.New, v1beta2.TenantLabel, volume.TenantOf(old))
		}
		tenancy.CopyRecords(a.Old, a.New)
	}
	name, claim := a.New.Labels[v1beta2.TenantLabel], updated.Spec.ClaimRef
	switch {
	case name == "" || a.Sketch:
	case claim == nil && tenancy.Replaces(a.Old, a.New) && old.Status.Phase == corev1.VolumeBound && old.Spec.ClaimRef != nil:
		a.patch("add", "/spec/claimRef", old.Spec.ClaimRef)
	case claim == nil:
		a.patch("add", "/spec/claimRef", volume.Reservation())
	case claim.UID != "" && old != nil && (old.Spec.ClaimRef == nil || old.Spec.ClaimRef.UID != claim.UID):
		a.state.Read(func(m *model.Model) {
			tenant := m.TenantOf(claim.Namespace)
			if claimant := tenancy.ReferenceOf(m.Namespace(claim.Namespace)).Name; claimant != "" && claimant != name {
				a.deny("spec.claimRef", "the volume is labelled for another Tenant than that of the namespace %q; "+
					"an administrator hands it over by changing the label %s", claim.Namespace, v1beta2.TenantLabel)
			} else if tenant != nil && !tenant.Heir.MayHave(a.New) {
				a.deny("spec.claimRef", "the volume was an earlier Tenant's; to pass it on, %s", succession.Advice)
			}
		})
	}
}
