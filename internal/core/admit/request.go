package admit

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/hostname"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
	"github.com/tenure-project/tenure/internal/core/replication"
	"github.com/tenure-project/tenure/internal/core/served"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// Request is one write, as the API server presents it to a webhook. Call Decode before anything else.
type Request struct {
	Kind                   schema.GroupVersionKind
	Resource               schema.GroupResource
	Subresource, Namespace string
	// Version is that of the Resource. SentVersion is the one that the client used, before the API server converted the objects.
	Version, SentVersion string
	// OldJSON is empty on create, and NewJSON on delete.
	OldJSON, NewJSON []byte

	User authenticationv1.UserInfo
	// Assumed replaces the User, for a manifest of which nobody knows who will apply it.
	Assumed tenancy.Class
	// Cordoned says that the API server saw the cordon label on the namespace.
	Cordoned bool
	// Sketch asks whether any such write would be admitted: the new object is only a name, or a copy of the old one.
	Sketch bool
	DryRun bool
	Time   time.Time
	// Context, if set, ends the measuring of a custom quota.
	Context context.Context //nolint:containedctx // As in http.Request.
	// GeneratedName is a fresh name for an object that has only a generateName.
	GeneratedName string

	// Old and New are the metadata of the objects, or nil. Decode sets them.
	Old, New *metav1.ObjectMeta
	// oldObject and newObject have the types that checks read.
	oldObject, newObject metav1.Object
}

// Decode reads the request's objects.
func (r *Request) Decode() (err error) {
	r.oldObject, r.Old, err = r.decode(r.OldJSON)
	if err == nil {
		r.newObject, r.New, err = r.decode(r.NewJSON)
	}
	return err
}

func (r *Request) decode(raw []byte) (metav1.Object, *metav1.ObjectMeta, error) {
	object, err := decodeInto(policy.NewObject(r.Kind.GroupKind()), raw)
	if object == nil {
		return nil, nil, err
	}
	return object, object.(metav1.ObjectMetaAccessor).GetObjectMeta().(*metav1.ObjectMeta), nil
}

// decodeInto returns nil for no bytes. It is case-sensitive, as the API server is: a field named "Metadata" must not count.
func decodeInto(object metav1.Object, raw []byte) (metav1.Object, error) {
	if len(raw) == 0 {
		return nil, nil
	}
	if err := utiljson.Unmarshal(raw, object); err != nil {
		return nil, fmt.Errorf("decoding the object: %w", err)
	}
	return object, nil
}

// Caller returns who sends the request.
func (r *Request) Caller() tenancy.Caller {
	return tenancy.Caller{Name: r.User.Username, Groups: r.User.Groups, Assumed: r.Assumed}
}

// Object returns the new object's metadata or, for a delete, the old one's.
func (r *Request) Object() *metav1.ObjectMeta { return cmp.Or(r.New, r.Old) }

// InNamespace reports whether the object is inside a namespace. A Namespace is not, although its requests name one.
func (r *Request) InNamespace() bool { return r.Namespace != "" && r.Resource != budget.Namespaces }

// onlyChangesOwnership reports whether an update changes nothing but owner references and finalizers.
func (r *Request) onlyChangesOwnership() bool {
	if r.Old == nil || r.New == nil || r.Sketch {
		return false
	}
	rest := *r.New
	rest.OwnerReferences, rest.Finalizers, rest.ManagedFields = r.Old.OwnerReferences, r.Old.Finalizers, r.Old.ManagedFields
	var old, updated map[string]json.RawMessage
	if !equality.Semantic.DeepEqual(&rest, r.Old) || json.Unmarshal(r.OldJSON, &old) != nil || json.Unmarshal(r.NewJSON, &updated) != nil {
		return false
	}
	delete(old, "metadata")
	delete(updated, "metadata")
	return maps.EqualFunc(old, updated, func(a, b json.RawMessage) bool { return bytes.Equal(a, b) })
}

// collectorReleases reports whether an update is the garbage collector's removal of owner references and finalizers.
func (r *Request) collectorReleases() bool {
	// In foreground deletion the collector also unblocks references, so only their targets are compared.
	added := func(reference metav1.OwnerReference) bool {
		return !slices.ContainsFunc(r.Old.OwnerReferences, func(stored metav1.OwnerReference) bool { return stored.UID == reference.UID })
	}
	return r.Caller().IsGarbageCollector() && r.onlyChangesOwnership() &&
		!slices.ContainsFunc(r.New.OwnerReferences, added) && sets.New(r.Old.Finalizers...).HasAll(r.New.Finalizers...)
}

// Cluster answers the few questions that the model cannot, and is asked only when a decision depends on one. If it
// cannot answer, it says that there is nothing, and its owner must not rely on the Result.
type Cluster interface {
	policy.Cluster
	// Served returns the resources that the API server serves.
	Served() served.Resources
	// Namespace returns a namespace as it is stored now, or nil.
	Namespace(name string) *corev1.Namespace
	// Object returns a stored object whole, or nil.
	Object(kind schema.GroupVersionKind, namespace, name string) *unstructured.Unstructured
	ResourceQuotas(namespace string) []corev1.ResourceQuota
	ResourcePools() []v1beta2.ResourcePool
	// GlobalResourceQuota returns nil if there is none of that name.
	GlobalResourceQuota(name string) *v1beta2.GlobalResourceQuota
	// Used returns what is stored and reserved under a budget.
	Used(*budget.Budget, []budget.Target) corev1.ResourceList
	// Trackers returns the replications whose inventories list an object.
	Trackers(replication.Key) []replication.Replication
	// Hostnames returns the stored uses that a hostname overlaps.
	Hostnames(host string) []hostname.Use
	// Tenants returns the names of those that are stored now.
	Tenants() []string
	// Hold returns that on the name of a namespace.
	Hold(name string) tenancy.Hold
	// Allows asks the API server's authorizers.
	Allows(authenticationv1.UserInfo, authorizationv1.ResourceAttributes) bool
}
