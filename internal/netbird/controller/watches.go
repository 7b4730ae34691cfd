package controller

import (
	"context"
	"slices"
	"time"

	"github.com/go-logr/logr"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/tenure-project/tenure/api/netbird/v1alpha1"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
	"github.com/tenure-project/tenure/internal/netbird/plan"
)

const (
	// gather turns a burst of events into one reconcile, and so into few calls to NetBird.
	gather = 100 * time.Millisecond
	// authorizerLag is how long the API server is given to act on a binding that we have seen.
	authorizerLag = time.Second
)

// watches says which objects a change elsewhere concerns.
type watches struct {
	mgr        manager.Manager
	namespaces []string
	// listed is apart from the manager's cache, so that missing rights in one of the namespaces cannot stop the webhooks.
	listed cache.Cache
}

func newWatches(mgr manager.Manager, namespaces []string) (*watches, error) {
	selection := map[string]cache.Config{}
	for _, namespace := range namespaces {
		selection[namespace] = cache.Config{}
	}
	listed, err := cache.New(mgr.GetConfig(), cache.Options{
		HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(),
		DefaultNamespaces: selection, DefaultTransform: cache.TransformStripManagedFields(),
	})
	if err != nil {
		return nil, err
	}
	return &watches{mgr: mgr, namespaces: namespaces, listed: listed}, mgr.Add(manager.RunnableFunc(listed.Start))
}

// inListedNamespaces watches the metadata of a kind, so that no Secret's content is held.
func (w *watches) inListedNamespaces(ctx context.Context, kind client.Object) (func(handler.EventHandler) source.Source, error) {
	gvk, err := w.mgr.GetClient().GroupVersionKindFor(kind)
	if err != nil {
		return nil, err
	}
	metadata := &metav1.PartialObjectMetadata{}
	metadata.SetGroupVersionKind(gvk)
	informer, err := w.listed.GetInformer(ctx, metadata, cache.BlockUntilSynced(false))
	return func(h handler.EventHandler) source.Source { return &source.Informer{Informer: informer, Handler: h} }, err
}

func (w *watches) owner(kind client.Object) handler.EventHandler {
	return handler.EnqueueRequestForOwner(w.mgr.GetScheme(), w.mgr.GetRESTMapper(), kind, handler.OnlyControllerOwner())
}

// waitingGroups picks the Groups that wait to be deleted, or for a name.
func (w *watches) waitingGroups() handler.EventHandler {
	return concerned(w, &v1alpha1.GroupList{}, gather, func(changed client.Object, group *v1alpha1.Group) bool {
		return changed.GetUID() != group.UID && (waitsFor(group, v1alpha1.NameConflictReason) || !group.DeletionTimestamp.IsZero())
	})
}

type referrer interface {
	client.Object
	GroupReferences() []v1alpha1.GroupReference
}

func (w *watches) referrers(kind client.ObjectList) handler.EventHandler {
	return concerned(w, kind, gather, func(group *v1alpha1.Group, candidate referrer) bool {
		return plan.RefersTo(candidate.GetNamespace(), candidate.GroupReferences(), group)
	})
}

// allProxies picks every proxy, once a Policy is in NetBird.
func (w *watches) allProxies() handler.EventHandler {
	return concerned(w, &v1alpha1.ClusterProxyList{}, gather, func(policy *v1alpha1.Policy, _ *v1alpha1.ClusterProxy) bool {
		return policy.Status.PolicyID != ""
	})
}

// namesakes picks the proxies that wait for the name of the one that changed.
func (w *watches) namesakes() handler.EventHandler {
	return concerned(w, &v1alpha1.ClusterProxyList{}, gather, func(changed, proxy *v1alpha1.ClusterProxy) bool {
		return changed.UID != proxy.UID && changed.Spec.ClusterName == proxy.Spec.ClusterName && proxy.Status.DNSLabel == ""
	})
}

func (w *watches) proxiesRunningAs() handler.EventHandler {
	return concerned(w, &v1alpha1.ClusterProxyList{}, gather, func(account client.Object, proxy *v1alpha1.ClusterProxy) bool {
		return account.GetNamespace() == proxy.Namespace && account.GetName() == proxy.Spec.ServiceAccountName
	})
}

func (w *watches) boundProxies() handler.EventHandler {
	binds := func(binding *rbacv1.ClusterRoleBinding, proxy *v1alpha1.ClusterProxy) bool {
		account := rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: proxy.Namespace, Name: proxy.Spec.ServiceAccountName}
		return slices.Contains(binding.Subjects, account)
	}
	return concerned(w, &v1alpha1.ClusterProxyList{}, authorizerLag, binds)
}

func waitsFor(o object, reason string) bool {
	ready := meta.FindStatusCondition(o.Observed().Conditions, v1alpha1.ReadyCondition)
	return ready != nil && ready.Reason == reason
}

// concerned queues the objects of a kind that a changed object matters to. Both must be where NetBird is honoured, or
// anyone with a namespace could use up the token's rate.
func concerned[Changed, Target client.Object](
	w *watches, kind client.ObjectList, delay time.Duration, matters func(Changed, Target) bool,
) handler.EventHandler {
	honoured := func(o client.Object) bool {
		return o.GetNamespace() == "" || slices.Contains(w.namespaces, o.GetNamespace())
	}
	enqueue := func(ctx context.Context, q reconciler.Queue, o client.Object) {
		changed, ok := o.(Changed)
		if !ok || !honoured(changed) {
			return
		}
		list, _ := kind.DeepCopyObject().(client.ObjectList)
		err := w.mgr.GetCache().List(ctx, list)
		if err == nil {
			err = meta.EachListItem(list, func(item runtime.Object) error {
				if target, ok := item.(Target); ok && honoured(target) && matters(changed, target) {
					q.AddAfter(reconcile.Request{NamespacedName: client.ObjectKeyFromObject(target)}, delay)
				}
				return nil
			})
		}
		if err != nil {
			logr.FromContextOrDiscard(ctx).Error(err, "Could not tell which NetBird objects a change concerns, so they wait for their next check")
		}
	}
	return handler.Funcs{
		CreateFunc: func(ctx context.Context, e event.CreateEvent, q reconciler.Queue) { enqueue(ctx, q, e.Object) },
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, q reconciler.Queue) { enqueue(ctx, q, e.Object) },
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, q reconciler.Queue) {
			enqueue(ctx, q, e.ObjectOld)
			enqueue(ctx, q, e.ObjectNew)
		},
	}
}
