package admit

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/volume"
)

// mutateVolume keeps a Tenant's volume from the claims of others. It denies here too, so that a volume needs only one webhook.
func mutateVolume(a *admission, old, updated *corev1.PersistentVolume) {
	tenant, claim := volume.TenantOf(updated), updated.Spec.ClaimRef
	switch {
	case tenant == "" || a.Sketch:
	case claim == nil:
		a.patch("add", "/spec/claimRef", volume.Reservation())
	case claim.UID != "" && old != nil && (old.Spec.ClaimRef == nil || old.Spec.ClaimRef.UID != claim.UID):
		if claimant := model.TenantNames(a.state)(claim.Namespace); claimant != "" && claimant != tenant {
			a.deny("spec.claimRef", "the volume is labelled for another Tenant than that of the namespace %q; "+
				"an administrator hands it over by changing the label %s", claim.Namespace, v1beta2.TenantLabel)
		}
	}
}
