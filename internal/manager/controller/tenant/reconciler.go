// Package tenant keeps a Tenant's namespaces as it declares them, and reports on them. One reconcile
// compares all of a Tenant's namespaces in memory and writes only where there is a difference.
package tenant

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"cmp"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/class"
	"github.com/tenure-project/tenure/internal/core/desired"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/discovery"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
	"github.com/tenure-project/tenure/internal/manager/controller"
)

const errProvisionersBehind = reconciler.PendingError(
	"Waiting for the owners' right to create namespaces; if this lasts, see the status of the CapsuleConfiguration")

// Reconciler reconciles Tenants.
type Reconciler struct {
	controller.Env
	// Trigger and Revocations both take the Tenants that the model's changes concern, and Rejoins the namespaces that wait for those.
	Trigger, Revocations, Rejoins *reconciler.Trigger

	Classes *discovery.Classes
	// Teardown returns the Terminating condition of a namespace that is being deleted.
	Teardown func(namespace string) metav1.Condition
	// Routed returns a PendingError until the writes that the budgets count reach the webhook.
	Routed func(context.Context, []*budget.Budget) error
}

// SetUp adds the controller to the manager.
func (r *Reconciler) SetUp(ctx context.Context, mgr manager.Manager) error {
	tenants := reconciler.Build(mgr).For(&v1beta2.Tenant{}).WatchesRawSource(r.Trigger)
	for _, kind := range desired.Kinds {
		if err := mgr.GetFieldIndexer().IndexField(ctx, kind.New(), generatorIndex, generatorNames); err != nil {
			return fmt.Errorf("indexing each %s: %w", kind.Name, err)
		}
		tenants.Watches(kind.New(), reconciler.Enqueue(r.tenantsConcernedBy), labelledAs(kind))
	}
	watchRuleQuotas(tenants)
	return errors.Join(tenants.Complete(r.WhenSynced(r.reconcile)), r.setUpRevocation(mgr), r.setUpRejoining(mgr), r.setUpLedgers(mgr))
}

// declared is one consistent reading of the model.
type declared struct {
	*tenancy.Tenant
	owners       []tenancy.Owner
	tenantOwners []client.Object
	members      []string
	// withheld are the namespaces of an earlier Tenant of its name that do not pass to it.
	withheld    []string
	promotions  []v1beta2.PromotionStatus
	expirations []v1beta2.Expiration
	lacking     tenancy.Lacking
	// ownersAreUsers is a condition, or nil.
	ownersAreUsers *metav1.Condition
	// bindings and rulesErrors are by namespace.
	bindings    map[string]map[string]*rbacv1.RoleBinding
	rulesErrors map[string]error
}

// declarations returns the objects that every replica must have seen.
func (d *declared) declarations() []client.Object {
	objects := append(slices.Clone(d.tenantOwners), d.Stored())
	if d.Class != nil {
		objects = append(objects, d.Class)
	}
	return objects
}

func (r *Reconciler) declaration(name string) *declared {
	return model.Ask(r.Model, func(m *model.Model) *declared {
		tenant := m.Tenant(name)
		if tenant == nil {
			return nil
		}
		want := &declared{
			Tenant: tenant, owners: m.Owners(name), members: m.Members(tenant), promotions: m.Promotions(tenant),
			expirations: m.Expirations(name),
			withheld:    m.Withheld(tenant), lacking: m.LackingNamespaces(tenant), ownersAreUsers: m.OwnersAreUsersCondition(tenant),
			bindings: map[string]map[string]*rbacv1.RoleBinding{}, rulesErrors: map[string]error{},
		}
		common := m.RoleBindings(tenant)
		for _, namespace := range want.members {
			want.bindings[namespace] = common
			if len(m.RuleGrants(tenant)) > 0 {
				want.bindings[namespace] = m.RoleBindingsIn(tenant, namespace)
			}
			want.rulesErrors[namespace] = m.RulesError(namespace)
		}
		for _, owner := range want.owners {
			for _, route := range owner.Routes {
				if route.Kind == tenancy.Joined {
					want.tenantOwners = append(want.tenantOwners, m.TenantOwner(route.TenantOwner))
				}
			}
		}
		return want
	})
}

func (r *Reconciler) reconcile(ctx context.Context, key client.ObjectKey) error {
	// This comes first: with a declaration from before the wait, the reconcile would put back what has been revoked meanwhile.
	r.awaitOwnWrites(ctx)
	object := &v1beta2.Tenant{}
	if err := r.Client.Get(ctx, key, object); apierrors.IsNotFound(err) {
		return r.clearLeftovers(ctx, key.Name)
	} else if err != nil {
		return err
	}
	want := r.declaration(key.Name)
	if want == nil || want.UID != object.UID || want.Generation != object.Generation {
		// The model is a moment behind the cache, and will trigger a reconcile when it has caught up.
		return nil
	}
	// A Tenant that itself says that its namespaces go with it needs no class for that.
	if want.Err != nil && (!want.Terminating || want.Retains) {
		return r.awaitClass(ctx, object, want)
	}
	return r.sync(ctx, object, want)
}

