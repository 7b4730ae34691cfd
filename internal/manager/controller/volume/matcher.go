package volume

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/volume"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
	"github.com/tenure-project/tenure/internal/manager/controller"
)

const freeIndex = "freeOfTenant"

// Matcher keeps the claimRefs of one Tenant's free volumes. Its requests name Tenants, which need not exist.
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
	if err := mgr.GetFieldIndexer().IndexField(ctx, &corev1.PersistentVolume{}, freeIndex, tenantIfFree); err != nil {
		return fmt.Errorf("indexing PersistentVolumes: %w", err)
	}
	tenantOf := model.TenantNames(r.Model)
	return reconciler.Build(mgr).Named("free-volumes").WatchesRawSource(r.Trigger).
		Watches(&corev1.PersistentVolume{}, reconciler.Enqueue(func(_ context.Context, object client.Object) []string {
			return tenantIfFree(object)
		})).
		Watches(&corev1.PersistentVolumeClaim{}, reconciler.Enqueue(func(_ context.Context, claim client.Object) []string {
			return []string{tenantOf(claim.GetNamespace())}
		})).
		Complete(r.WhenSynced(r.reconcile))
}

func tenantIfFree(object client.Object) []string {
	if stored := object.(*corev1.PersistentVolume); volume.InCare(stored) {
		return []string{volume.TenantOf(stored)}
	}
	return nil
}

func (r *Matcher) reconcile(ctx context.Context, key client.ObjectKey) error {
	var volumes corev1.PersistentVolumeList
	if err := r.Client.List(ctx, &volumes, client.MatchingFields{freeIndex: key.Name}); err != nil || len(volumes.Items) == 0 {
		return err
	}
	var claims []corev1.PersistentVolumeClaim
	_, namespaces := r.ActiveMembers(key.Name)
	for _, namespace := range namespaces {
		var list corev1.PersistentVolumeClaimList
		if err := r.Client.List(ctx, &list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
			return fmt.Errorf("listing PersistentVolumeClaims: %w", err)
		}
		claims = append(claims, list.Items...)
	}
	var failures []error
	assigned := volume.Assign(volumes.Items, claims)
	for i := range volumes.Items {
		stored := &volumes.Items[i]
		failures = append(failures, reconciler.Patch(ctx, r.Client, stored, func() { stored.Spec.ClaimRef = assigned[stored.Name] }))
	}
	return errors.Join(failures...)
}
