package volume

import (
	"context"
	"errors"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/volume"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
	"github.com/tenure-project/tenure/internal/manager/controller"
)

const tenantIndex = "tenant"

// Matcher keeps the record of one Tenant's owners on its volumes, and the claimRefs of the free ones.
// Its requests name Tenants, which need not exist.
type Matcher struct {
	controller.Env
	Trigger *reconciler.Trigger
}

// TrimClaim keeps what matching reads of a claim.
func TrimClaim(claim *corev1.PersistentVolumeClaim) {
	class, annotated := claim.Annotations[corev1.BetaStorageClassAnnotation]
	claim.Labels, claim.Annotations, claim.ManagedFields, claim.OwnerReferences = nil, nil, nil, nil
	claim.Status = corev1.PersistentVolumeClaimStatus{Phase: claim.Status.Phase}
	if annotated {
		claim.Spec.StorageClassName = &class
	}
}

// SetUp adds the controller to the manager.
func (r *Matcher) SetUp(ctx context.Context, mgr manager.Manager) error {
	if err := mgr.GetFieldIndexer().IndexField(ctx, &corev1.PersistentVolume{}, tenantIndex, tenantOfVolume); err != nil {
		return fmt.Errorf("indexing PersistentVolumes: %w", err)
	}
	tenantOf := model.TenantNames(r.Model)
	return reconciler.Build(mgr).Named("free-volumes").WatchesRawSource(r.Trigger).
		Watches(&corev1.PersistentVolume{}, reconciler.Enqueue(func(_ context.Context, object client.Object) []string {
			return tenantOfVolume(object)
		})).
		Watches(&corev1.PersistentVolumeClaim{}, reconciler.Enqueue(func(_ context.Context, claim client.Object) []string {
			return []string{tenantOf(claim.GetNamespace())}
		})).
		Complete(r.WhenSynced(r.reconcile))
}

func tenantOfVolume(object client.Object) []string {
	if stored := object.(*corev1.PersistentVolume); volume.InCare(stored) || volume.TenantOf(stored) != "" {
		return []string{volume.TenantOf(stored)}
	}
	return nil
}

func (r *Matcher) reconcile(ctx context.Context, key client.ObjectKey) error {
	var volumes corev1.PersistentVolumeList
	err := r.Client.List(ctx, &volumes, client.MatchingFields{tenantIndex: key.Name}, client.UnsafeDisableDeepCopy)
	if err != nil || len(volumes.Items) == 0 {
		return err
	}
	tenant, namespaces := r.ActiveMembers(key.Name)
	own := func(stored *corev1.PersistentVolume) bool { return tenant != nil && tenant.Heir.MayHave(stored) }
	var free, withheld []corev1.PersistentVolume
	for i := range volumes.Items {
		if stored := &volumes.Items[i]; volume.InCare(stored) && own(stored) {
			free = append(free, *stored)
		} else if volume.InCare(stored) {
			withheld = append(withheld, *stored)
		}
	}
	var claims []corev1.PersistentVolumeClaim
	for i := 0; len(free) > 0 && i < len(namespaces); i++ {
		var list corev1.PersistentVolumeClaimList
		if err := r.Client.List(ctx, &list, client.InNamespace(namespaces[i]), client.UnsafeDisableDeepCopy); err != nil {
			return fmt.Errorf("listing PersistentVolumeClaims: %w", err)
		}
		claims = append(claims, list.Items...)
	}
	assigned := volume.Assign(free, claims)
	maps.Copy(assigned, volume.Assign(withheld, nil))

	var failures []error
	for i := range volumes.Items {
		stored := volumes.Items[i].DeepCopy()
		failures = append(failures, reconciler.Patch(ctx, r.Client, stored, func() {
			if claim, inCare := assigned[stored.Name]; inCare {
				stored.Spec.ClaimRef = claim
			}
			if own(stored) {
				tenant.Heir.Record(&stored.ObjectMeta)
			}
		}))
	}
	return errors.Join(failures...)
}