// awaitClass leaves all as it is, but for the status. The revocation controller freezes the namespaces.
func (r *Reconciler) awaitClass(ctx context.Context, object *v1beta2.Tenant, want *declared) error {
	namespaces, err := r.planNamespaces(ctx, object, want)
	if err == nil {
		err = r.ensureMetadata(ctx, object, want, namespaces)
	}
	return errors.Join(err, reconciler.PatchStatus(ctx, r.Client, object, func() {
		ready := reconciler.Ready(want.Generation, reconciler.Invalid(want.Err))
		if errors.Is(want.Err, class.ErrMissing) {
			ready = reconciler.Ready(want.Generation, reconciler.PendingError(fmt.Sprintf("Waiting: %v", want.Err)))
		}
		reconciler.SetCondition(&object.Status.Conditions, ready)
		object.Status.State, object.Status.Size = cmp.Or(object.Status.State, v1beta2.TenantStateActive), int32(len(want.members))
	}))
}

func (r *Reconciler) sync(ctx context.Context, object *v1beta2.Tenant, want *declared) error {
	declarations := append(want.declarations(), object.DeepCopy())
	namespaces, err := r.planNamespaces(ctx, object, want)
	if err != nil {
		return err
	}
	// No step holds back a later one, except that a deleted Tenant stays until its rule quotas are settled.
	outcome := r.syncRuleQuotas(ctx, object, want)
	if outcome == nil || !want.Terminating {
		outcome = errors.Join(outcome, r.ensureMetadata(ctx, object, want, namespaces))
	}
	outcome = errors.Join(
		reconciler.Invalid(want.Problems.ToAggregate()), outcome,
		reconciler.PatchStatus(ctx, r.Client, object, func() { announce(&object.Status, want, namespaces) }),
		r.syncNamespaces(ctx, object, want, namespaces), r.settleQuota(ctx, want, namespaces), r.recordOnOwners(ctx, want),
	)
	// This comes last, so that the quotas exist before a namespace does.
	outcome = errors.Join(outcome, r.syncDeclared(ctx, want))
	if outcome == nil {
		outcome = r.inForce(ctx, object, want, declarations)
	}
	if reconciler.LostRace(outcome) {
		return outcome
	}
	return errors.Join(outcome, reconciler.PatchStatus(ctx, r.Client, object, func() {
		r.report(&object.Status, want, namespaces, outcome)
		desired.BoundStatus(object)
	}))
}

// ensureMetadata keeps the name label, and the finalizer for as long as there are namespaces that would go with the Tenant.
func (r *Reconciler) ensureMetadata(ctx context.Context, object *v1beta2.Tenant, want *declared, namespaces []*namespaceState) error {
	occupied := slices.ContainsFunc(namespaces, func(ns *namespaceState) bool { return ns.member && want.WaitsFor(&ns.namespace.ObjectMeta) })
	if !occupied && want.Terminating {
		// The model may not have a namespace that was created just before the deletion.
		var labelled corev1.NamespaceList
		if err := r.Live.List(ctx, &labelled, client.MatchingLabels{v1beta2.TenantLabel: want.Name}); err != nil {
			return fmt.Errorf("listing the Tenant's namespaces: %w", err)
		}
		occupied = slices.ContainsFunc(labelled.Items, func(namespace corev1.Namespace) bool {
			return tenancy.ReferenceOf(&namespace.ObjectMeta) == want.Reference() && want.WaitsFor(&namespace.ObjectMeta)
		})
	}
	return reconciler.Patch(ctx, r.Client, object, func() {
		tenancy.LabelTenant(&object.ObjectMeta)
		if !occupied {
			controllerutil.RemoveFinalizer(object, v1beta2.Finalizer)
		} else if !want.Terminating {
			controllerutil.AddFinalizer(object, v1beta2.Finalizer)
		}
	})
}

// recordOnOwners notes on the TenantOwners that name the Tenant in their label which Tenant of that name they mean.
func (r *Reconciler) recordOnOwners(ctx context.Context, want *declared) (err error) {
	for _, joined := range want.tenantOwners {
		if owner := joined.(*v1beta2.TenantOwner).DeepCopy(); want.IsNamedBy(owner) {
			err = errors.Join(err, reconciler.Patch(ctx, r.Client, owner, func() { want.Heir.Record(&owner.ObjectMeta) }))
		}
	}
	return err
}

// settleQuota drops the reservations of the namespaces that have arrived.
func (r *Reconciler) settleQuota(ctx context.Context, want *declared, namespaces []*namespaceState) error {
	limit := budget.NamespaceQuota(want.Tenant)
	if limit == nil || !slices.ContainsFunc(namespaces, func(ns *namespaceState) bool { return ns.member && len(ns.status.Conditions) == 0 }) {
		return nil
	}
	return r.Reservations.Settle(ctx, limit, nil, budget.NamespaceTargets)
}

// inForce returns a PendingError until a client can rely on all that Ready promises.
func (r *Reconciler) inForce(ctx context.Context, object *v1beta2.Tenant, want *declared, declarations []client.Object) error {
	ready := meta.IsStatusConditionTrue(object.Status.Conditions, v1beta2.ReadyCondition)
	if ready && equality.Semantic.DeepEqual(object.Status.Owners, want.ownerStatus()) {
		return nil
	}
	if !r.Replicas.HaveSeen(ctx, declarations...) {
		return reconciler.ErrReplicasBehind
	}
	if !model.Ask(r.Model, func(m *model.Model) bool { return m.OwnersCanProvision(want.Tenant) }) {
		return errProvisionersBehind
	}
	return r.budgetsInForce(ctx, want)
}
