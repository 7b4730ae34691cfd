package tenant

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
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

const parallelSpaces = 8

// space is one namespace that a pass has business with: a member, or one that has left.
type space struct {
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
	// rulesErr says why the rules cannot be rendered for it. Trying again would not mend that.
	rulesErr error
}

func (s *space) terminating() bool { return s.namespace.DeletionTimestamp != nil }

func (s *space) needsMetadata() bool {
	return !s.terminating() && !equality.Semantic.DeepEqual(s.wanted, &s.namespace.ObjectMeta)
}

func (s *space) err() error { return errors.Join(s.metadataErr, s.otherErr) }

// planSpaces finds the namespaces, sorted, and works out their metadata and objects. It writes nothing.
func (r *Reconciler) planSpaces(ctx context.Context, object *v1beta2.Tenant, want *declared) ([]*space, error) {
	stored, err := r.inventory(ctx, want.Name, want.members)
	if err != nil {
		return nil, err
	}
	reported := map[string]v1beta2.SpaceStatus{}
	for _, status := range object.Status.Spaces {
		reported[status.Name] = *status.DeepCopy()
	}

	var spaces []*space
	for _, name := range sets.List(sets.New(want.members...).Union(sets.KeySet(reported)).Union(sets.KeySet(stored))) {
		namespace := &corev1.Namespace{}
		if err := r.Client.Get(ctx, client.ObjectKey{Name: name}, namespace); apierrors.IsNotFound(err) {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("reading the namespace %s: %w", name, err)
		}
		s := &space{
			namespace: namespace,
			member:    tenancy.ReferenceOf(&namespace.ObjectMeta) == want.Reference(),
			status:    v1beta2.SpaceStatus{Name: name, UID: namespace.UID},
			wanted:    namespace.ObjectMeta.DeepCopy(),
			stored:    stored[name],
		}
		if _, planned := want.bindings[name]; s.member && !planned {
			// It has just rejoined. Without its wanted RoleBindings, the stored ones would all be pruned.
			return nil, errModelBehind
		}
		if !s.member && namespace.Labels[v1beta2.TenantLabel] == want.Name {
			// It has not left: it may be about to rejoin, with all that it holds.
			continue
		}
		if status, known := reported[name]; known && (status.UID == namespace.UID || status.UID == "") {
			s.status.Conditions, s.status.Metadata = status.Conditions, status.Metadata
		}
		if s.member && !s.terminating() {
			s.rulesErr = want.rulesErrors[name]
		}
		r.planMetadata(s, want)
		spaces = append(spaces, s)
	}
	planGenerated(spaces, want)
	return spaces, nil
}

func planGenerated(spaces []*space, want *declared) {
	members := slices.DeleteFunc(slices.Clone(spaces), func(s *space) bool { return !s.member })
	var quotas []desired.Object
	for _, s := range members {
		quotas = append(quotas, s.stored[desired.ResourceQuota]...)
	}
	generator := desired.NewGenerator(want.Tenant, quotas)
	for _, s := range members {
		s.generated = generator.ForNamespace(want.bindings[s.namespace.Name], s.stored[desired.ResourceQuota])
	}
}

func (r *Reconciler) planMetadata(s *space, want *declared) {
	if s.member {
		want.Tie(s.wanted)
		s.managed = want.ApplyMetadata(s.wanted, s.status.Metadata)
		return
	}
	if s.status.Metadata == nil {
		return
	}
	tenancy.RemoveMetadata(s.wanted, s.status.Metadata)
	r.Model.Read(func(m *model.Model) {
		// Keys that its new Tenant asks for too must not be missing even for a moment.
		if successor := m.Resolve(tenancy.ReferenceOf(s.wanted)); successor != nil {
			successor.ApplyMetadata(s.wanted, nil)
		}
	})
}

// syncSpaces carries out the plan. One failure holds nothing else back.
func (r *Reconciler) syncSpaces(ctx context.Context, object *v1beta2.Tenant, want *declared, spaces []*space) error {
	orphaning := slices.Contains(object.Finalizers, metav1.FinalizerOrphanDependents)
	var group errgroup.Group
	group.SetLimit(parallelSpaces)
	for _, s := range spaces {
		group.Go(func() error {
			switch {
			case !want.Terminating || want.Retains:
				s.metadataErr = r.syncMetadata(ctx, s)
				s.otherErr = r.syncGenerated(ctx, want, s)
			case s.member && want.Ends(&s.namespace.ObjectMeta) && !s.terminating() && !orphaning:
				// The precondition spares a namespace that has been released meanwhile.
				s.otherErr = r.Client.Delete(ctx, s.namespace, client.Preconditions{ResourceVersion: &s.namespace.ResourceVersion})
			}
			return nil
		})
	}
	failures := []error{group.Wait()}
	for _, s := range spaces {
		if err := s.err(); err != nil {
			failures = append(failures, fmt.Errorf("namespace %s: %w", s.namespace.Name, err))
		}
	}
	return errors.Join(failures...)
}

func (r *Reconciler) syncMetadata(ctx context.Context, s *space) error {
	if !s.needsMetadata() {
		return nil
	}
	patched := s.namespace.DeepCopy()
	if err := reconciler.Patch(ctx, r.Client, patched, func() { patched.ObjectMeta = *s.wanted }); err != nil {
		return err
	}
	s.namespace = patched
	return nil
}

func rulesFailure(spaces []*space) error {
	var failures []error
	for _, s := range spaces {
		if s.rulesErr != nil {
			failures = append(failures, fmt.Errorf("namespace %s: %w", s.namespace.Name, s.rulesErr))
		}
	}
	return errors.Join(failures...)
}

// onlyRaces reports whether nothing failed that is worth showing in the status.
func onlyRaces(spaces []*space) bool {
	return !slices.ContainsFunc(spaces, func(s *space) bool { return s.err() != nil && !reconciler.LostRace(s.err()) })
}
