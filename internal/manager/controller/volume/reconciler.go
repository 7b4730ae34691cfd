// Package volume labels each PersistentVolume with the Tenant of its claim. The label is never
// removed, so a retained volume stays with its Tenant.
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
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/events"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
	"github.com/tenure-project/tenure/internal/manager/controller"
)

const claimNamespaceIndex = "claimNamespace"

// Reconciler reconciles the volumes that are claimed from one namespace. Its requests name namespaces.
type Reconciler struct {
	controller.Env
	Trigger *reconciler.Trigger
}

// SetUp adds the controller to the manager.
func (r *Reconciler) SetUp(ctx context.Context, mgr manager.Manager) error {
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

func (r *Reconciler) reconcile(ctx context.Context, key client.ObjectKey) error {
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
		volume := &volumes.Items[i]
		// A released volume's claim is gone. Whoever takes the namespace's name next must not inherit it.
		if volume.Status.Phase == corev1.VolumeReleased && volume.Labels[v1beta2.TenantLabel] != "" {
			continue
		}
		failures = append(failures, r.label(ctx, volume, tenant))
	}
	return errors.Join(failures...)
}

// label warns when it takes a volume from another Tenant: Kubernetes binds a claim that selects nothing to any volume.
func (r *Reconciler) label(ctx context.Context, volume *corev1.PersistentVolume, tenant *tenancy.Tenant) error {
	previous := volume.Labels[v1beta2.TenantLabel]
	err := reconciler.Patch(ctx, r.Client, volume, func() { metav1.SetMetaDataLabel(&volume.ObjectMeta, v1beta2.TenantLabel, tenant.Name) })
	if err == nil && previous != tenant.Name && model.Ask(r.Model, func(m *model.Model) bool { return m.Tenant(previous) != nil }) {
		claim := volume.Spec.ClaimRef
		r.Events.Record(events.Event{
			Type: corev1.EventTypeWarning, Action: "Relabelled", Reason: "CrossTenantReference", Tenant: tenant,
			Regarding: corev1.ObjectReference{APIVersion: "v1", Kind: "PersistentVolume", Name: volume.Name, UID: volume.UID},
			Note: fmt.Sprintf("The volume was labelled for the Tenant %s, but the claim %s/%s of the Tenant %s has it; "+
				"a claimRef or a class of its own reserves a volume", previous, claim.Namespace, claim.Name, tenant.Name),
		})
	}
	return err
}
