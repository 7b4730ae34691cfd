package snapshot

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/desired"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/replication"
	"github.com/tenure-project/tenure/internal/core/temporary"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/scheme"
)

// Key identifies an object.
type Key = replication.Key

// KeyOf returns the key of an object whose kind is set.
func KeyOf(object client.Object) Key {
	return Key{GroupKind: object.GetObjectKind().GroupVersionKind().GroupKind(), Namespace: object.GetNamespace(), Name: object.GetName()}
}

func ownKind(kind string) schema.GroupKind { return v1beta2.GroupVersion.WithKind(kind).GroupKind() }

// All returns the objects of one type.
func All[T client.Object](objects []client.Object) (typed []T) {
	for _, object := range objects {
		if found, is := object.(T); is {
			typed = append(typed, found)
		}
	}
	return typed
}

// Stored returns the objects of one of model.Kinds as the cluster holds them, sorted. They must not be changed.
func Stored[T client.Object](s *Snapshot) []T {
	var empty T
	return All[T](s.ofKind(model.KindOf(empty).GroupKind()))
}

// StoredObjects returns every object as the cluster holds it, in no order.
func (s *Snapshot) StoredObjects() (objects []client.Object) {
	for _, byName := range s.stored {
		objects = slices.AppendSeq(objects, maps.Values(byName))
	}
	return objects
}

func (s *Snapshot) ofKind(kind schema.GroupKind) []client.Object {
	return slices.SortedFunc(maps.Values(s.stored[kind]), func(a, b client.Object) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
}

func (s *Snapshot) get(key Key) client.Object {
	return s.stored[key.GroupKind][types.NamespacedName{Namespace: key.Namespace, Name: key.Name}]
}

// put stores an object and feeds it to the model. It reports whether that changed anything.
func (s *Snapshot) put(object client.Object) (changed bool) {
	kind := model.KindOf(withKind(object))
	key := KeyOf(object)
	if key.Kind == "RoleBinding" && strings.HasPrefix(key.Name, temporary.BindingPrefix) && tenancy.IsManaged(MetadataOf(object)) {
		// Its group is nobody. The answers go by the AccessRequest.
		return false
	}
	if stored := s.get(key); stored != nil && equality.Semantic.DeepEqual(stored, object) {
		return false
	}
	if s.stored[key.GroupKind] == nil {
		s.stored[key.GroupKind] = map[types.NamespacedName]client.Object{}
	}
	s.stored[key.GroupKind][client.ObjectKeyFromObject(object)] = object
	// The model has the active configuration, and must get no other.
	if _, isConfiguration := object.(*v1beta2.CapsuleConfiguration); kind != nil && kind.Set != nil && !isConfiguration {
		kind.Set(s.Model, object)
	}
	return true
}

// withKind fills in the kind of a typed object, which the controllers' plans leave to their client.
func withKind(object client.Object) client.Object {
	if object.GetObjectKind().GroupVersionKind().Empty() {
		kind, _ := apiutil.GVKForObject(object, kinds)
		object.GetObjectKind().SetGroupVersionKind(kind)
	}
	return object
}

// track indexes a replication's inventory.
func (s *Snapshot) track(r replication.Replication) {
	for _, item := range r.Status.ProcessedItems {
		key := replication.KeyOf(item)
		s.trackers[key] = append(s.trackers[key], r)
	}
}

// Trackers returns the replications whose inventories list an object.
func (s *Snapshot) Trackers(key Key) []replication.Replication {
	s.need(isReplication)
	return s.trackers[key]
}

func isReplication(kind *model.Kind) bool { return replication.Of(kind.New()).Spec != nil }

// IsGenerated reports whether the manager derives an object from a Tenant or from the configuration.
func IsGenerated(object client.Object) bool {
	labels, managed := object.GetLabels(), tenancy.IsManaged(MetadataOf(object))
	switch object := object.(type) {
	case *rbacv1.ClusterRole, *rbacv1.ClusterRoleBinding:
		return labels[v1beta2.CreatedByLabel] == tenancy.CreatedByRBAC
	case *v1beta2.GlobalResourceQuota:
		return managed && labels[v1beta2.RuleQuotaLabel] != ""
	case *v1beta2.RuleStatus:
		return managed && object.Name == v1beta2.ManagedRuleStatusName
	}
	return managed && slices.ContainsFunc(desired.Kinds, func(kind *desired.Kind) bool {
		return kind.Name == KeyOf(object).Kind && labels[kind.Label] != ""
	})
}

func clone[T client.Object](object T) T { return object.DeepCopyObject().(T) }

// MetadataOf returns an object's own metadata.
func MetadataOf(object client.Object) *metav1.ObjectMeta {
	return object.(metav1.ObjectMetaAccessor).GetObjectMeta().(*metav1.ObjectMeta)
}

// Encode takes only values that were decoded from JSON or are API types, so it cannot fail.
func Encode[T any](value T) []byte {
	encoded, _ := json.Marshal(value)
	return encoded
}

var kinds = scheme.New()

// decode returns a typed object if the kind is known, and else its metadata.
func decode(kind schema.GroupVersionKind, encoded []byte) (client.Object, error) {
	var object client.Object = &metav1.PartialObjectMetadata{}
	if typed, err := kinds.New(kind); err == nil {
		object = typed.(client.Object)
	}
	return object, utiljson.Unmarshal(encoded, object)
}

// convert returns an object as another type, with the fields that both have. It returns nil for nil.
func convert[T any](object client.Object) (converted *T) {
	_ = utiljson.Unmarshal(Encode(object), &converted)
	return converted
}

func toUnstructured(object client.Object) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: *convert[map[string]any](object)}
}
