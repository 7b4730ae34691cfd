package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/replication"
	"github.com/tenure-project/tenure/internal/core/served"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
)

// replicate carries out the plan of every replication, global ones first, and reports whether that changed any object.
func (s *Snapshot) replicate() (changed bool) {
	all := s.Replications()
	if len(all) == 0 {
		return false
	}
	var tenants []replication.Tenant
	for _, name := range s.TenantNames() {
		tenants = append(tenants, s.replicationTenant(s.Tenant(name)))
	}
	inventories := map[string][]v1beta2.ProcessedItem{}
	for _, trackers := range s.trackers {
		for _, r := range trackers {
			inventories[r.String()] = r.Status.ProcessedItems
		}
	}
	clear(s.trackers)
	for _, r := range all {
		r.Status = r.Status.DeepCopy()
		r.Status.ProcessedItems = inventories[r.String()]
		settings := ptr.Deref(s.Configuration().Spec.Impersonation, v1beta2.ImpersonationConfiguration{})
		identity, err := r.Identity(settings, s.OwnersIn(r.Namespace))
		switch {
		case r.Spec.Cordoned && s.cluster == nil:
			s.AddGap("the %s is cordoned, and keeps whatever it wrote before", r)
		case r.Spec.Cordoned:
		case err != nil:
			s.AddGap("the %s could not be evaluated: %v", r, err)
		default:
			job := s.newJob(r)
			job.caller = tenancy.Caller{Name: identity.Username, Groups: identity.Groups}
			r.Status.ServiceAccount = identity.Account
			changed = job.run(tenants) || changed
		}
		s.track(r)
	}
	return changed
}

// replicationTenant has the part of the status that templates are likely to read.
func (s *Snapshot) replicationTenant(compiled *tenancy.Tenant) replication.Tenant {
	tenant := replication.Tenant{Tenant: clone(compiled.Object())}
	tenant.Status.Owners, tenant.Status.Namespaces = nil, s.Members(compiled)
	for _, owner := range s.Owners(tenant.Name) {
		tenant.Status.Owners = append(tenant.Status.Owners, owner.Owner)
	}
	for _, name := range tenant.Status.Namespaces {
		tenant.Namespaces = append(tenant.Namespaces, corev1.Namespace{ObjectMeta: *s.Namespace(name)})
	}
	return tenant
}

func (s *Snapshot) newJob(r replication.Replication) *replicationJob {
	return &replicationJob{Snapshot: s, subject: r, kinds: map[schema.GroupVersionResource]schema.GroupVersionKind{}}
}

// replicationJob is one replication at work. It is the replication.Cluster of its plan.
type replicationJob struct {
	*Snapshot
	subject replication.Replication
	caller  tenancy.Caller
	// kinds has those that the plan has asked about.
	kinds map[schema.GroupVersionResource]schema.GroupVersionKind
	// plannedRoles are the Roles and ClusterRoles among its items, whether or not it can write them.
	plannedRoles sets.Set[types.NamespacedName]
	// failed says that a note on this replication has been made, since one for each namespace would bury the answer.
	failed bool
}

func (j *replicationJob) run(tenants []replication.Tenant) (changed bool) {
	r, home := j.subject, j.TenantOf(j.subject.Namespace)
	targets := slices.DeleteFunc(slices.Clone(tenants), func(tenant replication.Tenant) bool {
		selected, _ := r.Selects(tenant)
		return !selected || r.Global == nil && (home == nil || home.Name != tenant.Name)
	})
	if err := r.Blocked(j.dependency); err != nil {
		j.AddGap("the %s may not run: %v", r, err)
	}
	plan := r.Plan(context.Background(), targets, j)
	if len(plan.Failures) > 0 {
		j.AddGap("the %s could not be evaluated: %v", r, plan.Failures[0])
	}
	var inventory []v1beta2.ProcessedItem
	tasks := r.Tasks(plan, func(namespace string) bool { return j.Namespace(namespace) != nil })
	j.plannedRoles = sets.New[types.NamespacedName]()
	for _, task := range tasks {
		if key := task.Key; key.Group == rbacv1.GroupName && (key.Kind == "Role" || key.Kind == "ClusterRole") {
			j.plannedRoles.Insert(types.NamespacedName{Namespace: key.Namespace, Name: key.Name})
		}
	}
	for _, task := range tasks {
		found := replication.Existing{Others: j.trackers[task.Key]}
		if stored := j.get(task.Key); stored != nil {
			found.Object = MetadataOf(stored)
			if len(task.Wanted) == 0 && model.KindOf(stored) != nil {
				j.AddGap("the %s no longer writes the %s %q, which may stay", r, task.Key.Kind, task.Key.Name)
			}
		}
		created, err := r.CheckOwnership(task, found)
		if err != nil || len(task.Wanted) == 0 {
			continue
		}
		for i := range task.Wanted {
			task.Wanted[i].Status.Created = created
		}
		object, err := j.apply(task)
		if err == nil {
			changed = j.put(object) || changed
			j.written[task.Key] = Content{By: r, Manifest: manifestOf(task)}
			inventory = append(inventory, task.Items()...)
		} else if !j.failed {
			j.failed, j.Assumptions = true, append(j.Assumptions, fmt.Sprintf("the %s cannot write the %s: %v", r, task.Key, err))
		}
	}
	r.Status.ProcessedItems = inventory
	return changed
}

