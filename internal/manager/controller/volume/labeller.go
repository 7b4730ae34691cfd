// Package volume labels each PersistentVolume with the Tenant of its claim, and gives a Tenant's free volumes to its own claims
// alone. The label is never removed, so a retained volume stays with its Tenant.
package volume

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/volume"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
	"github.com/tenure-project/tenure/internal/manager/controller"
)

const claimNamespaceIndex = "claimNamespace"

// Labeller labels the volumes that are claimed from one namespace. Its requests name namespaces.
type Labeller struct {
	controller.Env
	Trigger *reconciler.Trigger
}

// SetUp adds the controller to the manager.
func (r *Labeller) SetUp(ctx context.Context, mgr manager.Manager) error {
	if err := mgr.GetFieldIndexer().IndexField(ctx, &corev1.PersistentVolume{}, claimNamespaceIndex, claimNamespace); err != nil {
		return fmt.Errorf("indexing PersistentVolumes: %w", err)
	}
	toNamespace := reconciler.Enqueue(func(_ context.Context, volume client.Object) []string { return claimNamespace(volume) })
	return reconciler.Build(mgr).Named("volume").Watches(&corev1.PersistentVolume{}, toNamespace).WatchesRawSource(r.Trigger).
		Complete(r.WhenSynced(r.reconcile))
}

func claimNamespace(object client.Object) []string {
	if claim := object.(*corev1.PersistentVolume).Spec.ClaimRef; claim != nil && claim.Namespace != "" {
		return []string{claim.Namespace}
	}
	return nil
}

func (r *Labeller) reconcile(ctx context.Context, key client.ObjectKey) error {
	tenant := r.TenantOf(key.Name)
	if tenant == nil {
		return nil
	}
	var volumes corev1.PersistentVolumeList
	if err := r.Client.List(ctx, &volumes, client.MatchingFields{claimNamespaceIndex: key.Name}); err != nil {
		return fmt.Errorf("listing PersistentVolumes: %w", err)
	}
	var failures []error
	for i := range volumes.Items {
		stored := &volumes.Items[i]
		// Only a volume that is in use follows its namespace. Whoever takes a namespace's name next must not inherit the others.
		if volume.InCare(stored) || volume.TenantOf(stored) != "" && !r.inUse(ctx, stored) {
			continue
		}
		failures = append(failures, reconciler.Patch(ctx, r.Client, stored, func() {
			metav1.SetMetaDataLabel(&stored.ObjectMeta, v1beta2.TenantLabel, tenant.Name)
			tenant.Heir.Record(&stored.ObjectMeta)
		}))
	}
	return errors.Join(failures...)
}

// inUse reports whether a volume and its claim name each other. Admission lets no claim name a volume of another Tenant.
func (r *Labeller) inUse(ctx context.Context, stored *corev1.PersistentVolume) bool {
	reference, claim := stored.Spec.ClaimRef, &corev1.PersistentVolumeClaim{}
	// A cache that has synced fails only with NotFound.
	err := r.Client.Get(ctx, client.ObjectKey{Namespace: reference.Namespace, Name: reference.Name}, claim)
	return err == nil && claim.UID == reference.UID && claim.Spec.VolumeName == stored.Name
}
