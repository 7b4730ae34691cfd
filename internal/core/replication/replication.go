// Package replication decides what a TenantResource or GlobalTenantResource wants, as whom it acts,
// and what may be done to an object that exists. It is pure: no client and no I/O.
package replication

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

// The two kinds.
const (
	LocalKind  = "TenantResource"
	GlobalKind = "GlobalTenantResource"
)

// maxManagerBytes is the API server's limit on the name of a field manager.
const maxManagerBytes = 128

// Replication is a view of either kind. It points into the object.
type Replication struct {
	*metav1.ObjectMeta
	Spec   *v1beta2.ReplicationSpec
	Status *v1beta2.ReplicationStatus
	Scope  v1beta2.ReplicationScope
	// Account is the ServiceAccount that the spec names, if any.
	Account *v1beta2.AccountReference
	// Global is nil for a TenantResource.
	Global *v1beta2.GlobalTenantResource
}

// Of returns the view of a TenantResource or GlobalTenantResource, and the zero value for anything else.
func Of(object metav1.Object) Replication {
	switch object := object.(type) {
	case *v1beta2.TenantResource:
		r := Replication{
			ObjectMeta: &object.ObjectMeta, Spec: &object.Spec.ReplicationSpec, Status: &object.Status, Scope: v1beta2.ReplicationScopeNamespace,
		}
		if account := object.Spec.ServiceAccount; account != nil {
			r.Account = &v1beta2.AccountReference{Namespace: object.Namespace, Name: account.Name}
		}
		return r
	case *v1beta2.GlobalTenantResource:
		return Replication{
			ObjectMeta: &object.ObjectMeta, Spec: &object.Spec.ReplicationSpec, Status: &object.Status.ReplicationStatus,
			Scope: cmp.Or(object.Spec.Scope, v1beta2.ReplicationScopeNamespace), Account: object.Spec.ServiceAccount, Global: object,
		}
	}
	return Replication{}
}

// String names the replication in messages.
func (r Replication) String() string {
	if r.Global != nil {
		return GlobalKind + " " + r.Name
	}
	return LocalKind + " " + r.Namespace + "/" + r.Name
}

// Selects reports whether a GlobalTenantResource's selector matches the Tenant. It is true for a
// TenantResource, which has no selector: the caller offers that only the Tenant of its own namespace.
func (r Replication) Selects(tenant metav1.Object) (bool, error) {
	if r.Global == nil {
		return true, nil
	}
	selector, err := policy.ParseSelector(&r.Global.Spec.TenantSelector)
	if err != nil {
		return false, fmt.Errorf("spec.tenantSelector: %w", err)
	}
	return selector.Matches(labels.Set(tenant.GetLabels())), nil
}

// Prunes reports whether objects that are no longer wanted are to go.
func (r Replication) Prunes() bool { return ptr.Deref(r.Spec.PruningOnDelete, true) }

// IsReady reports whether the current generation is Ready.
func (r Replication) IsReady() bool {
	return r.Status.ObservedGeneration == r.Generation && meta.IsStatusConditionTrue(r.Status.Conditions, v1beta2.ReadyCondition)
}

// FieldManager returns the name under which an item is applied. It is spelled as Capsule spells
// it, so that taking over causes no conflict.
func (r Replication) FieldManager(item v1beta2.ItemID) string {
	place := item.Namespace + "/" + item.Tenant + "/" + item.Origin + "/"
	if name := r.managerPrefix() + place; len(name) <= maxManagerBytes {
		return name
	}
	return r.managerPrefix() + shortHash(place) + "/"
}

func (r Replication) managerPrefix() string {
	return shortHash(cmp.Or(r.Namespace, "Cluster")+"\x00"+r.Name) + "/"
}

func shortHash(text string) string {
	hash := fnv.New64a()
	hash.Write([]byte(text))
	return strconv.FormatUint(hash.Sum64(), 36)
}

// Blocked returns why the replication must wait for its dependencies, or nil. find looks among its peers.
func (r Replication) Blocked(find func(name string) (Replication, bool)) error {
	if cycle := r.pathTo(r.Name, find, map[string]bool{}); cycle != nil {
		return fmt.Errorf("spec.dependsOn forms a cycle: %s -> %s", r.Name, strings.Join(cycle, " -> "))
	}
	for _, reference := range r.Spec.DependsOn {
		if dependency, found := find(reference.Name); !found {
			return fmt.Errorf("the dependency %q does not exist", reference.Name)
		} else if !dependency.IsReady() {
			return fmt.Errorf("the dependency %q is not Ready", reference.Name)
		}
	}
	return nil
}

func (r Replication) pathTo(goal string, find func(string) (Replication, bool), visited map[string]bool) []string {
	for _, reference := range r.Spec.DependsOn {
		if reference.Name == goal {
			return []string{goal}
		}
		if next, found := find(reference.Name); found && !visited[reference.Name] {
			visited[reference.Name] = true
			if rest := next.pathTo(goal, find, visited); rest != nil {
				return append([]string{reference.Name}, rest...)
			}
		}
	}
	return nil
}

// Key identifies an object, in whatever version. Several items may address one.
type Key struct {
	schema.GroupKind
	Namespace, Name string
}

// KeyOf returns the object that an item addresses.
func KeyOf(item v1beta2.ProcessedItem) Key {
	key := Key{GroupKind: schema.GroupKind{Group: item.Group, Kind: item.Kind}, Namespace: item.Namespace, Name: item.Name}
	if item.Status.ClusterScoped {
		key.Namespace = ""
	}
	return key
}

// String differs for different keys.
func (k Key) String() string {
	return k.GroupKind.String() + " " + strings.TrimPrefix(k.Namespace+"/"+k.Name, "/")
}

// Tracks reports whether the inventory has an item for the object that meets the condition.
func (r Replication) Tracks(key Key, condition func(v1beta2.ProcessedItem) bool) bool {
	return slices.ContainsFunc(r.Status.ProcessedItems, func(item v1beta2.ProcessedItem) bool { return KeyOf(item) == key && condition(item) })
}

// ClusterScopedKinds returns the kinds of the cluster-scoped objects that the replication has created.
func (r Replication) ClusterScopedKinds() sets.Set[schema.GroupKind] {
	kinds := sets.New[schema.GroupKind]()
	for _, item := range r.Status.ProcessedItems {
		if item.Status.ClusterScoped && isCreated(item) {
			kinds.Insert(KeyOf(item).GroupKind)
		}
	}
	return kinds
}

func isCreated(item v1beta2.ProcessedItem) bool { return item.Status.Created }

// CompareItems is the order of the inventory.
func CompareItems(a, b v1beta2.ProcessedItem) int {
	return slices.Compare(
		[]string{a.Tenant, a.Namespace, a.Name, a.Kind, a.Origin, a.Group, a.Version},
		[]string{b.Tenant, b.Namespace, b.Name, b.Kind, b.Origin, b.Group, b.Version},
	)
}
