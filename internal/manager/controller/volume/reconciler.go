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
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/cache"
	"github.com/tenure-project/tenure/internal/kube/events"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
)

const claimNamespaceIndex = "claimNamespace"

// Reconciler reconciles the volumes that are claimed from one namespace. Its requests name namespaces.
type Reconciler struct {
	Client  client.Client
	Model   *cache.Model
	Trigger *reconciler.Trigger
	Events  *events.Recorder
}

// SetUp adds the controller to the manager.
func (r *Reconciler) SetUp(ctx context.Context, mgr manager.Manager) error {
	if err := mgr.GetFieldIndexer().IndexField(ctx, &corev1.PersistentVolume{}, claimNamespaceIndex, claimNamespace); err != nil {
		return fmt.Errorf("indexing PersistentVolumes: %w", err)
	}
	toNamespace := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, volume client.Object) []reconcile.Request {
		var requests []reconcile.Request
		for _, namespace := range claimNamespace(volume) {
			requests = append(requests, reconciler.Request(namespace))
		}
		return requests
	})
	return reconciler.Build(mgr).Named("volume").Watches(&corev1.PersistentVolume{}, toNamespace).WatchesRawSource(r.Trigger).Complete(r)
}

func claimNamespace(object client.Object) []string {
	if volume, typed := object.(*corev1.PersistentVolume); typed && volume.Spec.ClaimRef != nil && volume.Spec.ClaimRef.Namespace != "" {
		return []string{volume.Spec.ClaimRef.Namespace}
	}
	return nil
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	if err := r.Model.WaitForSync(ctx); err != nil {
		return reconcile.Result{}, err
	}
	tenant := model.Ask(r.Model, func(m *model.Model) *tenancy.Tenant { return m.TenantOf(req.Name) })
	if tenant == nil {
		return reconcile.Result{}, nil
	}
	var volumes corev1.PersistentVolumeList
	if err := r.Client.List(ctx, &volumes, client.MatchingFields{claimNamespaceIndex: req.Name}); err != nil {
		return reconcile.Result{}, fmt.Errorf("listing PersistentVolumes: %w", err)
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
	return reconciler.Result(errors.Join(failures...))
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
			Note: fmt.Sprintf("The volume was labelled for the Tenant %s, but the claim %s/%s of the Tenant %s has it; a claimRef or a class of its own reserves a volume",
				previous, claim.Namespace, claim.Name, tenant.Name),
		})
	}
	return err
}
