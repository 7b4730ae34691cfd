package snapshot

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/admit"
	"github.com/tenure-project/tenure/internal/core/desired"
	"github.com/tenure-project/tenure/internal/core/hostname"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/quota"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
	"github.com/tenure-project/tenure/internal/core/quota/pool"
	"github.com/tenure-project/tenure/internal/core/served"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/manager/ledger"
)

// lookups is the admit.Cluster of one request.
type lookups struct {
	*Snapshot
	request *admit.Request
	assumed []string
}

func (l *lookups) Served() served.Resources { return l.Resources }

// find takes a cluster-scoped object that cannot be looked up to exist, without labels.
func (l *lookups) find(name schema.GroupResource, objectName string) client.Object {
	var object client.Object
	certain := l.cluster != nil
	if resource, isServed := l.Resources.Find(served.ByResource(name)); isServed {
		object, certain = l.Find(resource, "", objectName)
	}
	if object == nil && !certain {
		l.assumed = append(l.assumed, objectName)
		return &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: objectName}}
	}
	return object
}

func (l *lookups) Metadata(resource schema.GroupResource, name string) *metav1.ObjectMeta {
	if object := l.find(resource, name); object != nil {
		return MetadataOf(object)
	}
	return nil
}

func (l *lookups) PriorityClass(name string) *schedulingv1.PriorityClass {
	return convert[schedulingv1.PriorityClass](l.find(policy.PriorityClasses, name))
}

func (l *lookups) Volume(name string) *corev1.PersistentVolume {
	return convert[corev1.PersistentVolume](l.find(corev1.Resource("persistentvolumes"), name))
}

// Namespace does not show the one that is being created, which a snapshot of manifests holds already.
func (l *lookups) Namespace(name string) *corev1.Namespace {
	if stored := l.Model.Namespace(name); stored != nil && (l.Live || l.request.InNamespace()) {
		return &corev1.Namespace{ObjectMeta: *stored}
	}
	return nil
}

// Object is asked only about a write to scale, and the commands put those as a Sketch.
func (l *lookups) Object(schema.GroupVersionKind, string, string) *unstructured.Unstructured {
	return nil
}

// ResourceQuotas is not asked about a dry run.
func (l *lookups) ResourceQuotas(string) []corev1.ResourceQuota { return nil }

func (l *lookups) ResourcePools() (pools []v1beta2.ResourcePool) {
	l.need(func(kind *model.Kind) bool { return kind.Kind == pool.Kind })
	for _, stored := range Stored[*v1beta2.ResourcePool](l.Snapshot) {
		pools = append(pools, *stored)
	}
	return pools
}

func (l *lookups) GlobalResourceQuota(name string) *v1beta2.GlobalResourceQuota {
	quota, _ := l.get(Key{GroupKind: ownKind(budget.GlobalKind), Name: name}).(*v1beta2.GlobalResourceQuota)
	return quota
}

func (l *lookups) Used(b *budget.Budget, targets []budget.Target) corev1.ResourceList {
	stored, _ := b.Evaluator.Tally(context.Background(), l.Counted(b.Scope, targets), time.Now())
	return quota.Ledger{}.Used(stored)
}

// Hostnames returns those of a cluster. Manifests reserve theirs, in order.
func (l *lookups) Hostnames(host string) []hostname.Use {
	if l.cluster == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(l.hostnames()), func(use hostname.Use) bool { return !hostname.Overlaps(host, use.Text) })
}

func (l *lookups) Tenants() []string { return l.TenantNames() }

func (l *lookups) Hold(name string) tenancy.Hold {
	// One that only a manifest has gets its name for a UID.
	stored := l.Model.Namespace(name)
	exists := stored != nil && string(stored.UID) != name
	if l.cluster == nil || l.request.Sketch || len(validation.IsDNS1123Label(name)) > 0 || exists || strings.HasSuffix(name, UnusedName) {
		return tenancy.Hold{}
	}
	hold, err := ledger.ReadHold(l.cluster.ctx, l.cluster.client, l.Settings.Manager.Namespace, name)
	if err != nil {
		l.AddGap("whether the name %s is held back after a deletion is unknown: %v", name, err)
	}
	return hold
}

// Allows knows RBAC alone. Whoever is assumed to apply a manifest is assumed to have the right.
func (l *lookups) Allows(_ authenticationv1.UserInfo, attributes authorizationv1.ResourceAttributes) bool {
	resource := schema.GroupResource{Group: attributes.Group, Resource: path.Join(attributes.Resource, attributes.Subresource)}
	request := access.Request{Verb: attributes.Verb, Resource: resource, Name: attributes.Name}
	return l.request.Assumed != tenancy.Outsider || len(l.AllowedIn(l.request.Caller(), request, []string{attributes.Namespace})) > 0
}

// Find returns an object, or its metadata alone. If that is nil, certain says that there is no such object. One that
// the cluster does not show is a gap.
func (s *Snapshot) Find(resource metav1.APIResource, namespace, name string) (object client.Object, certain bool) {
	key := Key{GroupKind: served.KindOf(resource).GroupKind(), Namespace: namespace, Name: name}
	if stored := s.get(key); stored != nil {
		return stored, true
	}
	kind := model.KindNamed(key.GroupKind)
	switch {
	case s.cluster == nil || !slices.Contains(resource.Verbs, access.Get):
		return nil, false
	case kind != nil && s.unread[kind] == "", len(content.IsPathSegmentName(namespace+name)) > 0:
		return nil, true
	}
	s.mu.Lock()
	object, known := s.fetched[key]
	s.mu.Unlock()
	if known {
		return object, true
	}
	object, err := s.cluster.get(resource, namespace, name)
	switch named := cmp.Or(resource.Kind, resource.Name) + " " + path.Join(namespace, name); {
	case apierrors.IsForbidden(err):
		s.AddGap("you may not read the %s", named)
	case err != nil:
		s.AddGap("the %s could not be read: %v", named, err)
	default:
		s.mu.Lock()
		s.fetched[key] = object
		s.mu.Unlock()
	}
	return object, err == nil
}

// Fetch prepares a live snapshot for With. It adds the objects that limit namespaces, and the cluster's version of each given
// cluster-scoped object that was not read with the rest, so that a change of its labels shows.
func (s *Snapshot) Fetch(objects []client.Object) {
	for _, object := range objects {
		resource, isServed := s.Resources.Find(served.ByKind(KeyOf(object).GroupKind))
		if !isServed || resource.Namespaced || model.KindOf(object) != nil {
			continue
		}
		if stored, _ := s.Find(resource, "", object.GetName()); stored != nil {
			s.Objects = append(s.Objects, stored)
		}
	}
	for _, kind := range desired.Limits {
		limits, _ := s.Read(kind.New())
		s.Objects = append(s.Objects, slices.DeleteFunc(limits, func(object client.Object) bool {
			// These follow from a shared quota or a pool.
			return object.GetLabels()[v1beta2.GlobalResourceQuotaLabel]+object.GetLabels()[v1beta2.PoolLabel] != ""
		})...)
	}
}

// Previous returns an object as the cluster had it before any manifest was applied, or nil. It knows those of model.Kinds.
func (s *Snapshot) Previous(key Key) client.Object {
	if s.origin == nil {
		return nil
	}
	return s.origin.get(key)
}
