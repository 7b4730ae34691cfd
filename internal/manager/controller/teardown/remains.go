package teardown

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/core/served"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/events"
)

const (
	parallelLists = 8
	// A broken aggregated API must not use up the time in which the bindings can still be held.
	listTimeout = 3 * time.Second
)

// remains is what keeps a namespace from going. Kubernetes removes everything else by itself.
type remains struct {
	pods bool
	// held are the objects with finalizers. They are not looked for while there are Pods.
	held []heldObject
}

type heldObject struct {
	resource schema.GroupVersionResource
	metav1.ObjectMeta
}

func (r *Reconciler) remainsOf(ctx context.Context, namespace string) (remains, error) {
	podResource := corev1.SchemeGroupVersion.WithResource("pods")
	pods, err := r.Metadata.Resource(podResource).Namespace(namespace).List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return remains{pods: true}, fmt.Errorf("listing Pods: %w", err)
	}
	if len(pods.Items) > 0 {
		return remains{pods: true}, nil
	}

	var (
		mu       sync.Mutex
		left     remains
		failures []string
		group    errgroup.Group
	)
	group.SetLimit(parallelLists)
	for _, resource := range r.Discovery.Snapshot().Preferred() {
		if !resource.Namespaced || !sets.New(resource.Verbs...).HasAll("list", "delete") {
			continue
		}
		group.Go(func() error {
			held, err := r.heldObjects(ctx, served.NameOf(resource), namespace)
			mu.Lock()
			defer mu.Unlock()
			left.held = append(left.held, held...)
			if err != nil {
				failures = append(failures, served.NameOf(resource).GroupResource().String())
			}
			return err
		})
	}
	if group.Wait() != nil {
		slices.Sort(failures)
		return left, fmt.Errorf("could not list %s", strings.Join(failures, ", "))
	}
	return left, nil
}

func (r *Reconciler) heldObjects(ctx context.Context, resource schema.GroupVersionResource, namespace string) ([]heldObject, error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	list, err := r.Metadata.Resource(resource).Namespace(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	var held []heldObject
	for _, item := range list.Items {
		if slices.ContainsFunc(item.Finalizers, func(finalizer string) bool { return finalizer != holdFinalizer }) {
			held = append(held, heldObject{resource, item.ObjectMeta})
		}
	}
	return held, nil
}

// clear removes the finalizers that have had their time, which orphans whatever those guard.
func (r *Reconciler) clear(ctx context.Context, namespace *corev1.Namespace, tenant *tenancy.Tenant, held []heldObject) error {
	var failures []error
	for _, object := range held {
		if object.DeletionTimestamp == nil || time.Since(object.DeletionTimestamp.Time) < r.Grace {
			continue
		}
		patch := fmt.Appendf(nil, `{"metadata":{"uid":%q,"finalizers":null}}`, object.UID)
		objects := r.Metadata.Resource(object.resource).Namespace(namespace.Name)
		_, err := objects.Patch(ctx, object.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		described := fmt.Sprintf("%s %q", object.resource.GroupResource(), object.Name)
		if err == nil {
			// A terminating namespace accepts no events, so they regard the namespace itself.
			r.Events.Record(events.Event{
				Type: corev1.EventTypeWarning, Action: "Cleanup", Reason: "FinalizersRemoved", Tenant: tenant,
				Regarding: corev1.ObjectReference{APIVersion: "v1", Kind: "Namespace", Name: namespace.Name, UID: namespace.UID},
				Note: fmt.Sprintf("Removed the finalizers of %s, which held the namespace: %s",
					described, strings.Join(object.Finalizers, ", ")),
			})
		} else if client.IgnoreNotFound(err) != nil {
			failures = append(failures, fmt.Errorf("clearing %s: %w", described, err))
		}
	}
	return errors.Join(failures...)
}
