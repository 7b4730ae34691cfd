package tenant

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/desired"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
)

const parallelNamespaces = 8

// namespaceState is the state of one namespace during a reconcile. It is a member, or it has left.
type namespaceState struct {
	namespace *corev1.Namespace
	member    bool
	// status is what the Tenant's status says of it so far.
	status v1beta2.SpaceStatus
	// wanted is its metadata as it should be, and managed the part of that which the Tenant asks for.
	wanted  *metav1.ObjectMeta
	managed v1beta2.Metadata
	// stored are its generated objects, and generated those that it should have.
	stored, generated desired.Objects

	metadataErr, otherErr error
	// rulesErr says why the rules cannot be rendered for it.
	rulesErr error
}

func (ns *namespaceState) terminating() bool { return ns.namespace.DeletionTimestamp != nil }

func (ns *namespaceState) needsMetadata() bool {
	return !ns.terminating() && !equality.Semantic.DeepEqual(ns.wanted, &ns.namespace.ObjectMeta)
}

func (ns *namespaceState) err() error {
	return errors.Join(ns.metadataErr, ns.otherErr, reconciler.Invalid(ns.rulesErr))
}

// planNamespaces finds the namespaces, sorted, and works out their metadata and objects. It writes nothing.
func (r *Reconciler) planNamespaces(ctx context.Context, object *v1beta2.Tenant, want *declared) ([]*namespaceState, error) {
	stored, err := r.inventory(ctx, want.Name, want.members, desired.Kinds...)
	if err != nil {
		return nil, err
	}
	reported := map[string]v1beta2.SpaceStatus{}
	for _, status := range object.Status.Spaces {
		reported[status.Name] = *status.DeepCopy()
	}

	var namespaces []*namespaceState
	for _, name := range sets.List(sets.KeySet(stored).Insert(want.members...)) {
		namespace := &corev1.Namespace{}
		if err := r.Client.Get(ctx, client.ObjectKey{Name: name}, namespace); apierrors.IsNotFound(err) {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("reading the namespace %s: %w", name, err)
		}
		ns := &namespaceState{
			namespace: namespace,
			member:    tenancy.ReferenceOf(&namespace.ObjectMeta) == want.Reference(),
			status:    v1beta2.SpaceStatus{Name: name, UID: namespace.UID},
			wanted:    namespace.ObjectMeta.DeepCopy(),
			stored:    stored[name],
		}
		if _, planned := want.bindings[name]; ns.member && !planned {
			// It has just rejoined. Without its wanted RoleBindings, the stored ones would all be pruned.
			return nil, errModelBehind
		}
		if label := namespace.Labels[v1beta2.TenantLabel]; !ns.member && label != "" && (label == want.Name || r.TenantOf(name) == nil) {
			// It may be about to rejoin, or waits for its next Tenant, with all that it holds.
			continue
		}
		if status, known := reported[name]; known && (status.UID == namespace.UID || status.UID == "") {
			ns.status.Conditions, ns.status.Metadata = status.Conditions, status.Metadata
		}
		if ns.member && !ns.terminating() {
			ns.rulesErr = want.rulesErrors[name]
		}
		if ns.member {
			r.Model.Read(func(m *model.Model) { ns.managed = m.Maintain(want.Tenant, ns.wanted, ns.status.Metadata) })
		}
		namespaces = append(namespaces, ns)
	}
	planGenerated(namespaces, want)
	return namespaces, nil
}

func planGenerated(namespaces []*namespaceState, want *declared) {
	members := slices.DeleteFunc(slices.Clone(namespaces), func(ns *namespaceState) bool { return !ns.member })
	var quotas []desired.Object
	for _, ns := range members {
		quotas = append(quotas, ns.stored[desired.ResourceQuota]...)
	}
	generator := desired.NewGenerator(want.Tenant, quotas)
	for _, ns := range members {
		ns.generated = generator.ForNamespace(want.bindings[ns.namespace.Name], ns.stored[desired.ResourceQuota])
	}
}

// syncNamespaces carries out the plan. One failure holds nothing else back.
func (r *Reconciler) syncNamespaces(ctx context.Context, object *v1beta2.Tenant, want *declared, namespaces []*namespaceState) error {
	orphaning := slices.Contains(object.Finalizers, metav1.FinalizerOrphanDependents)
	return inParallel(namespaces, func(ns *namespaceState) error {
		switch {
		case !want.Terminating || want.Retains:
			ns.metadataErr = r.syncMetadata(ctx, ns)
			ns.otherErr = r.syncGenerated(ctx, want, ns)
		case ns.member && want.Deletes(&ns.namespace.ObjectMeta) && !ns.terminating() && !orphaning:
			// The precondition spares a namespace that has been released meanwhile.
			ns.otherErr = r.Client.Delete(ctx, ns.namespace, client.Preconditions{ResourceVersion: &ns.namespace.ResourceVersion})
		}
		if err := ns.err(); err != nil {
			return fmt.Errorf("namespace %s: %w", ns.namespace.Name, err)
		}
		return nil
	})
}

func (r *Reconciler) syncMetadata(ctx context.Context, ns *namespaceState) error {
	if !ns.needsMetadata() {
		return nil
	}
	patched := ns.namespace.DeepCopy()
	if err := reconciler.Patch(ctx, r.Client, patched, func() { patched.ObjectMeta = *ns.wanted }); err != nil {
		return err
	}
	ns.namespace = patched
	return nil
}
