package replication

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/replication"
)

const (
	// metadataManager is the field manager of changes to the label and the owner reference alone.
	metadataManager = "projectcapsule.dev/resource/controller"
	// noVersion makes an apply create-only: the API server ignores it on creation, and no stored object has it.
	noVersion = "1"
)

// carryOut applies before it prunes, so that fields pass from one item to another without a gap.
func (j *job) carryOut(ctx context.Context) {
	handover := false
	if j.applies {
		for i := range j.Wanted {
			handover = handover || j.Wanted[i].Status.LastApply.IsZero()
		}
		j.applyAll(ctx)
	}
	if slices.ContainsFunc(j.Wanted, func(item replication.Item) bool { return item.Status.Status != metav1.ConditionTrue }) {
		if j.prunes {
			// The fields stay until their successors are in place.
			j.Stale = slices.DeleteFunc(j.Stale, func(item v1beta2.ProcessedItem) bool { return !j.wrote(item) })
		}
		return
	}
	if j.prunes {
		if err := j.prune(ctx, handover); client.IgnoreNotFound(err) != nil {
			j.failStale(err)
			return
		}
		j.Stale = nil
	}
	if j.applies {
		j.receipt = receipt{digest: j.digest, resourceVersion: j.found.Object.ResourceVersion}
	}
}

// applyAll starts afresh if only a new object can be what an item wants, and nothing is lost by that.
func (j *job) applyAll(ctx context.Context) {
	recreated := false
	for i := 0; i < len(j.Wanted); i++ {
		item := &j.Wanted[i]
		err := j.applyItem(ctx, item)
		switch immutable := err != nil && (replication.OnlyImmutable(causesOf(err)) || j.bindsOtherRole(ctx, item)); {
		case immutable && !recreated && j.rc.subject.MayRecreate(j.Task, j.found):
			if err := j.delete(ctx); err != nil {
				fail(&item.ProcessedItem, fmt.Errorf("deleting it, to make it anew: %w", err))
				continue
			}
			j.found.Object, recreated, i = nil, true, -1
		case immutable:
			fail(&item.ProcessedItem, err)
			item.Status.Message = "it cannot be changed in place, so an administrator must delete this copy: " + item.Status.Message
		case err != nil:
			fail(&item.ProcessedItem, err)
		}
	}
}

// bindsOtherRole does not go by the error, which is another if the replication may not bind the new role. The old one must go even then.
func (j *job) bindsOtherRole(ctx context.Context, item *replication.Item) bool {
	if !j.Key.IsBinding() || j.found.Object == nil {
		return false
	}
	key := client.ObjectKey{Namespace: j.Key.Namespace, Name: j.Key.Name}
	namespaced, clusterWide := &rbacv1.RoleBinding{}, &rbacv1.ClusterRoleBinding{}
	if key.Namespace == "" {
		return j.rc.Client.Get(ctx, key, clusterWide) == nil && replication.BindsOtherRole(item.Manifest, clusterWide.RoleRef)
	}
	return j.rc.Client.Get(ctx, key, namespaced) == nil && replication.BindsOtherRole(item.Manifest, namespaced.RoleRef)
}

// delete depends on the version that was inspected. A binding first loses its finalizers, by which its subjects could keep it in force.
func (j *job) delete(ctx context.Context) error {
	resource, err := j.resource(ctx, "")
	if err == nil && j.Key.IsBinding() && len(j.found.Object.Finalizers) > 0 {
		err = j.patchMetadata(ctx, metadataPatch{Finalizers: &[]string{}})
	}
	if err != nil {
		return err
	}
	return resource.Delete(ctx, j.Key.Name, metav1.DeleteOptions{
		Preconditions:     &metav1.Preconditions{UID: &j.found.Object.UID, ResourceVersion: &j.found.Object.ResourceVersion},
		PropagationPolicy: ptr.To(metav1.DeletePropagationBackground),
	})
}

func (j *job) wrote(item v1beta2.ProcessedItem) bool {
	return j.found.Object != nil && j.rc.subject.Wrote(j.found.Object, item.ItemID)
}

// departed reports whether the object's namespace has left the Tenant of a TenantResource.
func (j *job) departed() bool {
	return j.rc.subject.Global == nil && !slices.ContainsFunc(j.rc.tenants, func(tenant replication.Tenant) bool {
		return slices.ContainsFunc(tenant.Namespaces, func(member corev1.Namespace) bool { return member.Name == j.Key.Namespace })
	})
}

// resource goes through the replicator in a namespace that has departed, where the tenant has no
// rights left. There, prune touches only what bears the replication's own fields.
func (j *job) resource(ctx context.Context, version string) (_ metadata.ResourceInterface, err error) {
	as := j.rc.actor
	if j.departed() {
		if as, err = j.rc.impersonate(ctx, replication.CleanupIdentity(), v1beta2.ImpersonationConfiguration{}); err != nil {
			return nil, err
		}
	}
	return j.rc.locate(ctx, as, j.Key, version)
}

