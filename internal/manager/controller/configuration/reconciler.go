// Package configuration keeps what the CapsuleConfiguration implies: the webhook certificate, the
// webhook configurations, the conversion of Tenants and the right to create namespaces, in that order. That
// right includes patch on every namespace, so nobody gets it before the webhooks are seen to guard them.
package configuration

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	registration "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/cache"
	"github.com/tenure-project/tenure/internal/kube/install"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
	"github.com/tenure-project/tenure/internal/manager/replicas"
)

// recheck is how often the certificate's expiry is looked at.
const recheck = time.Hour

// Reconciler reconciles the active configuration.
type Reconciler struct {
	// Client reads from the cache, and sees its own writes there.
	Client   client.Client
	Live     client.Client
	Model    *cache.Model
	Trigger  *reconciler.Trigger
	Replicas *replicas.Set

	// Name is the active configuration's.
	Name string
	// Namespace and Username are the manager's own.
	Namespace, Username string
	// WebhookURL, if set, replaces the configured address.
	WebhookURL string
	// Installation is what the chart says of the objects around the manager.
	Installation Installation
	// LabelObjects sends every write in a tenant namespace to the mutating webhook.
	LabelObjects bool
	// Metered returns the resources whose writes some budget needs to see.
	Metered func() []budget.Target

	// guarded says that the webhooks have answered since they were last written.
	guarded bool
	// adopted says that every tenant namespace has been seen with its routing labels.
	adopted bool
	spec    specKeeper
	kept    keptConversion
}

// SetUp adds the controller to the manager.
func (r *Reconciler) SetUp(mgr manager.Manager) error {
	active := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []reconcile.Request {
		return []reconcile.Request{reconciler.Request(r.Name)}
	})
	return reconciler.Build(mgr).
		For(&v1beta2.CapsuleConfiguration{}).
		// The configuration may not exist yet, so no event can be counted on.
		WatchesRawSource(reconciler.AtStart(r.Name)).
		WatchesRawSource(r.Trigger).
		Watches(&corev1.Secret{}, active).
		Watches(&registration.MutatingWebhookConfiguration{}, active).
		Watches(&registration.ValidatingWebhookConfiguration{}, active).
		Watches(&rbacv1.ClusterRole{}, active).
		Watches(&rbacv1.ClusterRoleBinding{}, active).
		WatchesMetadata(crdMetadata(), active, builder.WithPredicates(predicate.NewPredicateFuncs(func(crd client.Object) bool {
			return crd.GetName() == install.TenantCRD
		}))).
		Complete(r)
}

// declared is one consistent reading of the model.
type declared struct {
	*tenancy.Configuration
	users, provisioners []v1beta2.Subject
	tenants             []string
	tenantOwners        []client.Object
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	if err := r.Model.WaitForSync(ctx); err != nil {
		return reconcile.Result{}, err
	}
	object := &v1beta2.CapsuleConfiguration{}
	if err := r.Client.Get(ctx, req.NamespacedName, object); apierrors.IsNotFound(err) {
		return reconciler.Result(r.spec.create(ctx, r.Client, r.Name, r.Installation.Spec))
	} else if err != nil {
		return reconcile.Result{}, err
	}
	want := model.Ask(r.Model, func(m *model.Model) declared {
		want := declared{Configuration: m.Configuration(), users: m.Users(), provisioners: m.Provisioners(), tenants: m.TenantNames()}
		for _, owner := range m.TenantOwners() {
			want.tenantOwners = append(want.tenantOwners, owner)
		}
		return want
	})
	if want.UID != object.UID || want.Generation != object.Generation {
		// The model is a moment behind the cache, and will trigger a pass when it has caught up.
		return reconcile.Result{}, nil
	}

	failure := r.reconcile(ctx, object, want)
	// Neither of these holds back the webhooks or the binding.
	if err := errors.Join(r.spec.keep(ctx, r.Client, object, r.Installation.Spec), r.Installation.keepProxyCertificate(ctx, r.Client, r.Namespace)); err != nil {
		failure = err
	}
	if reconciler.LostRace(failure) {
		return reconciler.Result(failure)
	}
	outcome := failure
	if len(want.Problems) > 0 {
		outcome = want.Problems.ToAggregate()
	}
	err := reconciler.PatchStatus(ctx, r.Client, object, func() {
		object.Status.Users, object.Status.Tenants = want.users, want.tenants
		object.Status.Manager = new(v1beta2.ManagerSettings(model.Ask(r.Model, func(m *model.Model) model.ManagerSettings { return m.Settings.Manager })))
		reconciler.Report(&object.Status.ObservedStatus, object.Generation, outcome)
	})
	if err == nil && failure == nil {
		if !r.adopted {
			return reconcile.Result{RequeueAfter: adoptionRecheck}, nil
		}
		return reconcile.Result{RequeueAfter: recheck}, nil
	}
	return reconciler.Result(errors.Join(err, failure))
}

func (r *Reconciler) reconcile(ctx context.Context, object *v1beta2.CapsuleConfiguration, want declared) error {
	r.noteAdoption()
	unguarded := r.guardNamespaces(ctx, want.Configuration)
	unconverted := r.keepConversion(ctx)
	if unguarded == nil && object.Status.ObservedGeneration != object.Generation && !r.Replicas.HaveSeen(ctx, object) {
		unguarded = reconciler.ErrReplicasBehind
	}
	// Revoking does not wait for anything.
	if err := r.keepRBAC(ctx, want, unguarded == nil); err != nil {
		return err
	}
	return cmp.Or(unguarded, unconverted)
}

// prune deletes the objects that a maker's label marks, but for those named.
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
