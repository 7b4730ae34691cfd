package snapshot

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta1"
	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/replication"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// Administrator is taken to apply manifests, since none says who will.
var Administrator = tenancy.Caller{Name: "an administrator", Assumed: tenancy.Administrator}

// Owner is a tenant user who owns every Tenant.
var Owner = tenancy.Caller{Name: "an owner", Assumed: tenancy.TenantUser}

// FromManifests returns a new cluster as it would be with the objects applied and reconciled. Of two objects with one
// name the later counts. One that admission would deny counts too, since a cluster may have had it first. The objects
// are not changed.
func FromManifests(objects []client.Object, options Options) *Snapshot {
	return fromManifests(objects, options, nil)
}

func fromManifests(objects []client.Object, options Options, left []client.Object) *Snapshot {
	s := newSnapshot(objects, options, nil, nil)
	s.remake = func(options Options) *Snapshot { return fromManifests(objects, options, left) }
	s.Resources = resourcesOf(nil, objects)
	s.build(slices.Concat(builtin().objects(), left), objects)
	return s
}

// At returns the snapshot as it would be at another moment, if nobody changed anything.
func (s *Snapshot) At(moment time.Time) *Snapshot {
	options := s.options
	options.At = moment
	return s.remake(options)
}

// Following returns a snapshot of manifests as it would be in the cluster that earlier ones have made. That differs from a new cluster
// in the namespaces which spec.namespaces created there, since those outlast their entries.
func (s *Snapshot) Following(earlier *Snapshot) *Snapshot {
	var left []client.Object
	for name := range earlier.created {
		if now := s.Namespace(name); now == nil || s.created.Has(name) && s.TenantOf(name).Name != earlier.TenantOf(name).Name {
			left = append(left, earlier.get(KeyOf(NewNamespace(name, ""))))
		}
	}
	if s.cluster != nil || len(left) == 0 {
		return s
	}
	return fromManifests(s.Objects, s.options, left)
}

// With returns a live snapshot, or one of manifests, as it would be with the objects applied on top. Whatever the
// manager maintains is derived anew, so With(nil) is what to compare it with.
func (s *Snapshot) With(objects []client.Object) *Snapshot { return s.with(objects, s.options) }

func (s *Snapshot) with(objects []client.Object, options Options) *Snapshot {
	all := slices.Concat(s.Objects, objects)
	if s.cluster == nil {
		return FromManifests(all, options)
	}
	// A manifest has no status, and so none of the recorded settings.
	next := newSnapshot(withRecordedSettings(s.Objects, all), options, s.cluster, s.unread)
	next.remake = func(options Options) *Snapshot { return s.with(objects, options) }
	next.Resources = resourcesOf(s.Resources.All(), objects)
	next.origin = cmp.Or(s.origin, s)
	next.need(isReplication)
	for _, gap := range s.Gaps {
		next.AddGap("%s", gap)
	}
	next.trackers = maps.Clone(s.trackers)
	next.build(s.declared(objects), objects)
	return next
}

func withRecordedSettings(stored, all []client.Object) []client.Object {
	for _, recorded := range All[*v1beta2.CapsuleConfiguration](stored) {
		for i, object := range all {
			if config, is := object.(*v1beta2.CapsuleConfiguration); is && config.Name == recorded.Name {
				config = clone(config)
				config.Status, all[i] = recorded.Status, config
			}
		}
	}
	return all
}

// declared returns a live snapshot's objects less what the manager made of them, which may not outlast the applied ones.
func (s *Snapshot) declared(applied []client.Object) (objects []client.Object) {
	prunes := map[string]bool{}
	for _, object := range slices.Concat(s.Objects, applied) {
		if r := replication.Of(object); r.Spec != nil {
			prunes[r.String()] = r.Prunes() && !r.Spec.Cordoned
		}
	}
	for _, object := range s.Objects {
		trackers := s.trackers[KeyOf(object)]
		replicated := len(trackers) > 0 && object.GetLabels()[v1beta2.CreatedByLabel] == v1beta2.ByReplications &&
			!slices.ContainsFunc(trackers, func(r replication.Replication) bool { return !prunes[r.String()] })
		if !replicated && !IsGenerated(object) {
			objects = append(objects, s.withoutManagedMetadata(object))
		}
	}
	return objects
}

func (s *Snapshot) withoutManagedMetadata(object client.Object) client.Object {
	namespace := object.GetNamespace()
	if _, isNamespace := object.(*corev1.Namespace); isNamespace {
		namespace = object.GetName()
	}
	rules := s.RulesIn(namespace)
	if rules == nil {
		return object
	}
	bare := clone(object)
	managed := tenancy.Forcible(MetadataOf(object), rules.Managed[KeyOf(object).GroupKind])
	tenancy.RemoveMetadata(MetadataOf(bare), &managed)
	if object.GetNamespace() == "" {
		managed = rules.Tenant.ApplyMetadata(MetadataOf(clone(object)), nil)
		tenancy.RemoveMetadata(MetadataOf(bare), &managed)
	}
	return bare
}

