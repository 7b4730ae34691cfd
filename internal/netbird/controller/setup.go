package controller

import (
	"context"
	"errors"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/tenure-project/tenure/api/netbird/v1alpha1"
	"github.com/tenure-project/tenure/internal/netbird/management"
	"github.com/tenure-project/tenure/internal/netbird/plan"
)

// The back-off after a failed request. NetBird limits each token's rate, and does not say for how long.
const (
	firstRetry = 500 * time.Millisecond
	lastRetry  = 5 * time.Minute
)

// SetUp adds the four controllers to the manager, if the options turn them on. The client must not read from a cache.
func SetUp(ctx context.Context, mgr manager.Manager, live client.Client, options Options, configurationName string) error {
	if !options.Enabled() {
		return nil
	}
	remote, remoteErr := management.New(options.ManagementURL, options.TokenFile)
	reader, readerErr := management.New(options.ManagementURL, options.ProxyTokenFile)
	w, watchErr := newWatches(mgr, options.Namespaces)
	if err := errors.Join(remoteErr, readerErr, watchErr); err != nil {
		return err
	}
	a := &account{options: options, live: live, remote: remote, reader: reader, workload: plan.Workload{
		ManagementURL: options.ManagementURL, ProxyImage: options.ProxyImage, ClientImage: options.ClientImage,
		ConfigurationName: configurationName, ProxyArgs: options.ProxyArgs,
	}}
	secrets, secretsErr := w.inListedNamespaces(ctx, &corev1.Secret{})
	deployments, deploymentsErr := w.inListedNamespaces(ctx, &appsv1.Deployment{})
	accounts, accountsErr := w.inListedNamespaces(ctx, &corev1.ServiceAccount{})
	if err := errors.Join(secretsErr, deploymentsErr, accountsErr); err != nil {
		return err
	}
	group, key, policy, proxy := &v1alpha1.Group{}, &v1alpha1.SetupKey{}, &v1alpha1.Policy{}, &v1alpha1.ClusterProxy{}

	return errors.Join(
		controllerFor(mgr, group).
			Watches(group, w.waitingGroups()).Watches(key, w.waitingGroups()).Watches(policy, w.waitingGroups()).
			Complete(&skeleton[*v1alpha1.Group]{
				account: a, empty: group, converge: a.convergeGroup, finalizer: v1alpha1.GroupFinalizer, remove: a.removeGroup,
			}),
		controllerFor(mgr, key).
			Watches(group, w.referrers(&v1alpha1.SetupKeyList{})).WatchesRawSource(secrets(w.owner(key))).
			Complete(&skeleton[*v1alpha1.SetupKey]{
				account: a, empty: key, converge: a.convergeSetupKey, finalizer: v1alpha1.SetupKeyFinalizer, remove: a.removeSetupKey,
			}),
		controllerFor(mgr, policy).
			Watches(group, w.referrers(&v1alpha1.PolicyList{})).
			Complete(&skeleton[*v1alpha1.Policy]{
				account: a, empty: policy, converge: a.convergePolicy, finalizer: v1alpha1.PolicyFinalizer, remove: a.removePolicy,
			}),
		controllerFor(mgr, proxy).
			Watches(group, w.referrers(&v1alpha1.ClusterProxyList{})).Watches(policy, w.allProxies()).Watches(proxy, w.namesakes()).
			Watches(key, w.owner(proxy)).WatchesRawSource(secrets(w.owner(proxy))).WatchesRawSource(deployments(w.owner(proxy))).
			WatchesRawSource(accounts(w.proxiesRunningAs())).Watches(&rbacv1.ClusterRoleBinding{}, w.boundProxies()).
			Complete(&skeleton[*v1alpha1.ClusterProxy]{account: a, empty: proxy, converge: a.convergeClusterProxy}),
	)
}

func controllerFor(mgr manager.Manager, kind object) *builder.Builder {
	// A change of status alone must not cost a call to NetBird. One of any annotation asks for a fresh look.
	changed := predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{})
	//nolint:forbidigo // NetBird needs a slower back-off.
	return builder.ControllerManagedBy(mgr).For(kind, builder.WithPredicates(changed)).WithOptions(controller.Options{
		// With one worker, two objects cannot both find a name free.
		MaxConcurrentReconciles: 1,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](firstRetry, lastRetry),
	})
}
