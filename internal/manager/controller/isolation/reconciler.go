// Package isolation looks once at each namespace that was there before it had to be isolated. It isolates the namespace, or
// records why that must wait for an administrator. It also records the hostnames that a namespace shares.
package isolation

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/hostname"
	"github.com/tenure-project/tenure/internal/core/isolation"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/discovery"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
	"github.com/tenure-project/tenure/internal/manager/controller"
)

// hostnamesTimeout keeps a kind that cannot be read from holding a worker.
const hostnamesTimeout = 5 * time.Second

// Reconciler reconciles the namespaces of one Tenant. It is apart from the Tenant's own controller, which must not wait for its lists.
type Reconciler struct {
	controller.Env
	Trigger   *reconciler.Trigger
	Hostnames *discovery.Hostnames
}

// SetUp adds the controller to the manager.
func (r *Reconciler) SetUp(_ context.Context, mgr manager.Manager) error {
	return reconciler.Build(mgr).Named("isolation").WatchesRawSource(r.Trigger).
		For(&v1beta2.Tenant{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Complete(r.WhenSynced(r.reconcile))
}

func (r *Reconciler) reconcile(ctx context.Context, key client.ObjectKey) error {
	tenant, members := r.ActiveMembers(key.Name)
	if tenant == nil || tenant.Terminating {
		return nil
	}
	var failures []error
	for _, name := range members {
		if err := r.assess(ctx, tenant, name); err != nil {
			failures = append(failures, fmt.Errorf("namespace %s: %w", name, err))
		}
	}
	return errors.Join(append(failures, r.recordShared(ctx, tenant, members))...)
}

func (r *Reconciler) assess(ctx context.Context, tenant *tenancy.Tenant, name string) error {
	assessment := model.Ask(r.Model, func(m *model.Model) *isolation.Assessment {
		// With spec.isolation there is nothing to find out. Each of the other changes triggers another reconcile.
		if m.TenantOf(name) != tenant || !tenancy.Unassessed(m.Namespace(name)) || tenant.Spec.Isolation != nil ||
			m.Configuration().DefaultLevel == "" {
			return nil
		}
		return new(isolation.NewAssessment(m.Model, tenant, name))
	})
	if assessment == nil {
		return nil
	}
	cluster := &nodes{ctx: ctx, reader: r.Metadata}
	list := func(kind schema.GroupVersionKind) ([]metav1.Object, error) { return r.list(ctx, kind, name) }
	obstacle, err := assessment.Obstacle(cluster, list)
	if err := errors.Join(err, cluster.err); err != nil {
		return err
	}
	return r.edit(ctx, tenant, name, func(namespace *metav1.ObjectMeta) {
		switch {
		case !tenancy.Unassessed(namespace):
		case obstacle != "":
			metav1.SetMetaDataAnnotation(namespace, v1beta2.NotIsolatedAnnotation, obstacle)
		default:
			r.Model.Read(func(m *model.Model) { m.Isolate(tenant, namespace) })
		}
	})
}

// list reads live, since a cache of every workload would outweigh all else that the manager holds.
func (r *Reconciler) list(ctx context.Context, kind schema.GroupVersionKind, namespace string) (objects []metav1.Object, _ error) {
	list, err := r.Live.Scheme().New(kind.GroupVersion().WithKind(kind.Kind + "List"))
	if err == nil {
		err = r.Live.List(ctx, list.(client.ObjectList), client.InNamespace(namespace))
	}
	if err != nil {
		return nil, fmt.Errorf("listing each %s: %w", kind.Kind, err)
	}
	err = meta.EachListItem(list, func(item runtime.Object) error {
		objects = append(objects, item.(metav1.Object))
		return nil
	})
	return objects, err
}

func (r *Reconciler) recordShared(ctx context.Context, tenant *tenancy.Tenant, members []string) error {
	if tenant.Allows(v1beta2.AllowSharedHostnames) {
		return nil
	}
	loading, cancel := context.WithTimeout(ctx, hostnamesTimeout)
	defer cancel()
	var failures []error
	view := hostname.View{TenantOf: model.TenantNames(r.Model), Overlapping: func(host string) []hostname.Use {
		uses, err := r.Hostnames.Overlapping(loading, host)
		failures = append(failures, err)
		return uses
	}}
	for _, name := range members {
		uses, err := r.Hostnames.In(loading, name)
		if err != nil {
			return err
		}
		if len(uses) > 0 {
			err = r.edit(ctx, tenant, name, func(namespace *metav1.ObjectMeta) { view.RecordShared(namespace, uses) })
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
}

// edit changes a namespace, unless it has left the Tenant meanwhile.
func (r *Reconciler) edit(ctx context.Context, tenant *tenancy.Tenant, name string, change func(*metav1.ObjectMeta)) error {
	namespace := &corev1.Namespace{}
	err := r.Client.Get(ctx, client.ObjectKey{Name: name}, namespace)
	if err != nil || tenancy.ReferenceOf(&namespace.ObjectMeta) != tenant.Reference() {
		return client.IgnoreNotFound(err)
	}
	return reconciler.Patch(ctx, r.Client, namespace, func() { change(&namespace.ObjectMeta) })
}

// nodes is the policy.Cluster of an assessment, whose checks look up nothing else.
type nodes struct {
	policy.Cluster
	ctx    context.Context //nolint:containedctx // Checks are pure, and so take none.
	reader metadata.Interface
	err    error
}

func (n *nodes) Metadata(resource schema.GroupResource, name string) *metav1.ObjectMeta {
	node, err := n.reader.Resource(resource.WithVersion("v1")).Get(n.ctx, name, metav1.GetOptions{})
	if err != nil {
		n.err = errors.Join(n.err, client.IgnoreNotFound(err))
		return nil
	}
	return &node.ObjectMeta
}