// dependency finds a replication that this one waits for, and takes it to become Ready.
func (j *replicationJob) dependency(name string) (_ replication.Replication, found bool) {
	key := Key{GroupKind: ownKind(replication.LocalKind), Namespace: j.subject.Namespace, Name: name}
	if j.subject.Global != nil {
		key.Kind = replication.GlobalKind
	}
	stored := j.get(key)
	if stored == nil {
		return replication.Replication{}, false
	}
	dependency := replication.Of(clone(stored))
	reconciler.Report(&dependency.Status.ObservedStatus, dependency.Generation, nil)
	return dependency, true
}

// apply returns the object with the task's items merged into it, if RBAC and admission let the replication write that.
func (j *replicationJob) apply(task *replication.Task) (client.Object, error) {
	stored, merged := j.get(task.Key), []byte("{}")
	if stored != nil {
		merged = Encode(stored)
	}
	for _, item := range task.Wanted {
		var err error
		if merged, err = jsonpatch.MergePatch(merged, Encode(j.subject.OwnedManifest(item))); err != nil {
			return nil, err
		}
	}
	kind := task.Wanted[0].Manifest.GroupVersionKind()
	object, err := decode(kind, merged)
	if err != nil {
		return nil, err
	}
	if known := model.KindNamed(kind.GroupKind()); known != nil && known.Version != kind.Version {
		j.AddGap("the %s writes a %s as %s, and only %s is evaluated", j.subject, kind.Kind, kind.GroupVersion(), known.Version)
		return nil, errors.New("its version is not evaluated")
	}
	if j.mayConflict(stored, object) {
		j.AddGap("the %s adopts the %s %q and changes values that another field manager may own", j.subject, kind.Kind, task.Key.Name)
	}
	asApplied(object, stored)
	resource, _ := j.Resource(kind)
	if err := j.authorize(resource, object); err != nil {
		return nil, err
	}
	decision := j.Admit(Write{Caller: j.caller, Resource: resource, Namespace: object.GetNamespace(), New: Encode(object)})
	if !decision.Allowed() {
		return nil, errors.New(decision.Message())
	}
	return decode(kind, decision.Object)
}

// mayConflict reports whether an apply without force overwrites a value of an object that no replication has written yet.
func (j *replicationJob) mayConflict(stored, merged client.Object) bool {
	if stored == nil || model.KindOf(stored) == nil || j.subject.Spec.Settings.Force ||
		stored.GetLabels()[v1beta2.ManagedByLabel] == v1beta2.ByReplications {
		return false
	}
	wanted := Encode(merged)
	kept, _ := jsonpatch.MergePatch(wanted, Encode(stored))
	return !jsonpatch.Equal(kept, wanted)
}

// Resource implements replication.Cluster. Among manifests, an unknown kind is taken to be served and namespaced.
func (j *replicationJob) Resource(kind schema.GroupVersionKind) (metav1.APIResource, bool) {
	key := served.ByVersionedKind(kind)
	if j.cluster == nil {
		key = served.ByKind(kind.GroupKind())
	}
	resource, isServed := j.Resources.Find(key)
	if !isServed && j.cluster == nil {
		resource, isServed = guessResource(kind, true), true
	}
	resource.Version = kind.Version
	j.kinds[served.NameOf(resource)] = kind
	return resource, isServed
}

// Read implements replication.Cluster. The content of a plain copy bears on no answer, so a named one is taken to exist.
func (j *replicationJob) Read(query replication.Query, _ int) (objects []unstructured.Unstructured, _ error) {
	selector, err := labels.Parse(query.Selector)
	if err != nil {
		return nil, err
	}
	kind := j.kinds[query.Resource]
	matters := query.ForContext || model.KindNamed(kind.GroupKind()) != nil
	if query.ForContext && j.cluster != nil && model.KindNamed(kind.GroupKind()) == nil {
		return j.cluster.query(query, selector)
	}
	for _, object := range j.stored[kind.GroupKind()] {
		if cmp.Or(query.Namespace, object.GetNamespace()) != object.GetNamespace() || cmp.Or(query.Name, object.GetName()) != object.GetName() ||
			!selector.Matches(labels.Set(object.GetLabels())) {
			continue
		}
		if _, partial := object.(*metav1.PartialObjectMetadata); partial && matters {
			j.AddGap("the %s reads a %s, of which only the metadata is known", j.subject, kind.Kind)
		}
		objects = append(objects, *toUnstructured(object))
	}
	switch {
	case len(objects) > 0:
	case matters && j.cluster == nil:
		j.AddGap("the %s reads a %s that is not in the input", j.subject, kind.Kind)
	case !matters && query.Name != "":
		source := metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: query.Namespace, Name: query.Name}}
		source.SetGroupVersionKind(kind)
		objects = append(objects, *toUnstructured(&source))
	}
	return objects, nil
}
