// Package configuration ensures what the CapsuleConfiguration implies: the webhook certificate, the
// webhook configurations, the admission policy, the conversion of Tenants and the right to create namespaces, in that order.
// Nobody gets that right before the webhooks are seen to guard it.
package configuration

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	registration "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
	"github.com/tenure-project/tenure/internal/core/replication"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/install"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
	"github.com/tenure-project/tenure/internal/manager/controller"
)

// No event tells that the certificate is about to expire, that the API server's default Pod Security level has changed, or that
// the last namespace has been adopted.
const (
	periodicRecheck = reconciler.RecheckError(levelLifetime)
	adoptionRecheck = reconciler.RecheckError(time.Second)
)

// Reconciler reconciles the active configuration.
type Reconciler struct {
	controller.Env
	Trigger *reconciler.Trigger

	// Core is for the one request whose warnings matter.
	Core rest.Interface

	// Name is the active configuration's.
	Name     string
	Settings model.ManagerSettings
	// WebhookURL, if set, replaces the configured address.
	WebhookURL string
	// Installation is what the chart says of the objects around the manager.
	Installation Installation
	// Metered returns the resources whose writes some budget needs to see.
	Metered func() []budget.Target
	// CapsuleProxyRuns says that no object may be stored without the labels of its Tenant.
	CapsuleProxyRuns bool
	// CapsuleIsBack is told if a running Capsule has published its webhooks again.
	CapsuleIsBack chan<- error

	// guarded says that the webhooks have answered since they were last written.
	guarded bool
	// published says that they have existed since this replica started.
	published atomic.Bool
	// missedSince is when the configuration was found to be deleted.
	missedSince time.Time
	// adopted says that every tenant namespace has been seen with its routing labels.
	adopted bool
	// policyInForce says that the admission policy has denied a probe since it was last written.
	policyInForce bool
	level         probedLevel
	// began is the time of the first reconcile.
	began      time.Time
	spec       specApplier
	conversion writtenConversion
}

// SetUp adds the controller to the manager.
func (r *Reconciler) SetUp(_ context.Context, mgr manager.Manager) error {
	active := reconciler.Enqueue(func(context.Context, client.Object) []string { return []string{r.Name} })
	return reconciler.Build(mgr).
		For(&v1beta2.CapsuleConfiguration{}).
		// The configuration may not exist yet, so no event can be counted on.
		WatchesRawSource(reconciler.AtStart(r.Name)).
		WatchesRawSource(r.Trigger).
		Watches(&corev1.Secret{}, active).
		Watches(&registration.MutatingWebhookConfiguration{}, active).
		Watches(&registration.ValidatingWebhookConfiguration{}, active).
		Watches(&registration.ValidatingAdmissionPolicy{}, active).
		Watches(&registration.ValidatingAdmissionPolicyBinding{}, active).
		Watches(&v1beta2.GlobalTenantResource{}, active, reconciler.Updates(func(old, updated *v1beta2.GlobalTenantResource) bool {
			return !replication.Of(old).ClusterScopedKinds().Equal(replication.Of(updated).ClusterScopedKinds())
		})).
		Watches(&rbacv1.ClusterRole{}, active).
		Watches(&rbacv1.ClusterRoleBinding{}, active).
		WatchesMetadata(crdMetadata(), active, builder.WithPredicates(predicate.NewPredicateFuncs(func(crd client.Object) bool {
			return crd.GetName() == install.TenantCRD
		}))).
		Complete(r.WhenSynced(r.reconcile))
}

// declared is one consistent reading of the model.
type declared struct {
	*tenancy.Configuration
	users        []v1beta2.Subject
	bindings     []*rbacv1.ClusterRoleBinding
	tenants      []string
	tenantOwners []client.Object
}