func (j *job) applyItem(ctx context.Context, item *replication.Item) error {
	subject, manifest := j.rc.subject, j.rc.subject.OwnedManifest(*item)
	// Ownership was checked only for the object that was seen, or for there being none.
	if j.found.Object == nil {
		manifest.SetResourceVersion(noVersion)
	} else {
		manifest.SetUID(j.found.Object.UID)
	}
	err := j.apply(ctx, item.ItemID, manifest, subject.Spec.Settings.Force)
	if subject.ConflictsOnlyWithItself(j.Task, causesOf(err)) {
		err = j.apply(ctx, item.ItemID, manifest, true)
	}
	if err == nil {
		if _, legacy := j.found.Object.Labels[replication.LegacyLabel]; legacy {
			err = j.patchMetadata(ctx, metadataPatch{Labels: map[string]*string{replication.LegacyLabel: nil}})
		}
	}
	if err != nil {
		return err
	}
	item.Status.Status, item.Status.Message = metav1.ConditionTrue, ""
	item.Status.LastApply, _ = subject.LastApply(j.found.Object, item.ItemID)
	if item.Status.LastApply.IsZero() {
		// An apply that only shares fields has no time of its own.
		item.Status.LastApply = j.found.Object.CreationTimestamp
	}
	return nil
}

func (j *job) apply(ctx context.Context, item v1beta2.ItemID, manifest *unstructured.Unstructured, force bool) error {
	body, err := manifest.MarshalJSON()
	if err != nil {
		return err
	}
	options := metav1.PatchOptions{FieldManager: j.rc.subject.FieldManager(item), Force: &force}
	return j.patch(ctx, item.Version, types.ApplyPatchType, body, options)
}

func (j *job) patch(ctx context.Context, version string, kind types.PatchType, body []byte, options metav1.PatchOptions) error {
	resource, err := j.resource(ctx, version)
	if err != nil {
		return err
	}
	object, err := resource.Patch(ctx, j.Key.Name, kind, body, options)
	if err == nil {
		j.found.Object = &object.ObjectMeta
	}
	return err
}

// prune makes every write depend on the version that was inspected.
func (j *job) prune(ctx context.Context, handover bool) error {
	if j.departed() && !slices.ContainsFunc(j.Stale, j.wrote) {
		return nil
	}
	pruning := j.rc.subject.PlanPruning(j.Task, j.found, handover)
	if pruning.Delete {
		return j.delete(ctx)
	}
	// The label and the owner go first: once the fields are withdrawn, nothing shows that they were ours to remove.
	if err := j.release(ctx, pruning); err != nil {
		return err
	}
	for _, item := range pruning.RemoveFields {
		if err := j.withdraw(ctx, item); err != nil {
			return err
		}
	}
	return nil
}

func (j *job) withdraw(ctx context.Context, item v1beta2.ItemID) error {
	resource, err := j.rc.discover(ctx, schema.GroupVersionKind{Group: item.Group, Kind: item.Kind})
	if err != nil {
		return err
	}
	// The item's own version may no longer be served.
	item.Version = resource.Version
	nothing := &unstructured.Unstructured{}
	nothing.SetGroupVersionKind(schema.GroupVersionKind{Group: item.Group, Version: item.Version, Kind: item.Kind})
	nothing.SetName(j.Key.Name)
	nothing.SetUID(j.found.Object.UID)
	nothing.SetResourceVersion(j.found.Object.ResourceVersion)
	return j.apply(ctx, item, nothing, false)
}

// metadataPatch is the metadata of a merge patch.
type metadataPatch struct {
	ResourceVersion string                   `json:"resourceVersion"`
	Labels          map[string]*string       `json:"labels,omitempty"`
	OwnerReferences *[]metav1.OwnerReference `json:"ownerReferences,omitempty"`
	Finalizers      *[]string                `json:"finalizers,omitempty"`
}

func (j *job) release(ctx context.Context, pruning replication.Pruning) error {
	if !pruning.RemoveOwner {
		return nil
	}
	var change metadataPatch
	object := j.found.Object
	if pruning.RemoveLabel && object.Labels[v1beta2.ManagedByLabel] == v1beta2.ByReplications {
		change.Labels = map[string]*string{v1beta2.ManagedByLabel: nil}
	}
	others := slices.DeleteFunc(slices.Clone(object.OwnerReferences), func(owner metav1.OwnerReference) bool {
		return owner.UID == j.rc.subject.UID
	})
	if len(others) < len(object.OwnerReferences) {
		change.OwnerReferences = &others
	} else if change.Labels == nil {
		return nil
	}
	return j.patchMetadata(ctx, change)
}

func (j *job) patchMetadata(ctx context.Context, change metadataPatch) error {
	change.ResourceVersion = j.found.Object.ResourceVersion
	body, err := json.Marshal(map[string]metadataPatch{"metadata": change})
	if err != nil {
		return err
	}
	return j.patch(ctx, "", types.MergePatchType, body, metav1.PatchOptions{FieldManager: metadataManager})
}
