package webhook

import (
	"context"
	"errors"
	"fmt"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/hostname"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
	"github.com/tenure-project/tenure/internal/core/replication"
	"github.com/tenure-project/tenure/internal/core/served"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/cache"
	"github.com/tenure-project/tenure/internal/kube/serve"
)

// lookups is the admit.Cluster of one request. It reads classes, volumes and hostnames from the caches, and the rest live.
type lookups struct {
	*Webhooks
	ctx context.Context //nolint:containedctx // admit is pure, and so takes none.
	// live passes over the caches.
	live bool

	usedCache bool
	// failure means that no result drawn from the answers counts.
	failure error
}

func (l *lookups) fail(doing string, err error) {
	if err != nil {
		l.failure = errors.Join(l.failure, fmt.Errorf("%s: %w", doing, err))
	}
}

func (l *lookups) Served() served.Resources { return l.Discovery.Snapshot().Resources }

func (l *lookups) Metadata(resource schema.GroupResource, name string) *metav1.ObjectMeta {
	if class := l.Classes.Cached(resource, name); class != nil && !l.live {
		l.usedCache = true
		return class
	}
	found, known, err := l.Discovery.Lookup(l.ctx, served.ByResource(resource))
	l.fail("discovering "+resource.String(), err)
	class := &metav1.PartialObjectMetadata{}
	class.SetGroupVersionKind(served.KindOf(found))
	if !known || get(l, name, class) == nil {
		return nil
	}
	return &class.ObjectMeta
}

func (l *lookups) PriorityClass(name string) *schedulingv1.PriorityClass {
	return getCached(l, name, &schedulingv1.PriorityClass{})
}

func (l *lookups) Volume(name string) *corev1.PersistentVolume {
	return getCached(l, name, &corev1.PersistentVolume{})
}

func (l *lookups) Namespace(name string) *corev1.Namespace { return get(l, name, &corev1.Namespace{}) }

func (l *lookups) GlobalResourceQuota(name string) *v1beta2.GlobalResourceQuota {
	return get(l, name, &v1beta2.GlobalResourceQuota{})
}

func getCached[T client.Object](l *lookups, name string, object T) T {
	if !l.live && l.Cached.Get(l.ctx, client.ObjectKey{Name: name}, object) == nil {
		l.usedCache = true
		return object
	}
	return get(l, name, object)
}

// get returns nil for a cluster-scoped object that does not exist.
func get[T client.Object](l *lookups, name string, object T) (absent T) {
	// An annotation can hold any text.
	if name == "" || len(content.IsPathSegmentName(name)) > 0 {
		return absent
	}
	if err := l.Live.Get(l.ctx, client.ObjectKey{Name: name}, object); err != nil {
		l.fail("reading "+name, client.IgnoreNotFound(err))
		return absent
	}
	return object
}

// Object lists by name, since the manager may list any resource but not get it.
func (l *lookups) Object(kind schema.GroupVersionKind, namespace, name string) *unstructured.Unstructured {
	var found unstructured.UnstructuredList
	found.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	l.fail("reading the "+kind.Kind,
		l.Live.List(l.ctx, &found, client.InNamespace(namespace), client.MatchingFields{metav1.ObjectNameField: name}))
	if len(found.Items) == 0 {
		return nil
	}
	return &found.Items[0]
}

func (l *lookups) ResourceQuotas(namespace string) []corev1.ResourceQuota {
	var quotas corev1.ResourceQuotaList
	l.fail("listing the namespace's ResourceQuotas", l.Live.List(l.ctx, &quotas, client.InNamespace(namespace)))
	return quotas.Items
}

func (l *lookups) ResourcePools() []v1beta2.ResourcePool {
	var pools v1beta2.ResourcePoolList
	l.fail("listing the ResourcePools", l.Live.List(l.ctx, &pools))
	return pools.Items
}

func (l *lookups) Used(b *budget.Budget, targets []budget.Target) corev1.ResourceList {
	used, err := l.Reservations.Used(l.ctx, b, targets)
	l.fail("measuring "+b.Title, err)
	return used
}

func (l *lookups) Trackers(key replication.Key) []replication.Replication {
	trackers, err := cache.Trackers(l.ctx, l.Cached, key)
	l.fail("finding the object's replications", err)
	return trackers
}

// maxConfirmed bounds the reads that confirm one denial.
const maxConfirmed = 8

func (l *lookups) Hostnames(host string) []hostname.Use {
	uses, err := l.HostnameIndex.Overlapping(l.ctx, host)
	l.fail("looking up "+host, err)
	l.usedCache = l.usedCache || len(uses) > 0
	if !l.live || len(uses) > maxConfirmed {
		return uses
	}
	return slices.DeleteFunc(uses, func(use hostname.Use) bool {
		stored := l.Object(use.Kind, use.Object.Namespace, use.Object.Name)
		if stored == nil {
			return true
		}
		encoded, err := stored.MarshalJSON()
		l.fail("encoding a "+use.Kind.Kind, err)
		return !slices.ContainsFunc(hostname.UsesOf(use.Kind, encoded), func(now hostname.Use) bool { return now.Text == use.Text })
	})
}

func (l *lookups) Hold(name string) tenancy.Hold {
	if len(content.IsPathSegmentName(name)) > 0 {
		return tenancy.Hold{}
	}
	hold, err := l.Reservations.Hold(l.ctx, name)
	l.fail("reading the hold on the name", err)
	return hold
}

func (l *lookups) Allows(user authenticationv1.UserInfo, attributes authorizationv1.ResourceAttributes) bool {
	review := serve.AccessReview(user)
	review.Spec.ResourceAttributes = &attributes
	l.fail("reviewing the right to "+attributes.Verb, l.Live.Create(l.ctx, review))
	return review.Status.Allowed
}

func (l *lookups) Tenants() (names []string) {
	var tenants metav1.PartialObjectMetadataList
	tenants.SetGroupVersionKind(v1beta2.GroupVersion.WithKind("TenantList"))
	l.fail("listing the Tenants", l.Live.List(l.ctx, &tenants))
	for i := range tenants.Items {
		names = append(names, tenants.Items[i].Name)
	}
	return names
}