func (r *Reconciler) reconcile(ctx context.Context, key client.ObjectKey) error {
	object := &v1beta2.CapsuleConfiguration{}
	if err := r.Client.Get(ctx, key, object); apierrors.IsNotFound(err) {
		return r.replaceMissing(ctx)
	} else if err != nil {
		return err
	}
	r.missedSince = time.Time{}
	want := model.Ask(r.Model, func(m *model.Model) declared {
		want := declared{Configuration: m.Configuration(), users: m.Users(), bindings: m.ClusterBindings(), tenants: m.TenantNames()}
		for _, owner := range m.TenantOwners() {
			want.tenantOwners = append(want.tenantOwners, owner)
		}
		return want
	})
	if want.UID != object.UID || want.Generation != object.Generation {
		// The model is a moment behind the cache, and will trigger a reconcile when it has caught up.
		return nil
	}

	r.adopted = r.adopted || model.Ask(r.Model, allLabelled)
	unguarded := r.guardNamespaces(ctx, want.Configuration)
	if errors.Is(unguarded, install.ErrCapsuleRuns) {
		// Whoever waits for the next takeover must not find this one's status.
		unsaved := reconciler.PatchStatus(ctx, r.Client, object, func() { object.Status.Manager = nil })
		select {
		case r.CapsuleIsBack <- unguarded:
		default:
		}
		return errors.Join(unguarded, unsaved)
	}
	unconverted := r.ensureConversion(ctx)
	unisolated := r.ensurePolicies(ctx, unguarded == nil)
	level, unprobed := r.defaultLevel(ctx, object.Status.DefaultPodSecurity)
	if unguarded == nil && reconciler.CheckReady(object.Generation, object.Status.Conditions) != nil && !r.Replicas.HaveSeen(ctx, object) {
		unguarded = reconciler.ErrReplicasBehind
	}
	// No step holds back a later one, so revoking waits for nothing. Only granting waits for the webhooks.
	outcome := errors.Join(
		reconciler.Invalid(want.Problems.ToAggregate()), unguarded, unconverted, unisolated, unprobed,
		r.ensureRBAC(ctx, want, unguarded == nil),
		r.spec.ensure(ctx, r.Client, object, r.Installation.Spec), r.ensureProxyCertificate(ctx),
	)
	recheck := periodicRecheck
	if !r.adopted {
		recheck = adoptionRecheck
	}
	return errors.Join(reconciler.Conclude(ctx, r.Client, object, &object.Status.ObservedStatus, outcome, func() {
		object.Status.Users, object.Status.Tenants, object.Status.Manager = want.users, want.tenants, new(v1beta2.ManagerSettings(r.Settings))
		object.Status.DefaultPodSecurity = level
	}), recheck)
}

// replaceGrace lets kubectl replace --force, or a restore, bring a configuration back before the default one takes its name.
const replaceGrace = 5 * time.Second

// replaceMissing creates the configuration. One that was deleted stays in force meanwhile.
func (r *Reconciler) replaceMissing(ctx context.Context) error {
	r.missedSince = cmp.Or(r.missedSince, time.Now())
	deleted := model.Ask(r.Model, func(m *model.Model) bool { return m.Configuration().UID != "" })
	if left := replaceGrace - time.Since(r.missedSince); deleted && left > 0 {
		return reconciler.RecheckError(left)
	}
	return r.spec.create(ctx, r.Client, r.Name, r.Installation.Spec)
}

// allLabelled reports whether every tenant namespace has the labels that route writes. Until then, every write in a
// Tenant reaches the webhooks: Capsule's namespaces lack the labels, and its dead webhooks keep those from being added first.
func allLabelled(m *model.Model) bool {
	for _, name := range m.TenantNames() {
		tenant := m.Tenant(name)
		for _, member := range m.Members(tenant) {
			if namespace := m.Namespace(member); namespace.DeletionTimestamp == nil && !tenant.Routes(namespace) {
				return false
			}
		}
	}
	return true
}

// prune deletes the objects whose created-by label has a value, except the named ones.
func (r *Reconciler) prune(ctx context.Context, list client.ObjectList, maker string, keep ...string) error {
	if err := r.Client.List(ctx, list, client.MatchingLabels{v1beta2.CreatedByLabel: maker}); err != nil {
		return fmt.Errorf("listing what the manager made: %w", err)
	}
	return meta.EachListItem(list, func(item runtime.Object) error {
		if object, typed := item.(client.Object); typed && !slices.Contains(keep, object.GetName()) {
			return client.IgnoreNotFound(r.Client.Delete(ctx, object))
		}
		return nil
	})
}
