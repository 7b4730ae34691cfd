// Package snapshot builds the model once, from a live cluster or from manifests, so that the commands can put questions
// to it. From manifests, it gets there by running admission and the controllers' own plans.
package snapshot

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	netbird "github.com/tenure-project/tenure/api/netbird/v1alpha1"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/hostname"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/replication"
	"github.com/tenure-project/tenure/internal/core/served"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// Options say how to read the servers' settings.
type Options struct {
	ConfigurationName string
	// Override changes the proxy's settings from those that the configuration records. It may be nil.
	Override func(*access.Settings)
	// At is the moment that is asked about. Zero is now.
	At time.Time
}

// Snapshot is a model with the objects that it was made from.
type Snapshot struct {
	*model.Model
	// Objects are those that were read, and none that was assumed or derived.
	Objects   []client.Object
	Resources served.Resources
	// Gaps say what could not be read or evaluated. With any, an answer is partial.
	Gaps []string
	// Assumptions say what was assumed in place of something that the manifests lack.
	Assumptions []string
	// Live says that the snapshot is a cluster as it is, with no manifests applied. Host is then the address of its server.
	Live bool
	Host string

	options Options
	// remake builds the snapshot anew, with all that the manager maintains.
	remake func(Options) *Snapshot
	// stored are the objects as a cluster holds them, with the built-in and the derived ones.
	stored map[schema.GroupKind]map[types.NamespacedName]client.Object
	// trackers has the replications whose inventories list each object.
	trackers map[Key][]replication.Replication
	// written has what the replications have made of each object.
	written map[Key]Content
	// created names the namespaces that only an entry of spec.namespaces has made.
	created sets.Set[string]
	// unread says why some objects of a kind are missing. That is a gap once an answer needs the kind.
	unread map[*model.Kind]string
	// cluster is nil for manifests. origin is the live snapshot that manifests were laid over, if any.
	cluster *connection
	origin  *Snapshot

	// hostnames reads those of the cluster, when first asked.
	hostnames func() []hostname.Use

	// mu guards what questions add: Gaps, and the objects that were fetched for them.
	mu      sync.Mutex
	fetched map[Key]client.Object
}

// newSnapshot returns one whose model has only the active configuration among the objects.
func newSnapshot(objects []client.Object, options Options, from *connection, unread map[*model.Kind]string) *Snapshot {
	s := &Snapshot{
		Objects: objects, options: options, cluster: from, unread: unread, fetched: map[Key]client.Object{}, written: map[Key]Content{},
		stored: map[schema.GroupKind]map[types.NamespacedName]client.Object{}, trackers: map[Key][]replication.Replication{},
		created: sets.New[string](),
	}
	s.hostnames = sync.OnceValue(s.readHostnames)
	s.need(func(kind *model.Kind) bool { return kind.FollowedBy&model.Proxy != 0 })
	for _, kind := range model.Kinds {
		if kind.Group == netbird.GroupVersion.Group && unread[kind] != "" && len(s.Gaps) == 0 {
			s.Assumptions = append(s.Assumptions, unread[kind]+", so what is said of NetBird may be incomplete")
		}
	}
	config := clone(s.activeConfiguration(All[*v1beta2.CapsuleConfiguration](objects)))
	// Until a manager has recorded another, it is that of a stock API server.
	config.Status.DefaultPodSecurity = cmp.Or(config.Status.DefaultPodSecurity, v1beta2.PodSecurityPrivileged)
	settings, agreed := model.RecordedSettings(config)
	if options.Override != nil {
		options.Override(&settings.Proxy)
	} else if !agreed {
		s.AddGap("the proxies run with different settings, and the answer is for the one that started last; its flags choose another")
	}
	// Grants are derived last, and so only once.
	s.Model = model.New(model.Manager, settings)
	s.SetTime(cmp.Or(options.At, time.Now().Round(0)))
	s.SetConfiguration(config)
	return s
}

// activeConfiguration returns the named configuration, or the only one, or the default.
func (s *Snapshot) activeConfiguration(all []*v1beta2.CapsuleConfiguration) *v1beta2.CapsuleConfiguration {
	name := cmp.Or(s.options.ConfigurationName, "default")
	alone := s.options.ConfigurationName == "" && !slices.ContainsFunc(all, func(config *v1beta2.CapsuleConfiguration) bool {
		return config.Name != all[0].Name
	})
	for _, config := range slices.Backward(all) {
		if config.Name == name || alone {
			return config
		}
	}
	absence := "there is no CapsuleConfiguration"
	switch {
	case len(all) > 0:
		absence += fmt.Sprintf(" named %q (--configuration-name chooses another)", name)
	case len(s.Gaps) > 0:
		absence = "no CapsuleConfiguration could be read"
	}
	s.Assumptions = append(s.Assumptions, absence+", so the tenant users are taken to be the group projectcapsule.dev")
	return tenancy.DefaultConfiguration(name)
}

// HasCluster reports whether the snapshot was read from a cluster, with or without manifests laid over that.
func (s *Snapshot) HasCluster() bool { return s.cluster != nil }

// Environment returns what the check of an object may know of the cluster.
func (s *Snapshot) Environment() model.Environment {
	return s.Model.Environment(s.Resources.All())
}

// AddGap makes the answer partial.
func (s *Snapshot) AddGap(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	gap := fmt.Sprintf(format, args...)
	resource, unlisted := strings.CutPrefix(gap, mayNotList)
	// The kinds that cannot be listed share one sentence.
	if i := slices.IndexFunc(s.Gaps, func(said string) bool { return strings.HasPrefix(said, mayNotList) }); unlisted && i >= 0 {
		all := strings.Split(strings.TrimPrefix(s.Gaps[i], mayNotList)+", "+resource, ", ")
		s.Gaps[i] = mayNotList + strings.Join(sets.List(sets.New(all...)), ", ")
	} else if !slices.Contains(s.Gaps, gap) {
		s.Gaps = append(s.Gaps, gap)
	}
}

const mayNotList = "you may not list all "

// need makes a gap of each wanted kind that could not be read whole.
func (s *Snapshot) need(wanted func(*model.Kind) bool) {
	for _, kind := range model.Kinds {
		if gap := s.unread[kind]; gap != "" && wanted(kind) {
			s.AddGap("%s", gap)
		}
	}
}

// HasRole reports whether a role is built in or was read. A ClusterRole has no namespace.
func (s *Snapshot) HasRole(role types.NamespacedName) bool { return s.storedRBAC("Role", role) != nil }

// StoredBinding returns a RoleBinding or, without a namespace, a ClusterRoleBinding.
func (s *Snapshot) StoredBinding(name types.NamespacedName) client.Object {
	return s.storedRBAC("RoleBinding", name)
}

func (s *Snapshot) storedRBAC(kind string, name types.NamespacedName) client.Object {
	if name.Namespace == "" {
		kind = "Cluster" + kind
	}
	return s.stored[schema.GroupKind{Group: rbacv1.GroupName, Kind: kind}][name]
}

// KnowsRole reports whether it is known what a role allows. In a cluster, one that does not exist allows nothing.
func (s *Snapshot) KnowsRole(role types.NamespacedName) bool {
	allRead := s.cluster != nil && s.unread[model.KindOf(&rbacv1.Role{})]+s.unread[model.KindOf(&rbacv1.ClusterRole{})] == ""
	return allRead || s.HasRole(role)
}
