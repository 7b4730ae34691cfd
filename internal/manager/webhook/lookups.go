package webhook

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/core/served"
)

// lookups is the policy.Cluster of one request. It reads the caches, and the API server only on a miss.
type lookups struct {
	*Webhooks
	ctx context.Context //nolint:containedctx // Checks are pure, and so take none.
	// live passes over the caches.
	live bool

	usedCache bool
	// failure means that no verdict drawn from the answers counts.
	failure error
}

func (w *Webhooks) lookUp(ctx context.Context, live bool) *lookups {
	return &lookups{Webhooks: w, ctx: ctx, live: live}
}

func (l *lookups) Class(resource schema.GroupResource, name string) *metav1.ObjectMeta {
	if class := l.Classes.Cached(resource, name); class != nil && !l.live {
		l.usedCache = true
		return class
	}
	found, known, err := l.Discovery.Lookup(l.ctx, served.ByResource(resource))
	l.failure = errors.Join(l.failure, err)
	class := &metav1.PartialObjectMetadata{}
	class.SetGroupVersionKind(served.KindOf(found))
	if !known || !l.fetch(name, class) {
		return nil
	}
	return &class.ObjectMeta
}

func (l *lookups) PriorityClass(name string) *schedulingv1.PriorityClass {
	return find[schedulingv1.PriorityClass](l, name)
}

func (l *lookups) Volume(name string) *corev1.PersistentVolume {
	return find[corev1.PersistentVolume](l, name)
}

func find[T any, Pointer interface {
	*T
	client.Object
}](l *lookups, name string) *T {
	object := new(T)
	if !l.live && l.Cached.Get(l.ctx, client.ObjectKey{Name: name}, Pointer(object)) == nil {
		l.usedCache = true
	} else if !l.fetch(name, Pointer(object)) {
		return nil
	}
	return object
}

func (l *lookups) fetch(name string, object client.Object) (found bool) {
	// An annotation can hold any text.
	if name == "" || len(content.IsPathSegmentName(name)) > 0 {
		return false
	}
	err := l.Live.Get(l.ctx, client.ObjectKey{Name: name}, object)
	l.failure = errors.Join(l.failure, client.IgnoreNotFound(err))
	return err == nil
}