// build fills an empty snapshot with what is stored already and what is applied, and reconciles that.
func (s *Snapshot) build(stored, applied []client.Object) {
	latest := map[Key]client.Object{}
	for _, object := range stored {
		latest[KeyOf(object)] = object
	}
	before, fresh := maps.Clone(latest), sets.New[Key]()
	for _, object := range applied {
		object = withKind(clone(object))
		key := s.PlaceOf(object)
		// The API server completes a generateName, and stores nothing that has no name.
		if prefix := object.GetGenerateName(); key.Name == "" && prefix != "" {
			key.Name = freeName(key, prefix, fresh)
			object.SetName(key.Name)
		}
		if key.Name == "" {
			continue
		}
		object.SetNamespace(key.Namespace)
		asApplied(object, latest[key])
		latest[key] = object
		fresh.Insert(key)
	}
	for _, key := range slices.SortedFunc(maps.Keys(latest), applyOrder) {
		switch object := latest[key]; {
		case IsGenerated(object) && (key.Namespace == "" || s.TenantOf(key.Namespace) != nil):
			// A saved copy of a cluster has these. The manager would prune those that are no longer wanted.
		case fresh.Has(key):
			s.put(s.mutated(Administrator, before[key], object))
		default:
			s.put(object)
		}
	}
	s.reconcile()
	s.DeriveGrants()
	s.noteStrays()
	for _, name := range s.TenantNames() {
		if err := s.Tenant(name).Err; err != nil && s.cluster == nil {
			s.AddGap("%v, so the spec of each Tenant that has it is unknown", err)
		}
	}
}

// freeName completes a generateName with the first number that no object of that kind and namespace has taken.
func freeName(key Key, prefix string, taken sets.Set[Key]) string {
	for n := 1; ; n++ {
		key.Name = fmt.Sprintf("%s%05d", prefix, n)
		if !taken.Has(key) {
			return key.Name
		}
	}
}

// asApplied gives a manifest what the API server would keep or fill in. stored may be nil.
func asApplied(object, stored client.Object) {
	// A saved copy of a cluster has UIDs that mean nothing here.
	object.SetUID(types.UID(object.GetName()))
	delete(object.GetAnnotations(), v1beta2.OwnersAnnotation)
	if stored != nil {
		object.SetUID(stored.GetUID())
		if tenant, labelled := stored.GetLabels()[v1beta2.TenantLabel]; labelled {
			object.SetLabels(labels.Merge(labels.Set{v1beta2.TenantLabel: tenant}, object.GetLabels()))
		}
		for _, key := range []string{v1beta2.AuthorAnnotation, v1beta2.OwnersAnnotation} {
			if value, recorded := stored.GetAnnotations()[key]; recorded {
				object.SetAnnotations(labels.Merge(labels.Set{key: value}, object.GetAnnotations()))
			}
		}
	}
	if namespace, is := object.(*corev1.Namespace); is {
		namespace.OwnerReferences, namespace.Spec.Finalizers = nil, nil
		if stored != nil {
			// Other controllers write annotations, and an apply leaves those.
			namespace.Annotations = labels.Merge(stored.GetAnnotations(), namespace.Annotations)
		}
		delete(namespace.Annotations, v1beta2.TenantUIDAnnotation)
		if stored != nil && stored.GetLabels()[v1beta2.TenantLabel] == namespace.Labels[v1beta2.TenantLabel] {
			tenancy.CopyIsolation(MetadataOf(stored), &namespace.ObjectMeta)
		}
		metav1.SetMetaDataLabel(&namespace.ObjectMeta, corev1.LabelMetadataName, namespace.Name)
	}
}

// applyOrder puts Tenure's cluster-scoped objects before the namespaces, and those before their contents.
func applyOrder(a, b Key) int {
	rank := func(key Key) int {
		switch {
		case key.Namespace != "":
			return 3
		case key.Kind == "Namespace":
			return 2
		case key.Kind == access.TenantKind:
			return 1
		}
		return 0
	}
	return cmp.Or(rank(a)-rank(b), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

// noteStrays makes a gap of each object that counts only in a Tenant, if its namespace is unknown.
func (s *Snapshot) noteStrays() {
	for _, object := range s.Objects {
		_, delegates := object.(*v1beta1.ProxySetting)
		_, replicates := object.(*v1beta2.TenantResource)
		_, isAccount := object.(*corev1.ServiceAccount)
		labelled := object.GetLabels()
		promoted := isAccount && (labelled[v1beta2.OwnerPromotionLabel] == "true" || labelled[v1beta2.RulePromotionLabel] == "true")
		if !delegates && !replicates && !promoted {
			continue
		}
		if key := s.PlaceOf(object); s.Namespace(key.Namespace) == nil {
			s.AddGap("the %s %s/%s is left out, since no Namespace in the input says which Tenant it is in", key.Kind, key.Namespace, key.Name)
		}
	}
}
