// Package tenant keeps a Tenant's namespaces as it declares them, and reports on them. One pass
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
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/desired"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/cache"
	"github.com/tenure-project/tenure/internal/kube/discovery"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
	"github.com/tenure-project/tenure/internal/manager/ledger"
	"github.com/tenure-project/tenure/internal/manager/replicas"
)

const errProvisionersBehind = reconciler.PendingError(
	"Waiting for the owners' right to create namespaces; if this lasts, see the status of the CapsuleConfiguration")

// Reconciler reconciles Tenants.
type Reconciler struct {
	// Client reads from the cache, and sees its own writes there.
	Client       client.Client
	Live         client.Reader
	Model        *cache.Model
	Trigger      *reconciler.Trigger
	Replicas     *replicas.Set
	Reservations *ledger.Store
	Classes      *discovery.Classes
	// Teardown returns the Terminating condition of a namespace that is being deleted.
	Teardown func(namespace string) metav1.Condition
	// Routed returns a PendingError until the writes that the budgets meter reach the webhook.
	Routed func(context.Context, []*budget.Budget) error
}

// SetUp adds the controller to the manager.
func (r *Reconciler) SetUp(ctx context.Context, mgr manager.Manager) error {
	tenants := reconciler.Build(mgr).For(&v1beta2.Tenant{}).WatchesRawSource(r.Trigger)
	for _, kind := range desired.Kinds {
		if err := mgr.GetFieldIndexer().IndexField(ctx, kind.New(), generatorIndex, generatorNames); err != nil {
			return fmt.Errorf("indexing each %s: %w", kind.Name, err)
		}
		tenants.Watches(kind.New(), handler.EnqueueRequestsFromMapFunc(r.tenantsConcernedBy), builder.WithPredicates(predicate.Funcs{UpdateFunc: needsPass}))
	}
	watchRuleQuotas(tenants)
	return errors.Join(tenants.Complete(r), r.setUpRejoining(mgr), r.setUpLedgers(mgr))
}

// declared is one consistent reading of the model.
type declared struct {
	*tenancy.Tenant
	owners       []tenancy.Owner
	tenantOwners []client.Object
	members      []string
	promotions   []v1beta2.PromotionStatus
	// bindings and rulesErrors are by namespace.
	bindings    map[string]map[string]*rbacv1.RoleBinding
	rulesErrors map[string]error
}

func (r *Reconciler) declaration(name string) *declared {
	return model.Ask(r.Model, func(m *model.Model) *declared {
		tenant := m.Tenant(name)
		if tenant == nil {
			return nil
		}
		want := &declared{
			Tenant: tenant, owners: m.Owners(name), members: m.Members(tenant), promotions: m.Promotions(tenant),
			bindings: map[string]map[string]*rbacv1.RoleBinding{}, rulesErrors: map[string]error{},
		}
		common := m.RoleBindings(tenant)
		for _, namespace := range want.members {
			if want.bindings[namespace] = common; len(m.RuleGrants(tenant)) > 0 {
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

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	if err := r.Model.WaitForSync(ctx); err != nil {
		return reconcile.Result{}, err
	}
	object := &v1beta2.Tenant{}
	if err := r.Client.Get(ctx, req.NamespacedName, object); apierrors.IsNotFound(err) {
		return reconciler.Result(r.clearLeftovers(ctx, req.Name))
	} else if err != nil {
		return reconcile.Result{}, err
	}
	want := r.declaration(req.Name)
	if want == nil || want.UID != object.UID || want.Generation != object.Generation {
		// The model is a moment behind the cache, and will trigger a pass when it has caught up.
		return reconcile.Result{}, nil
	}
	return reconciler.Result(r.reconcile(ctx, object, want))
}

func (r *Reconciler) reconcile(ctx context.Context, object *v1beta2.Tenant, want *declared) error {
	declarations := append(slices.Clone(want.tenantOwners), object.DeepCopy())
	spaces, err := r.planSpaces(ctx, object, want)
	if err != nil {
		return err
	}
	quotasErr := r.syncRuleQuotas(ctx, object, want)
	if quotasErr != nil && want.Terminating {
		return quotasErr
	}
	if err := r.keepMetadata(ctx, object, want, spaces); err != nil {
		return err
	}
	if err := reconciler.PatchStatus(ctx, r.Client, object, func() { announce(&object.Status, want, spaces) }); err != nil {
		return err
	}

	failure := errors.Join(r.syncSpaces(ctx, object, want, spaces), r.settleQuota(ctx, want, spaces), quotasErr)
	if reconciler.LostRace(failure) && onlyRaces(spaces) {
		return failure
	}
	outcome := errors.Join(want.Problems.ToAggregate(), failure, rulesFailure(spaces))
	if outcome == nil {
		outcome = r.inForce(ctx, object, want, declarations)
	}
	if err := reconciler.PatchStatus(ctx, r.Client, object, func() { r.report(&object.Status, want, spaces, outcome) }); err != nil {
		return err
	}
	// A bad spec is not retried: only an edit can mend it.
	if reconciler.IsPending(outcome) {
		return outcome
	}
	return failure
}

// keepMetadata keeps the name label, and the finalizer for as long as there are namespaces that would go with the Tenant.
func (r *Reconciler) keepMetadata(ctx context.Context, object *v1beta2.Tenant, want *declared, spaces []*space) error {
	occupied := slices.ContainsFunc(spaces, func(s *space) bool { return s.member && want.Outlasts(&s.namespace.ObjectMeta) })
	if !occupied && want.Terminating {
		// The model may not have a namespace that was created just before the deletion.
		var labelled corev1.NamespaceList
		if err := r.Live.List(ctx, &labelled, client.MatchingLabels{v1beta2.TenantLabel: want.Name}); err != nil {
			return fmt.Errorf("listing the Tenant's namespaces: %w", err)
		}
		occupied = slices.ContainsFunc(labelled.Items, func(namespace corev1.Namespace) bool {
			return tenancy.ReferenceOf(&namespace.ObjectMeta) == want.Reference() && want.Outlasts(&namespace.ObjectMeta)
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

// settleQuota drops the claims of the namespaces that have arrived.
func (r *Reconciler) settleQuota(ctx context.Context, want *declared, spaces []*space) error {
	limit := budget.NamespaceQuota(want.Tenant)
	if limit == nil || !slices.ContainsFunc(spaces, func(s *space) bool { return s.member && len(s.status.Conditions) == 0 }) {
		return nil
	}
	return r.Reservations.Settle(ctx, limit, nil, budget.NamespaceTargets)
}

// inForce says what a client that acted on Ready would still trip over.
func (r *Reconciler) inForce(ctx context.Context, object *v1beta2.Tenant, want *declared, declarations []client.Object) error {
	if meta.IsStatusConditionTrue(object.Status.Conditions, v1beta2.ReadyCondition) && equality.Semantic.DeepEqual(object.Status.Owners, want.ownerStatus()) {
		return nil
	}
	if !r.Replicas.HaveSeen(ctx, declarations...) {
		return reconciler.ErrReplicasBehind
	}
	if !model.Ask(r.Model, func(m *model.Model) bool { return m.OwnersCanProvision(want.Tenant) }) {
		return errProvisionersBehind
	}
	return r.budgetsInForce(ctx, object, want)
}
